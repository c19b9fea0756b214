// Reads the weight that a data set gives each of its samples.
import { describe } from '../checks/check.js';
import { ConvletError } from '../errors.js';

/** Gives a copy. */
export function readSampleWeights(given: unknown): Float32Array {
  if (!Array.isArray(given) && !(ArrayBuffer.isView(given) && 'length' in given)) {
    throw new ConvletError(
      'INVALID_DATA',
      `sampleWeights must be an array or a typed array, but is ${describe(given)}.`,
    );
  }
  return Float32Array.from(given as ArrayLike<unknown>, (weight, at) => {
    if (typeof weight === 'number' && weight >= 0 && Math.fround(weight) < Infinity) return weight;
    throw new ConvletError(
      'INVALID_DATA',
      `sampleWeights[${at}] must be a finite number of 0 or more, but is ${describe(weight)}.`,
    );
  });
}
