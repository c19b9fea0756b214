// Numerical edge cases whose answers are plain arithmetic. They run in pages too, on each back end.
import { colouredNoise, floats, stateful } from '../support/models.js';
import { assertClose, elementCount } from '../support/numbers.js';

const ones = (shape) => ({ data: new Float32Array(elementCount(shape)).fill(1), shape });
const sgd = (learningRate) => ({ optimizer: { type: 'sgd', learningRate }, shuffle: false });

async function convolveOnes(make, input, layer) {
  const model = await make({ input, layers: [{ type: 'conv2d', name: 'c', filters: 1, padding: 'same', ...layer }] });
  await model.setWeights({ 'c/kernel': ones((await model.getWeights())['c/kernel'].shape) });
  return (await model.run({ input: ones([1, ...input]) })).output.data;
}

/** Each takes `make(description)`, which gives a model on the back end under test. */
export const numberCases = {
  async 'float32 is kept: 3.3 squared, and copies of 2049 and 70000'(make) {
    const square = await make({ input: [1], layers: [{ type: 'multiply', inputs: ['input', 'input'] }] });
    assertClose((await square.run({ input: floats([3.3], [1, 1]) })).output.data, [10.89], 1e-5 / 10.89);
    const copy = await make({ input: [2], layers: [{ type: 'activation', activation: 'relu' }] });
    assertClose((await copy.run({ input: floats([2049, 70000], [1, 2]) })).output.data, [2049, 70000], 0);
  },

  async '100 Adam steps with zero gradient leave the weights unchanged'(make) {
    const model = await make({ input: [3], seed: 1, layers: [{ type: 'dense', name: 'd', units: 2, useBias: false }] });
    const before = (await model.getWeights())['d/kernel'].data;
    await model.fit(
      { inputs: floats(new Array(300).fill(0), [100, 3]), targets: new Uint8Array(100) },
      { batchSize: 1 },
    );
    assertClose([model.trained.steps], [100], 0);
    assertClose((await model.getWeights())['d/kernel'].data, before, 0);
  },

  async 'logits of 1000, 0 and -1000 give the loss 2000 and the gradient 1, 0, -1'(make) {
    const model = await make({ input: [1], layers: [{ type: 'dense', name: 'd', units: 3, activation: 'softmax' }] });
    await model.setWeights({ 'd/kernel': floats([1000, 0, -1000], [1, 3]) });
    const { epochs } = await model.fit({ inputs: ones([1, 1]), targets: [2] }, sgd(1));
    assertClose([epochs[0].loss], [2000], 0);
    assertClose((await model.getWeights())['d/bias'].data, [-1, 0, 1], 1e-6);
  },

  async 'a binary logit of exactly 0 has the gradient one half'(make) {
    const model = await make({ input: [1], layers: [{ type: 'dense', name: 'd', units: 1 }] });
    await model.fit({ inputs: floats([0], [1, 1]), targets: [1] }, sgd(1));
    assertClose((await model.getWeights())['d/bias'].data, [0.5], 1e-6);
  },

  async "uneven 'same' padding goes to the bottom and right"(make) {
    assertClose(await convolveOnes(make, [4, 4, 1], { kernelSize: 3, strides: 2 }), [9, 6, 6, 4], 0);
  },

  async 'a stride may be larger than the input'(make) {
    assertClose(await convolveOnes(make, [3, 3, 3], { kernelSize: [2, 1], strides: [5, 2] }), [6, 6], 0);
  },

  async 'batch norm trains on the batch, and infers from its running statistics'(make) {
    const model = await make({ input: [1], layers: [{ type: 'batchNorm', name: 'n' }] });
    // The mean absolute error against -1 and 1 is 0 only if the batch becomes just those.
    const { epochs } = await model.fit({ inputs: floats([1, 3], [2, 1]), targets: [-1, 1] }, { ...sgd(0), loss: 'l1' });
    assertClose([1 + epochs[0].loss], [1], 1e-4);
    const expected = (5 - 0.2) / Math.sqrt(0.9 + 0.1 * 2 + 1e-5);
    for (const batch of [[5], [5, -100, 7]]) {
      assertClose(
        (await model.run({ input: floats(batch, [batch.length, 1]) })).output.data.slice(0, 1),
        [expected],
        1e-6,
      );
    }
  },

  async 'frozen statistics never move'(make) {
    const model = await make(stateful());
    await model.setTrainable(false, ['batchNorm_1']);
    await model.fit(colouredNoise(12), { trainingMode: true });
    const weights = await model.getWeights();
    assertClose(weights['batchNorm_1/movingMean'].data, [0, 0, 0, 0, 0], 0);
    assertClose(weights['batchNorm_1/movingVariance'].data, [1, 1, 1, 1, 1], 0);
  },

  async 'dropout zeroes its share, scales the rest, passes gradients the same way, and rests at inference'(make) {
    const units = 4000;
    const layers = [
      { type: 'dense', name: 'd', units, useBias: false },
      { type: 'dropout', rate: 0.25 },
    ];
    const model = await make({ input: [1], seed: 3, layers });
    await model.setWeights({ 'd/kernel': ones([1, units]) });
    assertClose((await model.run({ input: ones([1, 1]) })).output.data, ones([units]).data, 0);
    const { epochs } = await model.fit(
      { inputs: ones([1, 1]), targets: new Float32Array(units) },
      { ...sgd(units / 2), loss: 'l1' },
    );
    const kernel = (await model.getWeights())['d/kernel'].data;
    assertClose(
      kernel,
      kernel.map((weight) => (weight === 1 ? 1 : 1 - 0.5 / 0.75)),
      1e-6,
    );
    const keptShare = kernel.filter((weight) => weight !== 1).length / units;
    // Four standard deviations of the binomial.
    assertClose([keptShare], [0.75], (4 * Math.sqrt((0.25 * 0.75) / units)) / 0.75);
    assertClose([epochs[0].loss], [keptShare / 0.75], 1e-5);
  },

  async 'a run that diverges stops, says why, and keeps finite weights that still work'(make) {
    const model = await make({
      input: [2],
      seed: 1,
      layers: [
        { type: 'dense', units: 4 },
        { type: 'dense', units: 1 },
      ],
    });
    const data = { inputs: floats([1, 2, 3, 4, 5, 6, 7, 8], [4, 2]), targets: [1, 2, 3, 4] };
    const weights = await model.getWeights();
    for (const options of [{ batchSize: 1 }, { batchSize: 4 }, { batchSize: 4, validationData: data }]) {
      await model.setWeights(weights);
      const error = await model
        .fit(data, { ...sgd(1e3), loss: 'mse', epochs: 50, ...options })
        .catch((thrown) => thrown);
      if (error.code !== 'DIVERGED' || !/learning rate of 1000/.test(error.message))
        throw new Error(`Not a divergence: ${error}`);
      if (!Number.isFinite((await model.evaluate(data)).loss))
        throw new Error('The weights that were kept give no finite loss');
    }
  },
};
