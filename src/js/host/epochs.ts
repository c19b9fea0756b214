// The loops over data: the epochs of a fit, and an evaluation. Each is a generator, which pauses when it needs something
// from the caller's thread. The caller resumes it with a call like any other, so it holds no turn while it is paused.
import type { TrainerSettings } from '../engine/module.js';
import type { EpochResult, History } from '../types.js';
import type { Arrays, SampleRef } from './arrays.js';
import { EarlyStopper, type StoppingPlan, type StoppingState } from './early-stopping.js';
import type { Jobs } from './jobs.js';
import type { Queue } from './queue.js';
import type { Sessions } from './sessions.js';
import type { EpochFigures, Stepper } from './stepper.js';

const REPORT_SPACING_MS = 80;

/** Samples that are on this thread together, and are shuffled among themselves. */
export interface HeldChunk {
  ref: SampleRef;
  /** The position of its first sample in the epoch. */
  first: number;
  /** Those of an evaluation on these samples. */
  settings: TrainerSettings;
}

/** A loop that needs data is resumed with the next chunk, or with nothing at the epoch's end. */
export type Pause =
  | { reason: 'needsTrainingData' | 'needsEvaluationData' | 'interrupted' }
  | { reason: 'epochEnded'; result: EpochResult };

export type Loop<Result> = AsyncGenerator<Pause, Result, HeldChunk | undefined>;

export interface FitPlan {
  settings: TrainerSettings;
  /** The first chunk's. */
  firstSamples: SampleRef;
  epochs: number;
  isStream: boolean;
  validates: boolean;
  resetsOptimizer: boolean;
  /** Set if an epoch was aborted, and cannot go on because these are other data. */
  abandonsEpoch: boolean;
  /** The schedule is dropped before the first epoch at whose start both counts are reached. */
  scheduleEnd?: { epoch: number; step: number };
  stopping?: StoppingPlan;
}

export type FitOutcome = Pick<History, 'stoppedEarly' | 'bestEpoch'>;

export type FitEvent =
  /** `isLast` if the chunk has no more steps. */
  | { type: 'steps'; losses: Float32Array; samples: number; isLast: boolean }
  | { type: 'stopping'; state?: StoppingState }
  | { type: 'scheduleEnded' };

export interface LoopContext {
  sessions: Sessions;
  jobs: Jobs;
  arrays: Arrays;
  /** If given, the calls that wait in it run between two stretches of steps. */
  queue?: Queue;
  /** Makes the loop pause after the slice of steps that is under way. */
  isInterrupted: boolean;
  /** Tells the caller's thread of the model's status, and then of the event. */
  publish(event?: FitEvent): void;
}

async function* runChunk(
  context: LoopContext,
  stepper: Stepper,
  { ref, first }: HeldChunk,
  afterStretch: (isLast: boolean) => void,
): Loop<void> {
  const { jobs, arrays, queue } = context;
  await jobs.withStepper(stepper, () => stepper.setData(arrays.source(ref), first));
  for (;;) {
    if (context.isInterrupted) {
      context.isInterrupted = false;
      yield { reason: 'interrupted' };
    }
    const isDone = await jobs.advance(stepper, () => context.isInterrupted || Boolean(queue?.hasWaiting));
    afterStretch(isDone);
    if (isDone) return;
    await queue?.giveWay();
  }
}

export async function* evaluate(context: LoopContext): Loop<EpochFigures> {
  const { jobs, arrays } = context;
  let chunk = yield { reason: 'needsEvaluationData' };
  const stepper = await jobs.begin(chunk!.settings, arrays.source(chunk!.ref));
  try {
    for (; chunk; chunk = yield { reason: 'needsEvaluationData' }) {
      yield* runChunk(context, stepper, chunk, () => context.publish());
    }
    return await jobs.withStepper(stepper, () => stepper.endEpoch());
  } finally {
    await jobs.end(stepper);
  }
}

async function* trainOnChunk(context: LoopContext, stepper: Stepper, chunk: HeldChunk): Loop<void> {
  let [reportedAt, { position }] = [-Infinity, stepper.cursor()];
  yield* runChunk(context, stepper, chunk, (isLast) => {
    const now = performance.now();
    const isDue = isLast || context.isInterrupted || (stepper.hasLosses && now - reportedAt >= REPORT_SPACING_MS);
    if (!isDue) return context.publish();
    const samples = stepper.cursor().position - position;
    [reportedAt, position] = [now, position + samples];
    context.publish({ type: 'steps', losses: stepper.takeLosses(), samples, isLast });
  });
}

/** It first pauses when the engine has accepted the settings. If there is nothing to train, it ends without a pause. */
export async function* fit(context: LoopContext, plan: FitPlan): Loop<FitOutcome> {
  const { sessions, jobs, arrays } = context;
  const stopper = new EarlyStopper(sessions.network, (state) => context.publish({ type: 'stopping', state }));
  if (plan.stopping) stopper.begin(plan.stopping);
  sessions.network.expectBestWeights(plan.stopping?.restoreBestWeights ?? false);
  let { epochs: epochsLeft, scheduleEnd } = plan;

  if (epochsLeft > 0 && !stopper.shouldStop) {
    let stepper = await jobs.begin(plan.settings, arrays.source(plan.firstSamples), plan.resetsOptimizer);
    const endEpoch = (): Promise<EpochFigures> => jobs.withStepper(stepper, () => stepper.endEpoch());
    try {
      if (plan.abandonsEpoch) await endEpoch();
      if (!plan.stopping) stopper.forget();
      while (epochsLeft > 0 && !stopper.shouldStop) {
        const start = performance.now();
        for (let chunk; (chunk = yield { reason: 'needsTrainingData' });) {
          const { epoch, step } = stepper.cursor();
          if (scheduleEnd && chunk.first === 0 && epoch >= scheduleEnd.epoch && step >= scheduleEnd.step) {
            scheduleEnd = undefined;
            context.publish({ type: 'scheduleEnded' });
            await jobs.end(stepper);
            stepper = await jobs.begin({ ...plan.settings, schedule: undefined }, arrays.source(chunk.ref));
          }
          yield* trainOnChunk(context, stepper, chunk);
          // A stream's next chunk may overwrite this one, which a replay after a lost GPU would need.
          if (plan.isStream) await jobs.commit();
        }
        let validation;
        if (plan.validates) {
          await jobs.commit();
          const { loss, accuracy } = (yield* evaluate(context)).cursor;
          validation = { validationLoss: loss, validationAccuracy: accuracy };
        }
        // No other call runs from here to the pause, so no abort or `save` finds an epoch ended but not yet judged.
        const { cursor, learningRate } = await endEpoch();
        const { epoch, loss, accuracy } = cursor;
        const seconds = (performance.now() - start) / 1000;
        const result = { epoch, loss, accuracy, ...validation, learningRate, seconds };
        stopper.record(result);
        epochsLeft--;
        yield { reason: 'epochEnded', result };
      }
    } finally {
      await jobs.end(stepper);
    }
  }
  return plan.stopping ? { stoppedEarly: epochsLeft > 0, bestEpoch: stopper.end() } : { stoppedEarly: false };
}
