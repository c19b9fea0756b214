// Converts targets that are indices into a data set's labels to the model's own classes, tags or values.
import { describe, suggest } from '../checks/check.js';
import { ConvletError } from '../errors.js';
import type { HeldArray } from '../host/arrays.js';
import type { Traits } from '../model/traits.js';
import { areNumbers } from '../number-labels.js';
import { IGNORE_HINT, type TargetFormat, type TargetValues } from './targets.js';

const someOf = (labels: readonly string[]): string =>
  labels.slice(0, 6).map(describe).join(', ') + (labels.length > 6 ? ' and more' : '');

const arePositions = (labels: readonly string[]): boolean => labels.every((label, index) => label === String(index));

export const countsLabels = ({ data }: TargetValues, labels: readonly string[]): boolean =>
  data.every((target) => target in labels);

/** For a regression: the numbers that the labels spell. Two names may stand for 0 and 1. */
export function labelsAsValues({ data, shape }: TargetValues, labels: readonly string[]): TargetValues {
  if (areNumbers(labels)) return { data: Float32Array.from(data, (index) => Number(labels[index])), shape };
  if (labels.length <= 2) return { data, shape };
  throw new ConvletError(
    'INVALID_DATA',
    `The targets are the classes ${someOf(labels)}, and a regression needs numbers. To learn classes, give the ` +
      "model an output for each, and set the `loss` option to 'crossEntropy'.",
  );
}

/** For a regression on several named columns. The first data name the outputs, and later ones must agree. */
export function settleValueNames(traits: Traits, names: readonly string[]): void {
  traits.labels ??= [...names];
  if (names.every((name, index) => name === traits.labels![index])) return;
  throw new ConvletError(
    'INVALID_DATA',
    `The targets are ${someOf(names)}, but the model gives ${someOf(traits.labels)}. Put them in the model's order.`,
  );
}

/** For a model of tags: a sample's one class is its only tag. */
export function indicesAsTags({ data }: TargetValues, tags: number, firstSample: number): TargetValues {
  const rows = new Uint8Array(data.length * tags);
  data.forEach((index, sample) => {
    if (!Number.isInteger(index) || index < 0 || index >= tags) {
      const problem = `has the target ${index}, which must be a tag's index from 0 to ${tags - 1}`;
      throw new ConvletError('INVALID_DATA', `Sample ${firstSample + sample} ${problem}.`);
    }
    rows[sample * tags + index] = 1;
  });
  return { data: rows, shape: [data.length, tags] };
}

/** For a model without labels. Numbered classes need no names, so some of them may be missing from the data. */
export function requireLabelsCoverOutputs(labels: readonly string[], units: number): void {
  const classes = Math.max(units, 2);
  if (labels.length === classes || arePositions(labels)) return;
  throw new ConvletError(
    'SHAPE_MISMATCH',
    `The data have the ${labels.length} labels ${someOf(labels)}, but the model has ${classes} classes and no names ` +
      'for them. Give the model its labels, or a new last layer for these with withHead.',
  );
}

/** Renumbers indices into `from` as indices into `to`. */
export function matchLabels(
  targets: HeldArray,
  { size, areIndices }: Pick<TargetFormat, 'size' | 'areIndices'>,
  from: readonly string[],
  to: readonly string[],
  firstSample: number,
  ignoreIndex?: number,
): HeldArray {
  if (from.every((label, index) => label === to[index])) return targets;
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
    if (index === ignoreIndex && !(index in from)) return index;
    const sample = `Sample ${firstSample + Math.floor(at / size)}`;
    if (!(index in from))
      throw new ConvletError(
        'INVALID_DATA',
        `${sample} has the target ${index}, but the data have ${from.length} labels. ${IGNORE_HINT}.`,
      );
    const label = from[index];
    throw new ConvletError(
      'INVALID_DATA',
      `${sample} has the label ${describe(label)}, which the model lacks. ${suggest(label, to)}`,
    );
  });
}
