// Compares turns of watched and unwatched training with the live view's targets.

export const TURNS = { rounds: 8, turnMs: 1000 };

/** The page's own `maxFps`, from web/learning/live.ts. */
export const PAGE_FPS = 10;

/**
 * A turn is `{ alone, watched, atPageFps, fps, reaction, presentation }`. The first three are images a second, and only a
 * local viewer has the third.
 */
export function targetRows(turns) {
  const mean = (key) => turns.reduce((sum, turn) => sum + turn[key], 0) / turns.length;
  const cost = (key) => 100 * (1 - mean(key) / mean('alone'));
  const target = (text, isMet) => `${text}: ${isMet ? 'met' : 'MISSED'}`;
  const rows = [
    { Measure: 'Frames/s', Mean: mean('fps'), Target: target('55 or more', mean('fps') >= 55) },
    { Measure: 'Reaction delay, ms', Mean: mean('reaction'), Target: target('under 50', mean('reaction') < 50) },
    { Measure: 'Presentation delay, ms', Mean: mean('presentation'), Target: '' },
    { Measure: 'Images/s, unwatched', Mean: mean('alone'), Target: '' },
    { Measure: 'Images/s, watched', Mean: mean('watched'), Target: '' },
    { Measure: 'Cost to training, %', Mean: cost('watched'), Target: '' },
  ];
  if (!('atPageFps' in turns[0])) return rows;
  const Target = target('under 10', cost('atPageFps') < 10);
  return [...rows, { Measure: `Cost at the page's maxFps of ${PAGE_FPS}, %`, Mean: cost('atPageFps'), Target }];
}
