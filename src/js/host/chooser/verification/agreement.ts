// Decides whether two devices agree, from up to three rounds of one job with slightly different weights and inputs.
//
// A rounding that falls the other way at a ReLU's kink, or between two maxima, makes a large difference on a device that
// is right. But it strikes elsewhere in the next round, so only each value's smallest difference counts. And what the
// judge's own results move by from round to round shows how much the model magnifies rounding, and is allowed for.

/** Numbers that a job gave. */
export interface Evidence {
  /** For messages, as in `the gradient of "dense/kernel"`. */
  subject: string;
  values: Float32Array | Float64Array;
  /** A share of each value, or of the mean size of them all if that is more. */
  tolerance: number;
  /** A difference that is always allowed. */
  floor: number;
}

export interface Agreement {
  /** The mean relative difference, of the subject for which that is largest. */
  error: number;
  /** In words. Null if rounding explains all of it. */
  difference: string | null;
}

const SPREAD_FACTOR = 2;

const finiteSize = (value: number): number => (Number.isFinite(value) ? Math.abs(value) : 0);

export function meanSize(values: Evidence['values']): number {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += finiteSize(values[i]);
  return sum / (values.length || 1);
}

function distance(a: Evidence['values'], b: Evidence['values'], i: number): number {
  if (a.length !== b.length) return Infinity;
  return a[i] === b[i] || Object.is(a[i], b[i]) ? 0 : Math.abs(a[i] - b[i]) || Infinity;
}

/** Each list has one subject's evidence by round. `actual` may lack the last round. */
function compareSubject(expected: Evidence[], actual: Evidence[]): { mean: number; worst: number; differs: boolean } {
  const [{ values, tolerance, floor }] = expected;
  const [count, size] = [values.length || 1, meanSize(values)];
  let [gapSum, spreadSum, widestSpread, widestExcess, worst] = [0, 0, 0, 0, 0];
  for (let i = 0; i < count; i++) {
    let [gap, spread] = [Infinity, 0];
    for (let round = 0; round < expected.length; round++) {
      spread = Math.max(spread, distance(values, expected[round].values, i));
      if (round < actual.length) gap = Math.min(gap, distance(expected[round].values, actual[round].values, i));
    }
    // The value is on the brink of overflowing, or of being left out.
    if (spread === Infinity) continue;
    const scale = Math.max(finiteSize(values[i]), size, floor);
    gapSum += gap;
    spreadSum += spread;
    widestSpread = Math.max(widestSpread, spread);
    widestExcess = Math.max(widestExcess, gap - tolerance * scale - floor);
    if (gap > 0) worst = Math.max(worst, gap / scale);
  }
  const allowed = tolerance * size + floor;
  // The first test finds a few values that are far out, and the second many that are a little out.
  const differs = widestExcess > SPREAD_FACTOR * widestSpread || gapSum > count * allowed + SPREAD_FACTOR * spreadSum;
  return { mean: gapSum && (tolerance * gapSum) / count / allowed, worst, differs };
}

/** Each list has all of a job's evidence by round. */
export function compareRounds(expected: Evidence[][], actual: Evidence[][]): Agreement {
  const subjects = expected[0].map(({ subject }, index) => {
    const ofSubject = (round: Evidence[]): Evidence => round[index];
    return { subject, ...compareSubject(expected.map(ofSubject), actual.map(ofSubject)) };
  });
  const error = subjects.reduce((most, { mean }) => Math.max(most, mean), 0);
  const [wrong] = subjects.filter(({ differs }) => differs).sort((a, b) => b.worst - a.worst);
  if (!wrong) return { error, difference: null };
  const how =
    wrong.worst < Infinity
      ? `is off by up to ${+(100 * wrong.worst).toPrecision(2)}%`
      : 'has other NaNs or infinities, or another size';
  return { error, difference: `${wrong.subject} ${how}` };
}
