// Settles, once for all parts of a set, whether its targets are classes, tags, values or pictures.
import { elementCount } from '../checks/tensor.js';
import type { TargetKind } from '../types.js';
import type { NamedArray, Numbers } from './array.js';
import { takeCensus } from './census.js';
import { MAX_IMPLIED_INDEX } from './labels.js';
import { invalidData, quote } from './messages.js';
import type { Pace } from './pace.js';

/** Whole numbers up to this are classes, even with gaps between them. */
const MOST_SPARSE_CLASS = 20;
/** An image with a value above MOST_SURE_MASK_CLASS may be no mask, and one above MOST_MASK_CLASS is none. */
const MOST_SURE_MASK_CLASS = 63;
const MOST_MASK_CLASS = 160;
/** With more shades than this, it is a picture. */
const MOST_MASK_SHADES = 32;

/** A narrower table, such as points with their coordinates, is no picture. */
const LEAST_PICTURE_SIDE = 5;

export interface Verdict {
  /** How to read them. */
  reading: Exclude<TargetKind, 'boxes'>;
  /** Whether that reading is certain. If not, the model or the user decides. */
  isSure: boolean;
  /** Whether another part of the set could show that it is something else. */
  isOpen?: boolean;
  /** Whether each sample has one whole number, which a list of names would make a class. */
  isWhole?: boolean;
}

const isWholeNumber = (label: string): boolean => /^-?\d+$/.test(label);

/** The position of each row's only 1, if all rows are one-hot. */
export function hotPositions(values: Numbers, width: number): Int32Array | undefined {
  const positions = new Int32Array(values.length / width).fill(-1);
  for (let i = 0; i < values.length; i++) {
    const row = Math.floor(i / width);
    if (values[i] === 0) continue;
    if (values[i] !== 1 || positions[row] >= 0) return undefined;
    positions[row] = i % width;
  }
  return positions.includes(-1) ? undefined : positions;
}

export const TAG_SEPARATOR = /\s*[;|,]\s*/;

function ofNames(name: string, found: readonly string[], areListed: boolean): Verdict {
  const distinct = new Set(found);
  const isJoined = (label: string): boolean => {
    const [parts, words] = [TAG_SEPARATOR, ' '].map((separator) => label.split(separator).filter(Boolean));
    const isLabel = (part: string): boolean => distinct.has(part);
    return (parts.length > 1 && parts.some(isLabel)) || (words.length > 1 && words.every(isLabel));
  };
  const joined = areListed ? undefined : [...distinct].find(isJoined);
  if (joined !== undefined) {
    throw invalidData(
      `${name} has the label ${quote(joined)}, which could be one class or several tags. Set the \`targetKind\` ` +
        'option to "classes" or to "tags".',
    );
  }
  const texts = [...distinct].filter((label) => !/^[-+]?[\d.,]+(e[-+]?\d+)?$/i.test(label));
  const areMostlyNumbers = distinct.size > MOST_SPARSE_CLASS && 10 * texts.length < distinct.size;
  const seldomRepeat = distinct.size > 2 * MOST_SPARSE_CLASS && 1.5 * distinct.size > found.length;
  if (areListed || !(areMostlyNumbers || seldomRepeat)) return { reading: 'classes', isSure: true };
  throw invalidData(
    `${name} has ${distinct.size} different labels for ${found.length} samples, among them ${quote(texts[0] ?? found[0])}. ` +
      'If they are values, write each as a plain number. If they are classes, set the `targetKind` option to "classes".',
  );
}

