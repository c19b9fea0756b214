// Drops the weaker of overlapping boxes.
import type { Candidate } from './detectors/family.js';
import { forEachRow } from './pixels.js';

function intersectionOverUnion({ corners: a }: Candidate, { corners: b }: Candidate): number {
  const width = Math.min(a[2], b[2]) - Math.max(a[0], b[0]);
  const height = Math.min(a[3], b[3]) - Math.max(a[1], b[1]);
  if (width <= 0 || height <= 0) return 0;
  return (width * height) / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - width * height);
}

/** Greedy non-maximum suppression within each class, in slices, since a threshold near 0 makes it long. Best first. */
export async function suppress(
  candidates: Candidate[],
  maxOverlap: number,
  signal?: AbortSignal,
): Promise<Candidate[]> {
  const ranked = [...candidates].sort((a, b) => b.score - a.score);
  if (maxOverlap >= 1) return ranked;
  const kept: Candidate[] = [];
  const keptByClass: Candidate[][] = [];
  const consider = (rank: number) => {
    const next = ranked[rank];
    const rivals = (keptByClass[next.index] ??= []);
    if (rivals.some((other) => intersectionOverUnion(other, next) > maxOverlap)) return;
    rivals.push(next);
    kept.push(next);
  };
  await forEachRow(ranked.length, consider, signal);
  return kept;
}
