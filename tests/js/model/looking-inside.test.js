// Summaries, weights, activations, predictions, profiles and the debug log.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sequential } from '../../support/disposal.js';
import { floats, stateful } from '../../support/models.js';
import { assertClose } from '../../support/numbers.js';
import { importPackage } from '../../support/package.js';

const { presets } = await importPackage();
const lenet = { input: [28, 28, 1], seed: 1, layers: presets.lenet(10) };
const LENET_FLOPS = [2 * 28 * 28 * 25 * 16, 0, 2 * 14 * 14 * 25 * 16 * 32, 0, 0, 2 * 1568 * 10];

test('the summary has shapes, parameters, FLOPs and memory before any training', async () => {
  const model = await sequential(lenet);
  await model.setTrainable(false, ['conv2d_0']);
  const summary = await model.summary();
  const column = (key) => summary.layers.map((layer) => layer[key]);
  assert.deepEqual(column('outputShape'), [[28, 28, 16], [14, 14, 16], [14, 14, 32], [7, 7, 32], [1568], [10]]);
  assert.deepEqual(column('parameters'), [416, 0, 12832, 0, 0, 15690]);
  assert.deepEqual(column('flops'), LENET_FLOPS);
  assert.deepEqual([summary.parameters, summary.trainableParameters, summary.weightBytes], [28938, 28522, 4 * 28938]);
  // The first pool's input and output are the largest pair that lives at once.
  assert.equal(summary.inferenceBytes, 4 * 16 * (28 * 28 + 14 * 14));
  assert.ok(summary.trainingBytes > 32 * summary.inferenceBytes);
  assert.deepEqual(
    [model.inputs, model.outputs],
    [[{ name: 'input', shape: [null, 28, 28, 1] }], [{ name: 'output', shape: [null, 10] }]],
  );
});

test('weights start Glorot-uniform with zero biases, from a seed that can be read back', async () => {
  const model = await sequential({ ...lenet, seed: undefined });
  const weights = await model.getWeights();
  const { data, shape } = weights['conv2d_2/kernel'];
  assert.deepEqual(shape, [5, 5, 16, 32]);
  const limit = Math.sqrt(6 / (25 * 16 + 25 * 32));
  assertClose([Math.min(...data), Math.max(...data)], [-limit, limit], 0.01);
  assertClose([data.reduce((sum, weight) => sum + weight ** 2, 0) / data.length], [limit ** 2 / 3], 0.06);
  assert.ok(weights['conv2d_2/bias'].data.every((bias) => bias === 0));
  assert.deepEqual(await (await sequential({ ...lenet, seed: model.seed })).getWeights(), weights);
  assert.notDeepEqual(await (await sequential({ ...lenet, seed: (model.seed ^ 1) >>> 0 })).getWeights(), weights);
});

test("any layer's activations can be read, channels last", async () => {
  const layers = [
    { type: 'conv2d', name: 'c', filters: 2, kernelSize: 1, activation: 'relu' },
    { type: 'maxPool2d', name: 'p', poolSize: [1, 2] },
    { type: 'flatten', name: 'f' },
  ];
  const model = await sequential({ input: [2, 2, 1], layers });
  await model.setWeights({ 'c/kernel': floats([1, -1], [1, 1, 1, 2]) });
  assert.deepEqual(await model.activations(floats([1, -2, 3, 4], [2, 2, 1])), {
    c: floats([1, 0, 0, 2, 3, 0, 4, 0], [1, 2, 2, 2]),
    p: floats([1, 2, 4, 0], [1, 2, 1, 2]),
    f: floats([1, 2, 4, 0], [1, 4]),
  });
});

test('classify gives probabilities, best first, whether or not the model ends in a softmax', async () => {
  for (const activation of ['linear', 'softmax']) {
    const model = await sequential({
      input: [3],
      labels: ['a', 'b', 'c'],
      layers: [{ type: 'activation', activation }],
    });
    const predictions = await model.classify(floats([1, 5, 2].map(Math.log)));
    assert.deepEqual(
      predictions.map(({ label }) => label),
      ['b', 'c', 'a'],
    );
    assertClose(
      predictions.map(({ probability }) => probability),
      [5 / 8, 2 / 8, 1 / 8],
      1e-6,
    );
  }
  const binary = await sequential({
    input: [1],
    labels: ['no', 'yes'],
    layers: [{ type: 'activation', activation: 'sigmoid' }],
  });
  const [{ label, probability }] = await binary.classify(floats([Math.log(3)]));
  assert.equal(label, 'yes');
  assertClose([probability], [0.75], 1e-6);
});

test('a model with a free height and width runs at any size', async () => {
  const layers = [{ type: 'conv2d', filters: 2, kernelSize: 3, strides: 2, padding: 'same' }];
  const model = await sequential({ input: [null, null, 1], layers });
  for (const [size, half] of [
    [4, 2],
    [7, 4],
  ]) {
    assert.deepEqual((await model.run({ input: floats(new Array(2 * size).fill(1), [1, size, 2, 1]) })).output.shape, [
      1,
      half,
      1,
      2,
    ]);
  }
});

test('the profile has the time and FLOPs of each layer, forward and backward', async () => {
  const profile = await (await sequential(lenet)).profile({ batchSize: 4 });
  const layers = profile.layers.slice(0, 6);
  assert.deepEqual(
    layers.map(({ forward }) => forward.flops),
    LENET_FLOPS.map((flops) => 4 * flops),
  );
  // The first layer needs no gradient of its input.
  assert.deepEqual(
    layers.map(({ backward }) => backward.flops),
    LENET_FLOPS.map((flops, i) => (i === 0 ? 4 : 8) * flops),
  );
  assert.ok([0, 2, 5].every((i) => ['forward', 'backward', 'update'].every((phase) => layers[i][phase].ms > 0)));
  assert.equal(layers[5].forward.bytes, 4 * 4 * 10);
});

test('the debug option logs what runs, and names the first layer that gives a NaN', async (context) => {
  const info = context.mock.method(console, 'info', () => undefined);
  const model = await sequential(stateful(), { debug: true });
  await model.setWeights({ 'batchNorm_1/movingVariance': floats([1, 1, -1, 1, 1]) });
  await model.activations(floats(new Array(189).fill(1), [9, 7, 3]));
  const log = info.mock.calls.map((call) => call.arguments[1]).join('\n');
  assert.match(log, /conv \[1, 9, 7, 5\] in the forward pass of "conv2d_0"/);
  assert.match(log, /first NaN is in the forward pass of "batchNorm_1/);
});
