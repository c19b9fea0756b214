// Fits targets and a loss to a model's output.
import { describe, suggest } from '../checks/check.js';
import { checkTensor, elementCount, isBytes, kindOf, looksLikeTensor, shapeText } from '../checks/tensor.js';
import type { Feed, ImageLayout, LossSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { HeldArray } from '../host/arrays.js';
import type { Core } from './core.js';
import { withCount } from './feeds.js';

/** What a model's output asks of the targets. */
export interface Task {
  /** With `classes`, unless it is a regression. */
  loss: LossSettings;
  /** One sample's scores, classes last; or a regression's output. */
  shape: number[];
  isPlanar: boolean;
}

export const classifies = ({ type }: LossSettings): boolean => type === 'crossEntropy' || type === 'binaryCrossEntropy';

/** Within a turn. */
export async function describeTask({ link, facts }: Core, feed: Feed, loss: LossSettings): Promise<Task> {
  const sample = withCount(feed, 1);
  if (!classifies(loss)) {
    const { shapes } = await link.call('survey', [sample]);
    return { loss, shape: shapes.get(facts.outputs[0].name)!.slice(1), isPlanar: facts.outputIsPlanar };
  }
  const shape = (await link.call('logitsShape', sample)).slice(1);
  const type = shape.at(-1) === 1 ? 'binaryCrossEntropy' : loss.type;
  const classes = type === 'crossEntropy' ? shape.at(-1)! : 2;
  if (loss.classWeights && loss.classWeights.length !== classes) {
    throw new ConvletError(
      'INVALID_OPTION',
      `The loss has ${loss.classWeights.length} classWeights, but the model has ${classes} classes.`,
    );
  }
  return { loss: { ...loss, type, classes }, shape, isPlanar: false };
}

export interface TargetValues {
  data: HeldArray;
  /** Null if they were given as a flat list. */
  shape: number[] | null;
}

/** `firstSample` numbers the first of these samples in messages. */
export function readTargets(targets: unknown, labels: readonly string[] | null, firstSample: number): TargetValues {
  const { data, shape } = looksLikeTensor(targets) ? checkTensor(targets, 'targets') : { data: targets, shape: null };
  if (isBytes(data)) return { data: new Uint8Array(data.buffer, data.byteOffset, data.length), shape };
  if (kindOf(data) === 'Float32Array' || kindOf(data) === 'Int32Array') return { data: data as HeldArray, shape };
  if (!Array.isArray(data) && !(ArrayBuffer.isView(data) && 'length' in data)) {
    throw new ConvletError(
      'INVALID_DATA',
      `targets must be an array, a typed array or a tensor, but is ${describe(targets)}.`,
    );
  }
  const indices = new Map(labels?.map((label, index) => [label, index]));
  const toNumber = (target: unknown, at: number): number => {
    if (typeof target === 'number' || typeof target === 'bigint') return Number(target);
    if (indices.has(target as string)) return indices.get(target as string)!;
    let mend = 'Give a number for each sample, or a tensor.';
    if (typeof target === 'string')
      mend = labels ? suggest(target, labels) : 'To use names, give the model or the data labels.';
    throw new ConvletError(
      'INVALID_DATA',
      `Sample ${firstSample + at} has the target ${describe(target)}, which is no class. ${mend}`,
    );
  };
  return { data: Float32Array.from(data as ArrayLike<unknown>, toNumber), shape };
}

export interface TargetFormat {
  loss: LossSettings;
  /** Values for each sample. */
  size: number;
  /** Set if they form an image, which augmentation must move. */
  image?: ImageLayout;
  /** Whether each value is a class's index. */
  areIndices: boolean;
  accepts: (value: number) => boolean;
  expected: string;
}

const withoutOnes = (shape: readonly number[]): string => shape.filter((size) => size !== 1).join();

export function imageLayout(shape: readonly number[], isPlanar = false): ImageLayout | undefined {
  if (shape.length !== 3) return undefined;
  return isPlanar ? [shape[0], shape[1], shape[2], 1] : [1, shape[0], shape[1], shape[2]];
}

export function fitTargets(
  { loss, shape: full, isPlanar }: Task,
  { data, shape }: TargetValues,
  count: number,
): TargetFormat {
  const classes = loss.classes ?? 0;
  const indexed = loss.type === 'crossEntropy' ? full.with(-1, 1) : null;
  const sample = [indexed, full].find(
    (candidate) =>
      candidate &&
      data.length === count * elementCount(candidate) &&
      (!shape || shape.length === 1 || (shape[0] === count && withoutOnes(shape.slice(1)) === withoutOnes(candidate))),
  );
  if (!sample) {
    const given = shape ? `has the shape ${shapeText(shape)}` : `has ${data.length} values`;
    const wanted = indexed
      ? `class indices of shape ${shapeText([count, ...full.slice(0, -1)])}`
      : `the shape ${shapeText([count, ...full])}`;
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `targets ${given}, but ${count} samples with the loss '${loss.type}' need ${wanted}.`,
    );
  }

  const areIndices = sample === indexed || (loss.type === 'binaryCrossEntropy' && full.at(-1) === 1);
  const format = { loss, size: elementCount(sample), image: imageLayout(sample, isPlanar), areIndices };
  if (sample === indexed) {
    const accepts = (value: number): boolean => Number.isInteger(value) && value >= 0 && value < classes;
    return { ...format, accepts, expected: `a class index from 0 to ${classes - 1}` };
  }
  if (!classifies(loss)) return { ...format, accepts: Number.isFinite, expected: 'a finite number' };
  const accepts = (value: number): boolean => value >= 0 && value <= 1;
  const expected = areIndices ? '0 or 1, since the model has one output unit' : 'a probability from 0 to 1';
  return { ...format, loss: { ...loss, softTargets: true }, accepts, expected };
}

/** Renumbers indices into `from` as indices into `to`. A regression's values stay as they are. */
export function matchLabels(
  targets: HeldArray,
  { loss, size, areIndices }: TargetFormat,
  from: readonly string[],
  to: readonly string[],
  firstSample: number,
): HeldArray {
  if (!classifies(loss) || from.every((label, index) => label === to[index])) return targets;
  if (!areIndices) {
    throw new ConvletError(
      'INVALID_DATA',
      `The targets are probabilities of ${describe(from)}, but the model's labels are ${describe(to)}. ` +
        "Put them in the model's order, or give class indices.",
    );
  }
  const places = from.map((label) => to.indexOf(label));
  return Int32Array.from(targets, (index, at) => {
    if (places[index] >= 0) return places[index];
    const sample = `Sample ${firstSample + Math.floor(at / size)}`;
    if (!(index in from))
      throw new ConvletError(
        'INVALID_DATA',
        `${sample} has the target ${index}, but the data have ${from.length} labels.`,
      );
    const label = from[index];
    throw new ConvletError(
      'INVALID_DATA',
      `${sample} has the label ${describe(label)}, which the model lacks. ${suggest(label, to)}`,
    );
  });
}
