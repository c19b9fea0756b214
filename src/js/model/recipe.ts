// Completes the optimiser, schedule and augmentation of a `fit` from its options and from the previous one's.
import type { CheckedFitOptions } from '../checks/training.js';
import type { AugmentSettings, Cursor, OptimizerSettings, ScheduleSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { FitPlan } from '../host/epochs.js';
import type { Optimizer, Schedule } from '../types.js';
import type { TrainingTraits } from './traits.js';

export const DEFAULT_BATCH_SIZE = 32;

const ADAM = { learningRate: 1e-3, beta1: 0.9, beta2: 0.999, epsilon: 1e-8 };

const OPTIMIZER_DEFAULTS = {
  sgd: { learningRate: 0.01 },
  adam: ADAM,
  adamw: { ...ADAM, weightDecay: 0.01 },
  rmsprop: { learningRate: 1e-3, rho: 0.99, epsilon: 1e-8 },
};

const SCHEDULE_DEFAULTS = {
  constant: {},
  step: { gamma: 0.1 },
  cosine: { minLearningRate: 0 },
  oneCycle: { warmUp: 0.3 },
};

export function completeOptimizer(
  given: Optimizer | undefined,
  previous: OptimizerSettings | undefined,
): OptimizerSettings {
  if (!given) return previous ?? { type: 'adam', ...ADAM };
  const kept = previous?.type === given.type ? { learningRate: previous.learningRate } : {};
  const optimizer: OptimizerSettings = { ...OPTIMIZER_DEFAULTS[given.type], ...kept, ...given };
  if (optimizer.nesterov && !optimizer.momentum) {
    throw new ConvletError('INVALID_OPTION', 'fit: optimizer.nesterov needs a momentum above 0.');
  }
  return optimizer;
}

export interface StepCounts {
  /** The model's next step. */
  step: number;
  /** Unknown for data in pieces. */
  stepsPerEpoch?: number;
  stepsOfThisFit?: number;
}

/**
 * The epoch and the step from which a schedule is over, if it ends by itself. It holds to the end of the epochs that it
 * was given for, so that an aborted `fit` ends as the unbroken one would.
 */
export function scheduleEnd({ schedule, scheduledUntil = 0 }: TrainingTraits): FitPlan['scheduleEnd'] {
  if (!schedule || schedule.type === 'constant' || schedule.type === 'step') return undefined;
  return { epoch: scheduledUntil, step: (schedule.start ?? 0) + (schedule.steps ?? 0) };
}

/** Whether an earlier `fit`'s schedule is over. A new rate ends one that has run its length, even a `step` schedule. */
export function hasRunOut(
  { schedule, scheduledUntil = 0 }: TrainingTraits,
  { step, epoch }: Cursor,
  hasNewRate: boolean,
): boolean {
  if (!schedule || schedule.type === 'constant') return false;
  const isSpent = step >= (schedule.start ?? 0) + (schedule.steps ?? 0);
  return isSpent && (hasNewRate || (schedule.type !== 'step' && epoch >= scheduledUntil));
}

/** Giving the schedule that is under way once more, with the same stated length, does not restart it. */
export function completeSchedule(
  given: Schedule,
  previous: ScheduleSettings | undefined,
  counts: StepCounts,
): ScheduleSettings {
  if (given.type === 'constant') return given;
  const { epochs, steps: statedSteps, ...rest } = given;
  const isStated = epochs !== undefined || statedSteps !== undefined;
  if ((epochs !== undefined && statedSteps !== undefined) || (given.type === 'step' && !isStated)) {
    throw new ConvletError('INVALID_OPTION', 'fit: schedule must have either epochs or steps.');
  }
  const { step, stepsPerEpoch, stepsOfThisFit } = counts;
  const steps =
    statedSteps ??
    (epochs === undefined ? stepsOfThisFit : stepsPerEpoch && Math.max(Math.round(epochs * stepsPerEpoch), 1));
  if (steps === undefined) {
    throw new ConvletError(
      'INVALID_OPTION',
      'fit: schedule needs steps, because the length of data in pieces is not known beforehand.',
    );
  }
  const schedule = { ...SCHEDULE_DEFAULTS[given.type], ...rest, steps };
  const isSame =
    previous && Object.entries(schedule).every(([key, value]) => previous[key as keyof ScheduleSettings] === value);
  const isUnderWay = isSame && (given.type === 'step' || step < (previous.start ?? 0) + steps);
  return isStated && isUnderWay ? previous : { ...schedule, start: step };
}

/** Undefined if it changes nothing. */
export function completeAugmentation({ augment }: CheckedFitOptions): AugmentSettings | undefined {
  if (!augment || !Object.values(augment).some(Boolean)) return undefined;
  const { flip = false, ...rest } = augment;
  return { ...rest, flipX: flip !== false && flip !== 'vertical', flipY: flip === 'vertical' || flip === 'both' };
}
