// Holds turns of watched and unwatched training against the live view's targets.

export const TURNS = { rounds: 8, turnMs: 1000 };

/** A turn is `{ alone, watched, fps, reaction, presentation }`; the first two are images a second. */
export function targetRows(turns) {
  const mean = (key) => turns.reduce((sum, turn) => sum + turn[key], 0) / turns.length;
  const cost = 100 * (1 - mean('watched') / mean('alone'));
  const target = (text, isMet) => `${text}: ${isMet ? 'met' : 'MISSED'}`;
  return [
    { Measure: 'Frames/s', Mean: mean('fps'), Target: target('55 or more', mean('fps') >= 55) },
    { Measure: 'Reaction delay, ms', Mean: mean('reaction'), Target: target('under 50', mean('reaction') < 50) },
    { Measure: 'Presentation delay, ms', Mean: mean('presentation'), Target: '' },
    { Measure: 'Images/s, unwatched', Mean: mean('alone'), Target: '' },
    { Measure: 'Images/s, watched', Mean: mean('watched'), Target: '' },
    { Measure: 'Cost to training, %', Mean: cost, Target: target('under 10', cost < 10) },
  ];
}
