// Finds a stream that is sorted by its targets. Shuffling within chunks cannot mix it, and the model would
// forget each class as the next comes.
import { ConvletError } from '../errors.js';
import { classifies, isCategorical } from '../model/task.js';
import type { Samples } from './samples.js';

/** Tags and values beyond these are not looked at. */
const MOST_COLUMNS = 64;
/** The distance between two chunks is 0 if they have equal shares of each group, and 1 if they have none in common. */
const LEAST_DISTANCE = 0.25;

type Counts = Map<number, number>;

/** Tells a sample's group from its row of targets. */
type Grouping = (row: ArrayLike<number>) => number;

function groupingsOf({ targets, count, format: { size, loss, areIndices } }: Samples): Grouping[] {
  if (areIndices) return size === 1 ? [(row) => Math.round(row[0])] : [];
  if (isCategorical(loss)) {
    return size === loss.classes ? [(row) => Array.from(row).findIndex((share) => share > 0.5)] : [];
  }
  return Array.from({ length: Math.min(size, MOST_COLUMNS) }, (_, column): Grouping => {
    const sorted = Float32Array.from({ length: count }, (_, sample) => targets[sample * size + column]).sort();
    const quartiles = [1, 2, 3].map((quarter) => sorted[Math.floor((quarter * count) / 4)]);
    return (row) => quartiles.reduce((group, quartile) => group + Math.sign(row[column] - quartile), 0);
  });
}

function countGroups({ targets, count, format: { size } }: Samples, groupOf: Grouping): Counts {
  const counts: Counts = new Map();
  for (let sample = 0; sample < count; sample++) {
    const group = groupOf(targets.subarray(sample * size, (sample + 1) * size));
    counts.set(group, (counts.get(group) ?? 0) + 1);
  }
  return counts;
}

/** Whether two chunks are far apart, and a G-test finds that chance cannot explain it. */
function differ(...chunks: [Counts, Counts]): boolean {
  const totals = chunks.map((counts) => [...counts.values()].reduce((sum, count) => sum + count, 0));
  const groups = new Set(chunks.flatMap((counts) => [...counts.keys()]));
  let [distance, g] = [0, 0];
  for (const group of groups) {
    const counts = chunks.map((each) => each.get(group) ?? 0);
    const [p, q] = counts.map((count, which) => count / totals[which]);
    const pooled = (counts[0] + counts[1]) / (totals[0] + totals[1]);
    distance += (p - q) ** 2 / (p + q) / 2;
    counts.forEach((count, which) => (g += count && 2 * count * Math.log(count / totals[which] / pooled)));
  }
  return distance > LEAST_DISTANCE && g > 2 * groups.size + 60;
}

/** Gives a check for the chunks that follow `first` in an epoch. */
export function orderCheck(first: Samples): (chunk: Samples, position: number) => void {
  const groupings = first.format.image ? [] : groupingsOf(first);
  const expected = groupings.map((groupOf) => countGroups(first, groupOf));
  const { count } = first;
  return (chunk, position) => {
    if (!groupings.some((groupOf, at) => differ(expected[at], countGroups(chunk, groupOf)))) return;
    const by = classifies(chunk.format.loss) ? 'class' : 'their targets';
    throw new ConvletError(
      'INVALID_DATA',
      `The data come sorted by ${by}: samples ${position} to ${position + chunk.count - 1} have quite other targets ` +
        `than the first ${count}. Pieces are shuffled only within chunks of that size, so the model would forget ` +
        'what came first. Mix the samples at the source, or set the `shuffle` option to false if this order is meant.',
    );
  };
}
