// The sweep of both knobs over three round trips.
import { setTimeout as sleep } from 'node:timers/promises';
import { runCell } from './cell.js';

export const MAX_FPS = [15, 30, 60, 120];
export const MAX_BUFFERED_FRAMES = [0, 1, 2, 4, 8, 20];
export const ROUND_TRIPS_MS = [0, 20, 100];

const picture = { width: 32, height: 32, data: new Uint8Array(4 * 32 * 32) };
const rounded = ({ mean }) => Math.round(10 * mean) / 10;

/** Cells mostly wait, so those of one round trip run together, each at its own phase. */
export async function sweep(timedMs) {
  const rows = [];
  const settings = MAX_FPS.flatMap((maxFps) =>
    MAX_BUFFERED_FRAMES.map((maxBufferedFrames) => ({ maxFps, maxBufferedFrames })),
  );
  for (const roundTripMs of ROUND_TRIPS_MS) {
    const cells = settings.map(async (pacing, index) => {
      await sleep(3 * index);
      const measures = await runCell({ pacing, roundTripMs, picture, warmMs: 700, timedMs });
      return {
        ...pacing,
        roundTripMs,
        fps: rounded(measures.fps),
        presentationDelayMs: rounded(measures.presentationDelayMs),
        reactionDelayMs: rounded(measures.reactionDelayMs),
      };
    });
    rows.push(...(await Promise.all(cells)));
  }
  return rows;
}
