// A file that fixes its batch above 1 takes any number of samples, and never mixes them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, load } from '../support/disposal.js';
import { assertClose } from '../support/numbers.js';
import { declare, INT64, node, tensor, writeModel } from './onnx-file.js';

const sum = (input, output = 'y') => node('ReduceSum', [input, 'one'], [output]);
const ones = (name, count) => tensor(name, [count], Array(count).fill(1));

/** For batches of 4 samples with 2 x 6 values. */
const open = (nodes, outputShape = [4, 1]) =>
  load(
    writeModel({
      inputs: [declare('x', [4, 2, 6])],
      initializers: [
        tensor('baked', [2], [4, -1], INT64),
        tensor('one', [1], [1], INT64),
        ...['gamma', 'beta', 'mean', 'variance'].map((name) => ones(name, 12)),
      ],
      nodes,
      outputs: [declare('y', outputShape)],
    }),
    { backend: 'wasm' },
  );

const samples = (count) => ({ data: Float32Array.from({ length: 12 * count }, (_, i) => i), shape: [count, 2, 6] });
const sums = (count) => Array.from({ length: count }, (_, sample) => 144 * sample + 66);
const bakedReshape = node('Reshape', ['x', 'baked'], ['rows']);

for (const [name, first] of [
  ['a reshape that has the batch baked in', bakedReshape],
  ['a graph that follows the batch', node('Flatten', ['x'], ['rows'])],
]) {
  test(`${name} gives each sample its own result`, async () => {
    const model = await open([first, sum('rows')]);
    for (const count of [1, 2, 3, 4, 5, 8, 9]) {
      const { data, shape } = await model.predict(samples(count));
      assert.deepEqual([[...data], shape], [sums(count), [count, 1]]);
      const targets = { data: Float32Array.from(sums(count), (value) => value + 3), shape: [count, 1] };
      assertClose([(await model.evaluate({ inputs: samples(count), targets }, { loss: 'mse' })).loss], [9], 1e-6);
    }
  });
}

test('an output without a row for each sample is refused at another batch size', async () => {
  const model = await open([bakedReshape, node('Transpose', ['rows'], ['y'])], [12, 4]);
  await assert.rejects(model.predict(samples(2)), failure('UNSUPPORTED', /made for batches of 4.*"y".*no row/));
  assert.deepEqual((await model.run({ x: samples(4) })).y.shape, [12, 4]);
});

test('a batch norm does not train on the copies that fill up a batch', async () => {
  const norm = node('BatchNormalization', ['rows', 'gamma', 'beta', 'mean', 'variance'], ['even'], { name: 'norm' });
  const model = await open([bakedReshape, norm, sum('even')]);
  const fit = (count) =>
    model.fit(
      { inputs: samples(count), targets: { data: new Float32Array(count), shape: [count, 1] } },
      { loss: 'mse', trainingMode: true, scaleTargets: false, optimizer: { type: 'sgd', learningRate: 1e-6 } },
    );
  await assert.rejects(fit(6), failure('UNSUPPORTED', /"norm" cannot train on 6 samples.*multiples of 4/));
  // All 12 channels have the same standardised value z, so the output is 12 (z + 1), whose mean square is 2 * 144.
  assertClose((await fit(8)).stepLosses, [288], 1e-5);
});
