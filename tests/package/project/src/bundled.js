// For bundlers: the program, with every entry of the package imported and one of its lazy parts used.
import * as convlet from 'convlet';
import { readData } from 'convlet/data';
import { watchTraining } from 'convlet/live';
import { loadClassifier } from 'convlet/tasks';
import { report, train } from './program.js';

async function useEverything() {
  const model = await convlet.sequential({ input: [4], layers: [{ type: 'dense', units: 2 }] }, { backend: 'wasm' });
  const result = await train(convlet);
  const { backend } = await model.profile();
  // All entries must share one copy of the package's classes.
  const refusals = await Promise.allSettled([readData(7), loadClassifier(7), (async () => watchTraining(7))()]);
  return {
    ...result,
    profiled: backend,
    refused: refusals.map(({ reason }) => reason instanceof convlet.ConvletError),
  };
}

export const start = () => report(useEverything());
