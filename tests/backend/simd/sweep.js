// Ways to list the cases of a sweep. It runs in pages too.
import { seededRandom } from '../../support/numbers.js';

export const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);
export const combinations = (lists) =>
  Object.entries(lists).reduce(
    (rows, [key, values]) => rows.flatMap((row) => values.map((v) => ({ ...row, [key]: v }))),
    [{}],
  );
export const sweep = (rows, build) => rows.map((row) => ({ name: JSON.stringify(row), build: (g) => build(g, row) }));

export function drawn(seed, count, draw) {
  const random = seededRandom(seed);
  return range(1, count).map(() => draw((choices) => choices[Math.floor(random() * choices.length)]));
}
