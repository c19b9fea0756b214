// Reads the options of a custom operator, which are a FlexBuffer map or the bytes of a C struct.
import { type Reference, toReference } from 'flatbuffers/mjs/flexbuffers/reference.js';
import { invalid } from '../translation/faults.js';
import type { Operator } from './file.js';
import { copyOf } from './table.js';

const MAX_OPTION_BYTES = 2 ** 16;

/** The first members of a struct of int32. */
export function structOptions({ customOptions }: Operator, count: number): number[] {
  if (customOptions.length < 4 * count) throw invalid('Its options are cut short.');
  return Array.from(new Int32Array(copyOf(customOptions.subarray(0, 4 * count))));
}

function plainValue(item: Reference): number | number[] {
  const numberOf = (scalar: Reference) => Number(scalar.floatValue() ?? scalar.intValue() ?? scalar.boolValue() ?? NaN);
  if (!item.isVector()) return numberOf(item);
  if (item.length() > MAX_OPTION_BYTES) return NaN;
  return Array.from({ length: item.length() }, (_, at) => numberOf(item.get(at)));
}

/** The values of these keys, as numbers or lists of numbers. As in LiteRT, other keys mean nothing. */
export function mapOptions({ customOptions }: Operator, keys: readonly string[]): Record<string, unknown> {
  if (customOptions.length > MAX_OPTION_BYTES) throw invalid(`Its options have ${customOptions.length} bytes.`);
  const buffer = copyOf(customOptions);
  const entries = keys.flatMap((key): [string, unknown][] => {
    try {
      // The library's search never ends in a map that claims over 2^30 keys.
      const isSound = toReference(buffer).isMap() && toReference(buffer).length() <= MAX_OPTION_BYTES;
      // A reference to a 64-bit map works only once. The library's types admit only numbers as keys.
      if (isSound) return [[key, plainValue(toReference(buffer).get(key as never))]];
    } catch (error) {
      // The library throws a string for a key that is missing, and the platform an Error for a bad offset.
      if (typeof error === 'string' && error.startsWith('Key [')) return [];
    }
    throw invalid('Its options are damaged.');
  });
  return Object.fromEntries(entries);
}
