// Judges whether a soak's figures stayed flat, from its second quarter to its last. The first quarter warms up.

/** So that each quarter has every batch size. */
export const FEWEST_ROUNDS = 28;

/**
 * A figure may end at `share` times its start, plus `slack`. Each quarter is summed up by its `quantile`. That is low
 * for times, since other work on the machine only adds to them. It is the minimum for the engine's memory, which varies
 * with the round's batch size.
 */
const FIGURES = {
  stepMs: { title: 'Processor time of a training step, ms', quantile: 0.2, share: 1.25, slack: 0 },
  shortLivedMs: {
    title: 'Processor time to create, fit, save, load, run, dispose, ms',
    quantile: 0.2,
    share: 1.25,
    slack: 0,
  },
  heapBytes: { title: "The engine's heap, bytes", quantile: 0, share: 1, slack: 1024 },
  textureBytes: { title: 'Textures, bytes', quantile: 0, share: 1, slack: 0 },
  scriptBytes: { title: 'JavaScript objects of page and worker, bytes', quantile: 0.5, share: 1, slack: 2 ** 20 },
  residentBytes: { title: "The browser's processes, resident bytes", quantile: 0.5, share: 1.05, slack: 0 },
};

/** Gives `{ figure, title, early, late, isFlat }` for each figure of the rounds. */
export function judge(rounds) {
  const quarter = Math.floor(rounds.length / 4);
  return Object.entries(FIGURES).map(([figure, { title, quantile, share, slack }]) => {
    const [early, late] = [rounds.slice(quarter, 2 * quarter), rounds.slice(-quarter)].map(
      (part) => part.map((round) => round[figure]).sort((a, b) => a - b)[Math.floor(quantile * part.length)],
    );
    return { figure, title, early, late, isFlat: late <= share * early + slack };
  });
}
