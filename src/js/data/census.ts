// Counts what tells pixels, masks, classes and other numbers apart in an array.
import type { Numbers } from './array.js';
import { inRanges, type Pace } from './pace.js';

export interface Census {
  min: number;
  max: number;
  /** How often each whole number from 0 to 255 occurs. */
  bytes: Float64Array;
  /** The other values: their count, and the position of the first. */
  outliers: number;
  firstOutlier: number;
  hasFractions: boolean;
}

/** A NaN counts as a fraction, and makes `max` NaN. */
export async function takeCensus(values: Numbers, pace: Pace): Promise<Census> {
  const bytes = new Float64Array(256);
  let [min, max, outliers, firstOutlier, hasFractions] = [Infinity, -Infinity, 0, -1, false];
  await inRanges(pace, values.length, 1, (first, end) => {
    for (let at = first; at < end; at++) {
      const value = values[at];
      if ((value & 255) === value) {
        bytes[value & 255]++;
        continue;
      }
      if (outliers++ === 0) firstOutlier = at;
      min = Math.min(min, value);
      max = Math.max(max, value);
      hasFractions ||= !Number.isInteger(value);
    }
  });
  if (outliers < values.length) {
    min = Math.min(min, bytes.findIndex(Boolean));
    max = Math.max(max, bytes.findLastIndex(Boolean));
  }
  return { min, max, bytes, outliers, firstOutlier, hasFractions };
}
