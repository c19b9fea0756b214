// The inputs of a job whose results are compared. They are the real ones, unless those would show nothing.
import { ElementType, type Feed, type InputArray } from '../../../engine/module.js';
import { meanSize } from './agreement.js';

/** How one round's job differs from the real one. */
export interface Variation {
  round: number;
  /** The largest share by which a weight or a float input changes. It is 0 in the first round. */
  jitter: number;
  /** Quantising would undo the jitter, so such a model's inputs also move by about one level. */
  isQuantised: boolean;
}

const LEVEL_SHARE = 1 / 64;

/** Zeros or a black frame, say. A lone number other than 0 is taken to be a setting. */
export const isBlank = (values: InputArray): boolean =>
  (values.length > 1 || !values[0]) && values.every((value) => value === values[0]);

/** False for integers that may be indices, which only the caller can keep in range. */
export const mayVary = (values: InputArray, { pixels, type }: Feed): values is Exclude<InputArray, BigInt64Array> =>
  values instanceof Float32Array ||
  (!(values instanceof BigInt64Array) && (Boolean(pixels) || type === ElementType.uint8 || type === ElementType.int8));

/** In place, and alike on every device. `index` counts the job's inputs. */
export function varyInput(values: InputArray, feed: Feed, index: number, variation: Variation): void {
  if (!mayVary(values, feed)) return;
  const { round, jitter, isQuantised } = variation;
  const holdsFloats = values instanceof Float32Array;
  let state = index;
  const random = (): number => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  if (isBlank(values)) {
    const range = holdsFloats ? 1 : values instanceof Int32Array ? 128 : 256;
    for (let i = 0; i < values.length; i++) values[i] = range * random();
  }
  if (round === 0) return;
  state = Math.imul(state + round, 0x9e3779b9);
  if (holdsFloats) {
    const level = isQuantised ? LEVEL_SHARE * meanSize(values) : 0;
    for (let i = 0; i < values.length; i++) {
      if (Number.isFinite(values[i])) values[i] += (jitter * values[i] + level) * (2 * random() - 1);
    }
  } else if (isQuantised) {
    for (let i = 0; i < values.length; i++) values[i] ^= 2 * random();
  }
}
