// The work of a soak: one model that trains throughout, and short-lived ones beside it.
import { load, sequential } from '/dist/index.js';
import { colouredNoise, part } from '/tests/support/models.js';

const input = [16, 16, 3];
const layers = [
  { type: 'conv2d', filters: 8, kernelSize: 3, padding: 'same', useBias: false },
  { type: 'batchNorm' },
  { type: 'activation', activation: 'relu' },
  { type: 'maxPool2d' },
  { type: 'conv2d', filters: 16, kernelSize: 3, activation: 'relu' },
  { type: 'flatten' },
  { type: 'dropout', rate: 0.25 },
  { type: 'dense', units: 3 },
];
const data = colouredNoise(128, { input });
const options = { batchSize: 16, augment: { shift: 0.1, flip: true } };

export async function start(backend) {
  const create = () => sequential({ input, layers, seed: 1 }, { backend });
  const resident = await create();

  return {
    /** Returns the number of steps. */
    async train(epochs) {
      const { stepLosses } = await resident.fit(data, { ...options, epochs });
      if (resident.backend !== backend) throw new Error(`The model left ${backend}: ${resident.choice?.reason}`);
      return stepLosses.length;
    },

    /** Batch sizes vary from round to round, as they do for a user. */
    async useShortLivedModel(round) {
      const { data: pixels, shape } = part(data, 0, 1 + (round % 7)).inputs;
      const batch = { input: { data: Float32Array.from(pixels, (pixel) => pixel / 255), shape } };
      const [visitor, copy] = [await create(), await load(await resident.save(), { backend })];
      await visitor.fit(part(data, 0, 24), options);
      const [{ output: expected }, { output }] = [await resident.run(batch), await copy.run(batch)];
      if (!output.data.every((value, i) => value === expected.data[i]))
        throw new Error('A saved copy predicts otherwise.');
      await Promise.all([visitor.dispose(), copy.dispose()]);
    },

    memory: () => resident.memory(),
  };
}
