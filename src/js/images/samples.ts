// Which values mean black and white in a file whose samples are not bytes.
import { ConvletError } from '../errors.js';
import type { Pixels } from '../types.js';

/** Half a step of a byte: arithmetic leaves floats this far outside 0 to 1. */
const SLACK = 0.5 / 255;

export const unknownRange = (what: string): ConvletError =>
  new ConvletError(
    'INVALID_DATA',
    `The image holds ${what}, and does not say which values are black and white. Save it with 8 bits a sample.`,
  );

/** Takes numbers from 0 to 1, or whole numbers from 0 to 255. */
export function samplesToBytes(samples: ArrayLike<number> & Iterable<number>): Uint8ClampedArray {
  let [low, high, areWhole] = [Infinity, -Infinity, true];
  for (const sample of samples) {
    low = Math.min(low, sample);
    high = Math.max(high, sample);
    areWhole &&= Number.isInteger(sample);
  }
  const white = high <= 1 + SLACK ? 1 : 255;
  if (!(low >= -SLACK && high <= 255 && (white === 1 || areWhole))) {
    throw unknownRange(
      Number.isNaN(low) ? 'values that are NaN' : `values from ${+low.toPrecision(4)} to ${+high.toPrecision(4)}`,
    );
  }
  return new Uint8ClampedArray(samples.length).map((_, at) => (samples[at] * 255) / white);
}

/** Whether the high bytes of a 16-bit file show a value that needs more than 12 bits. */
export const fills16Bits = ({ data }: Pixels): boolean => data.some((byte, at) => byte >= 16 && at % 4 !== 3);

/** Instruments store 8, 10 or 12 bits in 16, and such a picture would be read as black. */
export const underfilled16Bits = (): ConvletError => unknownRange('16-bit samples that are all below 4096');
