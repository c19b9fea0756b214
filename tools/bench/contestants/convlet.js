// Convlet, through its public `fit`, from bytes: upload and batch assembly are timed.
import { sequential } from '/dist/index.js';

export async function start({ input, layers, batchSize, learningRate }, { backend, threads }) {
  const model = await sequential({ input, layers, seed: 1 }, { backend, threads });
  return ({ pixels, shape, labels }) =>
    async () => {
      const data = { inputs: { data: pixels, shape }, targets: labels };
      const history = await model.fit(data, { batchSize, optimizer: { type: 'adam', learningRate } });
      if (model.placement[backend] < 0.99) throw new Error(`Only part of the step ran on ${backend}.`);
      if (threads && model.threads !== threads) throw new Error(`Got ${model.threads} threads, not ${threads}.`);
      return history.epochs[0].loss;
    };
}
