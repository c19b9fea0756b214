// What a model's first output stands for, and the loss that follows from that and from its targets.
import type { LossSettings, NetworkFacts } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { ModelTask, TargetKind } from '../types.js';
import type { Core } from './core.js';

/** Classes are chosen among by a softmax. Each tag is a yes or no behind a sigmoid. */
export function targetKindOf({ type, targetKind }: LossSettings): NonNullable<LossSettings['targetKind']> {
  if (type === 'binaryCrossEntropy') return 'tags';
  return targetKind ?? (type === 'crossEntropy' || type === 'focal' || type === 'dice' ? 'classes' : 'values');
}

export const classifies = (loss: LossSettings): boolean => targetKindOf(loss) !== 'values';
export const isCategorical = (loss?: LossSettings): boolean => loss !== undefined && targetKindOf(loss) === 'classes';
export const isBinary = (loss?: LossSettings): boolean => loss !== undefined && targetKindOf(loss) === 'tags';

const LOSS_OF_TASK = { class: 'crossEntropy', tags: 'binaryCrossEntropy', values: 'mse', map: undefined } as const;

/** One sample's first output as `[height, width, channels]` if it has four axes, with null for a free size. */
export function outputSample({ outputs }: NetworkFacts): (number | null)[] | undefined {
  const sample = outputs[0].shape?.slice(1);
  return outputs[0].isPlanar && sample?.length === 3 ? [sample[1], sample[2], sample[0]] : sample;
}

/** `sample` is one sample's output, channels last. */
export function taskUnder(
  { outputs: [{ closingActivation }] }: NetworkFacts,
  loss: LossSettings | undefined,
  sample: readonly (number | null)[] = [],
): ModelTask | null {
  if (sample.length === 3 && sample.slice(0, 2).some((size) => (loss ? size !== 1 : (size ?? 1) > 1))) return 'map';
  if (closingActivation === 'softmax' && !isBinary(loss)) return 'class';
  if (loss && !classifies(loss)) return 'values';
  if (!loss && closingActivation !== 'sigmoid') return null;
  return !isCategorical(loss) && sample.at(-1) !== 1 ? 'tags' : 'class';
}

export function taskOf({ facts, traits }: Core): ModelTask | null {
  return traits.task ?? taskUnder(facts, traits.loss, outputSample(facts));
}

/** The loss that the model was trained with, or that its stated task calls for. */
export function ownLoss({ traits: { loss, task } }: Core): LossSettings | undefined {
  const type = task && LOSS_OF_TASK[task];
  return loss ?? (type ? { type } : undefined);
}

/** Whether the output is known to hold something else than scores of classes or tags. */
export function givesValues(core: Core): boolean {
  const loss = ownLoss(core);
  return loss !== undefined && !classifies(loss) && taskOf(core) !== 'class';
}

/** What the first data of a model without a loss show. */
export interface TargetEvidence {
  kind?: TargetKind;
  /** The size of the output's last axis, with the channels last. */
  units: number;
  /** Whether there is a target for each value of the output. */
  fillsOutput: boolean;
  arePixels: boolean;
  /** Whether they index more than two labels, all of them numbers. */
  areNumberLabels: boolean;
  every(holds: (target: number) => boolean): boolean;
}

export function lossFromEvidence(
  { outputs: [{ closingActivation }] }: NetworkFacts,
  targets: TargetEvidence,
): LossSettings['type'] {
  const { kind, units, fillsOutput } = targets;
  const endsInSigmoid = closingActivation === 'sigmoid';
  if (targets.arePixels) {
    return endsInSigmoid && targets.every((byte) => byte === 0 || byte === 255) ? 'binaryCrossEntropy' : 'mse';
  }
  if (kind === 'values') return 'mse';
  if (kind === 'tags' || (endsInSigmoid && fillsOutput)) return 'binaryCrossEntropy';
  if (kind === 'classes' || !fillsOutput || closingActivation === 'softmax') return 'crossEntropy';
  if (units === 1 && targets.areNumberLabels) return 'mse';

  const areShares = targets.every((target) => target >= 0 && target <= 1);
  if (!targets.every(Number.isInteger)) {
    if (!areShares) return 'mse';
    if (units === 1) {
      throw new ConvletError(
        'INVALID_DATA',
        "The targets lie between 0 and 1, so they could be values or probabilities. Set the `loss` option to 'mse' or to " +
          "'binaryCrossEntropy'.",
      );
    }
  }
  return 'crossEntropy';
}
