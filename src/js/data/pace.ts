// Keeps long reading from freezing the caller's thread.
import { yieldToEventLoop } from '../engine/pauses.js';

const SLICE_MS = 15;

/** To be awaited between small pieces of work. It lets other tasks run when they are due, and throws on an abort. */
export type Pace = () => Promise<void>;

export function createPace(signal?: AbortSignal): Pace {
  let sliceStart = performance.now();
  return async () => {
    if (performance.now() - sliceStart > SLICE_MS) {
      await yieldToEventLoop();
      sliceStart = performance.now();
    }
    signal?.throwIfAborted();
  };
}

/** Calls `work` on consecutive ranges of `count` items, each of `itemSize` values. */
export async function inRanges(
  pace: Pace,
  count: number,
  itemSize: number,
  work: (first: number, end: number) => void,
): Promise<void> {
  const step = Math.ceil(2 ** 18 / Math.max(itemSize, 1));
  for (let first = 0; first < count; first += step) {
    work(first, Math.min(first + step, count));
    await pace();
  }
}
