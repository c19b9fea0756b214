// Reads targets, and checks their shape and values against a model's output and loss.
import { describe, suggest } from '../checks/check.js';
import { checkTensor, elementCount, isBytes, kindOf, looksLikeTensor, shapeText } from '../checks/tensor.js';
import type { ImageLayout, LossSettings, NetworkFacts } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { HeldArray } from '../host/arrays.js';
import { classifies, isBinary, isCategorical } from '../model/task.js';
import type { OutputForm } from './output-form.js';

/** Probabilities that were rounded to two digits still pass. */
const SUM_TOLERANCE = 0.02;

export const IGNORE_HINT = 'To leave such targets out, give the loss an `ignoreIndex`';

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

export function haveShape({ data, shape }: TargetValues, count: number, sample: readonly number[]): boolean {
  if (data.length !== count * elementCount(sample)) return false;
  return !shape || shape.length === 1 || (shape[0] === count && withoutOnes(shape.slice(1)) === withoutOnes(sample));
}

export function imageLayout(shape: readonly number[], isPlanar = false): ImageLayout | undefined {
  if (shape.length !== 3) return undefined;
  return isPlanar ? [shape[0], shape[1], shape[2], 1] : [1, shape[0], shape[1], shape[2]];
}

const isShare = (value: number): boolean => value >= 0 && value <= 1;

/** Matches the targets' shape to the output. `loss` comes from `completeLoss`. */
export function fitTargets(
  { outputs: [{ closingActivation }] }: NetworkFacts,
  form: OutputForm,
  loss: LossSettings,
  values: TargetValues,
  count: number,
): TargetFormat {
  const full = classifies(loss) ? form.scores : form.shape;
  const indexed = isCategorical(loss) ? full.with(-1, 1) : null;
  const sample = [indexed, full].find((candidate) => candidate && haveShape(values, count, candidate));
  if (!sample) {
    const given = values.shape ? `has the shape ${shapeText(values.shape)}` : `has ${values.data.length} values`;
    const wanted = indexed
      ? `class indices of shape ${shapeText([count, ...full.slice(0, -1)])}`
      : `the shape ${shapeText([count, ...full])}`;
    const mend = loss.formula && !indexed ? " For class indices, give the loss the `targetKind` 'classes'." : '';
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `targets ${given}, but ${count} samples with the loss '${loss.type}' need ${wanted}.${mend}`,
    );
  }

  const isOneUnit = isBinary(loss) && loss.classes === 1;
  const image = imageLayout(sample, form.isPlanar && !classifies(loss));
  const format = { loss, size: elementCount(sample), image, areIndices: sample === indexed || isOneUnit };
  const { ignoreIndex } = loss;
  const hint = ignoreIndex === undefined && format.areIndices && !loss.formula ? `. ${IGNORE_HINT}` : '';
  if (sample === indexed) {
    const accepts = (value: number): boolean =>
      (Number.isInteger(value) && value >= 0 && value < loss.classes!) || value === ignoreIndex;
    return { ...format, accepts, expected: `a class index from 0 to ${loss.classes! - 1}${hint}` };
  }
  if (classifies(loss)) {
    const expected = isOneUnit ? '0 or 1, since the model has one output unit' : 'a probability from 0 to 1';
    const mend = ". For a regression, set the `loss` option to 'mse'";
    const accepts = indexed ? isShare : (value: number): boolean => isShare(value) || value === ignoreIndex;
    return { ...format, loss: { ...loss, softTargets: true }, accepts, expected: expected + mend + hint };
  }
  if (!closingActivation || loss.formula) return { ...format, accepts: Number.isFinite, expected: 'a finite number' };
  // Resampled pictures overshoot a little, which does no harm.
  const accepts = (value: number): boolean => value >= -0.5 && value <= 1.5;
  return { ...format, accepts, expected: `from 0 to 1, since the model ends in a ${closingActivation}` };
}

/** A softmax gives shares of one whole, so it can never learn several tags at once. */
export function requireRowsSumToOne(data: HeldArray, { loss, size }: TargetFormat, firstSample: number): void {
  const classes = loss.classes!;
  for (let start = 0; start < data.length; start += classes) {
    let sum = 0;
    for (let at = start; at < start + classes; at++) sum += data[at];
    if (Math.abs(sum - 1) <= SUM_TOLERANCE) continue;
    let mend = 'For several tags at once, end the model in a sigmoid in place of its softmax.';
    if (loss.type === 'crossEntropy') {
      mend = "For several tags at once, set the `loss` option to 'binaryCrossEntropy'; for a regression, to 'mse'.";
    } else if (isCategorical(loss)) {
      mend = "For several tags at once, give the loss the `targetKind` 'tags'.";
    }
    throw new ConvletError(
      'INVALID_DATA',
      `Sample ${firstSample + Math.floor(start / size)} has targets that sum to ${Number(sum.toPrecision(4))}, but ` +
        `the probabilities of classes sum to 1. ${mend}`,
    );
  }
}
