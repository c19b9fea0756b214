// Settles, once for all files and parts of a set, whether its numbers are pixels or values to take as they are.
import { elementCount } from '../checks/tensor.js';
import type { NamedArray, Numbers } from './array.js';
import { type Census, takeCensus } from './census.js';
import { checkLimit, MAX_BYTES } from './limits.js';
import { invalidData } from './messages.js';
import { inRanges, type Pace } from './pace.js';
import type { ReadDataOptions } from './types.js';

/** Masks hold only 0 and 1, which are values. */
export type InputKind = 'pixels' | 'masks' | 'values';

export interface CountedArray extends NamedArray<Numbers> {
  census: Census;
  wasFloat: boolean;
}

/** Fractions under MOST_SCALED are scaled values. From LEAST_PIXEL_LIKE on, they may as well be resampled pixels. */
const MOST_SCALED = 2;
const LEAST_PIXEL_LIKE = 128;

const ASK =
  'Set the `inputKind` option to "pixels" if they are pixels from 0 to 255, or to "values" to take them as they are.';

export async function convert<Target extends Numbers>(values: Numbers, target: Target, pace: Pace): Promise<Target> {
  await inRanges(pace, values.length, 1, (first, end) => target.set(values.subarray(first, end), first));
  return target;
}

/** Numbers that fit in bytes are kept so, whatever they turn out to be. */
export async function countArray(array: NamedArray<Numbers>, pace: Pace): Promise<CountedArray> {
  const { values } = array;
  const census = await takeCensus(values, pace);
  const shrinks = census.outliers === 0 && !(values instanceof Uint8Array);
  const kept = shrinks ? await convert(values, new Uint8Array(values.length), pace) : values;
  return { ...array, values: kept, census, wasFloat: values instanceof Float32Array };
}

const fitsBytes = ({ census: { min, max } }: CountedArray): boolean => min >= 0 && max <= 255;

/** By the array alone. Undefined if that leaves it in doubt. */
function ownKind(array: CountedArray): InputKind | undefined {
  const { bytes, outliers, max, hasFractions } = array.census;
  if (outliers === 0) return max > 1 ? 'pixels' : 'masks';
  const pixelLike = bytes.subarray(2).reduce((sum, count) => sum + count, 0);
  // A stray fraction, as an edit or a filled gap leaves it, must not change the scale of all the rest.
  if (pixelLike > outliers) return fitsBytes(array) ? 'pixels' : undefined;
  if (!hasFractions && !array.wasFloat) return undefined;
  return fitsBytes(array) && max >= LEAST_PIXEL_LIKE ? undefined : 'values';
}

/** Whether it would be read as pixels beside an array that holds pixels for sure. */
function mayBePixels(array: CountedArray, sure: CountedArray): boolean {
  if (ownKind(array) === 'masks') return array.wasFloat === sure.wasFloat || array.census.max === 0;
  return fitsBytes(array) && (array.census.outliers === 0 || array.census.max > MOST_SCALED);
}

function doubtOver({ name, values, shape, census }: CountedArray): Error {
  const sample = Math.floor(census.firstOutlier / elementCount(shape.slice(1)));
  const value = Number(values[census.firstOutlier].toPrecision(7));
  return invalidData(`${name}: sample ${sample} holds ${value}, but the other numbers look like pixels. ${ASK}`);
}

/** `others` gives the arrays of the set's other parts, and is asked only if they could change the answer. */
export async function settleInputKind(
  arrays: CountedArray[],
  others: () => Promise<CountedArray[]>,
  { inputKind }: ReadDataOptions,
): Promise<InputKind> {
  if (inputKind) return inputKind;
  const isSure = (array: CountedArray): boolean => ownKind(array) === 'pixels';
  const isScaled = (array: CountedArray): boolean => ownKind(array) === 'values' && !mayBePixels(array, array);
  const all = arrays.some((array) => isSure(array) || isScaled(array)) ? arrays : [...arrays, ...(await others())];
  const sure = all.find(isSure);
  if (sure) {
    const odd = arrays.find((array) => !mayBePixels(array, sure));
    if (!odd) return 'pixels';
    if (!ownKind(odd)) throw doubtOver(odd);
    throw invalidData(`One of ${sure.name} and ${odd.name} holds pixels from 0 to 255, and the other scaled values.`);
  }
  const doubtful = all.find((array) => !ownKind(array));
  if (doubtful) throw doubtOver(doubtful);
  if (all.every(({ census, wasFloat }) => census.max === 0 && !wasFloat)) return 'pixels';
  return all.every((array) => ownKind(array) === 'masks') ? 'masks' : 'values';
}

/** Bytes for pixels, rounded and clamped; otherwise floats. */
export async function storedAs(kind: InputKind, array: CountedArray, pace: Pace): Promise<Uint8Array | Float32Array> {
  const { name, values, census } = array;
  if (kind !== 'pixels') {
    checkLimit(`${name} takes`, 4 * values.length, MAX_BYTES, 'bytes as floats');
    return values instanceof Float32Array ? values : convert(values, new Float32Array(values.length), pace);
  }
  if (values instanceof Uint8Array) return values;
  if (!(census.max > MOST_SCALED && census.max < 2 * 255 && census.min > -255)) {
    throw invalidData(`${name} holds numbers from ${census.min} to ${census.max}, which are no pixels from 0 to 255.`);
  }
  const rounded = new Uint8ClampedArray(values.length);
  await inRanges(pace, values.length, 1, (first, end) => rounded.set(values.subarray(first, end), first));
  return new Uint8Array(rounded.buffer);
}
