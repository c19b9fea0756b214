// The benchmark's arithmetic, on lists with one figure for each turn.

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Against a peer: the median of the ratios within each round, which cancels changes of machine load between rounds. */
export const medianRatio = (numerators, denominators) =>
  median(numerators.map((value, round) => value / denominators[round]));

/** Between two builds of ours. Load only ever adds time, so the shortest turns show small differences best. */
export const shortestRatio = (numerators, denominators) => Math.min(...numerators) / Math.min(...denominators);

/** The share s for which Amdahl's law, t2 = t1 * (s + (1 - s) / 2), fits the shortest times. */
export const serialShare = (oneThread, twoThreads) => 2 * shortestRatio(twoThreads, oneThread) - 1;
