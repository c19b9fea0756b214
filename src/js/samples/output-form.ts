// What a model's graph asks of the targets and batches for samples of one shape.
import { describe } from '../checks/check.js';
import { elementCount } from '../checks/tensor.js';
import type { Feed, LossSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { withCount } from '../model/feeds.js';
import { classifies, isBinary } from '../model/task.js';

export interface OutputForm {
  /** The name of the output. */
  tensor: string;
  /** Of one sample. */
  shape: number[];
  isPlanar: boolean;
  /** The same with the channels last, and without a height and width that are both 1. */
  scores: number[];
  /** A batch norm that trains on one value for each sample and channel, and so needs two samples in a batch. */
  loneNorm?: string;
}

export async function analyzeOutput(
  { link, facts, layers }: Core,
  feeds: Feed[],
  trainingNodes: string[],
): Promise<OutputForm> {
  const { shapes, blocked } = await link.call(
    'analyzeForward',
    feeds.map((feed) => withCount(feed, 1)),
  );
  const tensor = facts.outputs[0].name;
  const output = shapes.get(tensor);
  if (!output) {
    throw new ConvletError(
      'UNSUPPORTED',
      `fit and evaluate cannot pass through the node ${describe(blocked[0])}, whose path or size depends on the data. ` +
        'Use run or predict, or put a head on a tensor before that node with withHead.',
    );
  }
  // A file made for one sample at a time may have dropped the batch's axis.
  const shape = output.slice(output[0] === 1 ? 1 : 0);
  const isPlanar = facts.outputs[0].isPlanar && shape.length === 3;
  const last = isPlanar ? [shape[1], shape[2], shape[0]] : shape;
  const isOnePixel = last.length === 3 && last[0] * last[1] === 1;
  const loneNorm = facts.nodes.find(
    ({ name, opType, outputs }) =>
      opType === 'BatchNormalization' &&
      trainingNodes.includes(name) &&
      shapes.has(outputs[0]) &&
      elementCount(shapes.get(outputs[0])!.slice(2)) === 1,
  );
  return {
    tensor,
    shape,
    isPlanar,
    scores: last.length === 0 ? [1] : last.slice(isOnePixel ? 2 : 0),
    loneNorm: loneNorm && layers.find(({ nodes }) => nodes.includes(loneNorm.name))!.name,
  };
}

const DEFAULT_GAMMA = 2;

/** Adds what the engine must know of the output. With one unit, cross-entropy is the binary one. */
export function completeLoss(given: LossSettings, { scores, isPlanar }: OutputForm): LossSettings {
  const { alpha, ...loss } = given;
  if (loss.formula) loss.isPlanar = isPlanar;
  if (!classifies(loss)) return loss;
  loss.classes = scores.at(-1)!;
  if (loss.type === 'crossEntropy' && loss.classes === 1) loss.type = 'binaryCrossEntropy';
  if (loss.type === 'focal') loss.gamma ??= DEFAULT_GAMMA;
  const choices = isBinary(loss) ? 2 : loss.classes;
  if (typeof alpha !== 'number') loss.classWeights ??= alpha;
  else loss.classWeights = isBinary(loss) ? [1 - alpha, alpha] : new Array<number>(choices).fill(alpha);
  if (loss.classWeights && loss.classWeights.length !== choices) {
    throw new ConvletError(
      'INVALID_OPTION',
      `The loss has ${loss.classWeights.length} ${alpha ? 'numbers in alpha' : 'classWeights'}, but the model has ${choices} classes.`,
    );
  }
  return loss;
}
