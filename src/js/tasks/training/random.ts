// The random numbers of a recipe. As in the engine they are a function of the seed and of what they are for, so a view
// of a photo is the same whenever it is drawn.

/** Gives numbers in [0, 1). */
export type Random = () => number;

/** The same as `scramble` in src/graph/random.h. */
function scramble(bits: number): number {
  bits = Math.imul(bits ^ (bits >>> 16), 0x7feb352d);
  bits = Math.imul(bits ^ (bits >>> 15), 0x846ca68b);
  return (bits ^ (bits >>> 16)) >>> 0;
}

export const hashOf = (numbers: Iterable<number>): number =>
  Array.from(numbers).reduce((key, next) => scramble(scramble(key + 0x9e3779b9) + next), 0);

export const hashOfJson = (value: unknown): number => hashOf(new TextEncoder().encode(JSON.stringify(value)));

export function randomFor(...keys: number[]): Random {
  const key = hashOf(keys);
  let index = 0;
  return () => scramble(scramble(index++) ^ key) / 2 ** 32;
}

export const between = (random: Random, least: number, most: number): number => least + random() * (most - least);

/** As likely to halve as to double. */
export const factorBetween = (random: Random, least: number, most: number): number =>
  least * (most / least) ** random();

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  const order = [...items];
  for (let last = order.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [order[last], order[other]] = [order[other], order[last]];
  }
  return order;
}
