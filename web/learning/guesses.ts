// The network's prediction for each validation sample, computed again at every checkpoint.
import { project } from '../project/current.js';
import { architectureOf, shapeOf } from '../project/project.js';
import { inPieces, listSamples, readSamples, splitSamples, type SampleRef } from '../samples/reading.js';
import { showError } from '../state/notices.js';
import { Store } from '../state/store.js';
import { network } from './network.js';
import { bestOf, scoresOf, softmax } from './scores.js';

export interface Guess {
  sample: SampleRef;
  guess: number;
  probability: number;
}

export const guesses = new Store({ all: [] as Guess[] });

let isRunning = false;
let isStale = false;

async function guessAll(): Promise<void> {
  const [state, { model }] = [project.value, network.value];
  if (!model || state.checkpoint?.architecture !== architectureOf(state)) return;
  const shape = shapeOf(state);
  const all: Guess[] = [];
  for (const piece of inPieces(splitSamples(listSamples(state)).validation, shape)) {
    const rows = await scoresOf(model, await readSamples(piece, shape), shape);
    if (model !== network.value.model) return;
    rows.forEach((row, at) =>
      all.push({ sample: piece[at], guess: bestOf(row), probability: Math.max(...softmax(row)) }),
    );
  }
  guesses.set({ all });
}

async function refresh(): Promise<void> {
  isStale = true;
  if (isRunning) return;
  isRunning = true;
  while (isStale) {
    isStale = false;
    await guessAll().catch(showError);
  }
  isRunning = false;
}

project.subscribe(({ checkpoint, batches }) => {
  if (checkpoint !== project.value.checkpoint || batches !== project.value.batches) void refresh();
});
network.subscribe(({ model }) => {
  if (model === network.value.model) return;
  guesses.set({ all: [] });
  void refresh();
});