/** Classes count from 0 or 1 with few gaps. Prices and years do not. */
function ofWholeNumbers(numbers: ArrayLike<number>, isFloat: boolean): Verdict {
  const distinct = Float64Array.from(new Set(Array.from(numbers))).sort();
  const [min, max] = [distinct[0], distinct.at(-1)!];
  // Many whole numbers that were stored as floats are as likely counts.
  const isDense = !isFloat && min >= 0 && min <= 1 && 2 * distinct.length > max;
  if (isDense || distinct.length <= 2 || (min >= -1 && max <= MOST_SPARSE_CLASS)) {
    return { reading: 'classes', isSure: true, isOpen: isFloat };
  }
  const seldomRepeat = distinct.length > 10 && 2 * distinct.length > numbers.length;
  if (seldomRepeat && (min < 0 || max >= MAX_IMPLIED_INDEX)) return { reading: 'values', isSure: true, isWhole: true };
  return { reading: 'classes', isSure: false, isOpen: true, isWhole: true };
}

function areProbabilities(values: Numbers, width: number): boolean {
  for (let start = 0; start < values.length; start += width) {
    const row = Array.from(values.subarray(start, start + width));
    if (Math.abs(row.reduce((sum, share) => sum + share) - 1) > 0.02 || Math.min(...row) < 0) return false;
  }
  return true;
}

export interface TargetSetting {
  /** One sample's, as stored. */
  inputShape: number[];
  arePixels: boolean;
  /** Whether a list of labels was given. */
  areListed: boolean;
}

export async function judgeTargets(array: NamedArray, setting: TargetSetting, pace: Pace): Promise<Verdict> {
  const { name, values, shape } = array;
  if (Array.isArray(values)) {
    return values.every(isWholeNumber)
      ? ofWholeNumbers(values.map(Number), false)
      : ofNames(name, values, setting.areListed);
  }
  const size = elementCount(shape.slice(1));
  const { bytes, outliers, max, hasFractions } = await takeCensus(values, pace);
  if (size === 1 && !hasFractions) return ofWholeNumbers(values, values instanceof Float32Array);
  if (shape.length <= 2) {
    if (outliers === 0 && max <= 1) {
      const isOneHot = hotPositions(values, size) !== undefined;
      return { reading: isOneHot ? 'classes' : 'tags', isSure: true, isOpen: true };
    }
    if (outliers === 0 && setting.arePixels && size === elementCount(setting.inputShape) && max > MOST_MASK_CLASS)
      return { reading: 'pixels', isSure: true };
    return { reading: 'values', isSure: size === 1 || !areProbabilities(values, size) };
  }

  const isFloat = values instanceof Float32Array;
  const hasChannels = shape.length === 4 && shape[1] > 1 && shape[3] > 1;
  if (hasFractions) return { reading: 'values', isSure: !hasChannels || !areProbabilities(values, shape[3]) };
  if (outliers > 0) return { reading: isFloat ? 'values' : 'classes', isSure: false };
  const longSides = shape.slice(1).filter((side) => side >= LEAST_PICTURE_SIDE).length;
  const isImage = longSides >= 2 || String(shape.slice(1, 3)) === String(setting.inputShape.slice(0, 2));
  if (!isImage && max > MOST_SPARSE_CLASS) return { reading: 'values', isSure: true };
  const shades = bytes.filter(Boolean).length;
  if (max <= 1)
    return { reading: isFloat || hasChannels ? 'values' : 'classes', isSure: !isFloat && !hasChannels, isOpen: true };
  if (!hasChannels && (max <= MOST_SPARSE_CLASS || (max <= MOST_MASK_CLASS && 2 * shades > max))) {
    return { reading: 'classes', isSure: max <= MOST_SURE_MASK_CLASS, isOpen: true };
  }
  return { reading: 'pixels', isSure: hasChannels || shades > MOST_MASK_SHADES || (shades <= 2 && max === 255) };
}

/** A part that happens to hold only whole numbers, or one tag for each sample, is read as the other parts are. */
export function withOtherParts(own: Verdict, others: Verdict[]): Verdict {
  const wider = (['values', 'pixels', 'tags'] as const).find((kind) =>
    [own, ...others].some(({ reading, isSure }) => reading === kind && isSure),
  );
  if (wider) return { reading: wider, isSure: true };
  return { ...own, isSure: own.isSure || others.some(({ reading, isSure }) => reading === own.reading && isSure) };
}
