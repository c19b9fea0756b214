// Imported models train: layers models as in Keras, and graph models by themselves or as backbones.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { folderOf, plainPng } from '../data/files.js';
import { keepEngine } from '../formats/keep-engine.js';
import { kept, load } from '../support/disposal.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { kerasRecordings } from './cases.js';
import { writeGraph } from './graph-file.js';
import { filesOf, graphFiles, layer, sequentialOf, tensorOf, writtenFiles } from './models.js';
import { publishedPath } from './published.js';

const { trainClassifier } = await importPackage('tasks');
await keepEngine(load);

const tensor = (shape, ...values) => ({ data: Float32Array.from(values), shape });
const descent = (learningRate) => ({
  epochs: 1,
  loss: 'mse',
  scaleTargets: false,
  optimizer: { type: 'sgd', learningRate, momentum: 0 },
});

test('a layer that is applied twice has one weight, which gets the gradients of both', async () => {
  const start = layer('InputLayer', { name: 'x', batch_input_shape: [null, 1] });
  const twice = {
    ...layer('Dense', { name: 'd', units: 1, use_bias: false }),
    inbound_nodes: [[['x', 0, 0]], [['d', 0, 0]]],
  };
  const topology = layer('Model', {
    layers: [start, twice],
    input_layers: [['x', 0, 0]],
    output_layers: [['d', 1, 0]],
  });
  const model = await load(writtenFiles(topology, [{ name: 'd/kernel', shape: [1, 1] }], { a: Float32Array.of(2) }));
  // The loss is (w * w * x - y)^2, whose slope is 2 * (4 - 3.5) * 2 * w.
  await model.fit({ inputs: tensor([1, 1], 1), targets: tensor([1, 1], 3.5) }, descent(0.125));
  assert.deepEqual(await model.getWeights(), { 'd/kernel': tensor([1, 1], 2 - 0.125 * 4) });
});

test('SpatialDropout2D drops whole channels', async () => {
  const topology = sequentialOf(
    layer('SpatialDropout2D', { name: 'drop', rate: 0.5, batch_input_shape: [null, 3, 3, 32] }),
    layer('Flatten', {}),
    layer('Dense', { name: 'd', units: 1, use_bias: false }),
  );
  const model = await load(
    writtenFiles(topology, [{ name: 'd/kernel', shape: [288, 1] }], { a: new Float32Array(288) }),
    { seed: 1 },
  );
  // From zero, a weight moves by twice the rate, the target and its input, which is 0 or 1 / (1 - 0.5).
  await model.fit({ inputs: tensor([1, 3, 3, 32], ...Array(288).fill(1)), targets: tensor([1, 1], 0.5) }, descent(0.5));
  const { data } = (await model.getWeights())['d/kernel'];
  assert.deepEqual(
    data,
    data.map((_, at) => data[at % 32]),
  );
  assert.deepEqual([...new Set(data)].sort(), [0, 1]);
});

test('recurrent layers train, and a frozen Bidirectional keeps both halves', async () => {
  const recording = kerasRecordings['recurrent, from .h5'];
  const file = JSON.parse(recording.model);
  file.modelTopology.model_config.config.layers.find(({ name }) => name === 'bidirectional').config.trainable = false;
  const model = await load(filesOf({ ...recording, model: JSON.stringify(file) }));
  const [inputs, { data, shape }] = [recording.inputs[0], recording.outputs[0]].map(tensorOf);
  const before = await model.getWeights();
  await model.fit({ inputs, targets: { shape, data: data.map((value) => value + 0.5) } }, descent(0.1));
  const changed = Object.entries(await model.getWeights()).filter(
    ([key, weight]) => String(weight.data) !== String(before[key].data),
  );
  const expected = ['lstm', 'lstm_1'].flatMap((name) =>
    ['bias', 'kernel', 'recurrentKernel'].map((role) => `${name}/${role}`),
  );
  assert.deepEqual(changed.map(([key]) => key).sort(), expected);
});

test("a graph model's weights have their nodes' names and the file's layout, and follow the gradient", async () => {
  const graph = writeGraph((g) => {
    const window = { strides: [1, 1, 1, 1], padding: 'SAME', fused_ops: ['BiasAdd', 'Relu'] };
    const image = g.op(
      '_FusedConv2D',
      [g.input([1, 1, 1, 2]), g.floats([[[[1], [2]]]]), g.floats([1])],
      window,
      'conv',
    );
    return [g.op('MatMul', [g.op('Mean', [image, [1, 2]]), g.floats([[0.5]])], {}, 'dense')];
  });
  const model = await load(graphFiles(graph));
  // The features are 1 * 1 + 2 * 2 + 1 = 6, and the output is 3, so the loss's slope there is 2 * (3 - 2.5).
  await model.fit({ inputs: tensor([1, 1, 1, 2], 1, 2), targets: tensor([1, 1], 2.5) }, descent(0.1));
  const weights = await model.getWeights();
  assert.deepEqual(
    Object.entries(weights).map(([key, { shape }]) => [key, shape]),
    [
      ['conv/kernel', [1, 1, 2, 1]],
      ['conv/bias', [1]],
      ['dense/kernel', [1, 1]],
    ],
  );
  assertClose(
    Object.values(weights).flatMap(({ data }) => [...data]),
    [0.95, 1.9, 0.95, -0.1],
    1e-6,
  );
});

/** Photos of two classes of colour. */
async function tintedPhotos(shades) {
  const entries = shades.flatMap((shade) => [
    [`red/${shade}.png`, [200, shade, 40]],
    [`blue/${shade}.png`, [40, shade, 200]],
  ]);
  return folderOf(
    Object.fromEntries(await Promise.all(entries.map(async ([path, colour]) => [path, await plainPng(colour)]))),
  );
}

// The head reads general features: not MoveNet's last 1,280, which serve its keypoints, nor the 100 units of Teachable Machine's own head.
for (const [name, features, options] of [
  ['movenet-lightning', 960, {}],
  ['facemesh', 128, { fineTune: true }],
  ['Teachable Machine', 1280, { backbone: fixturePath('models/teachable_image') }],
]) {
  test(
    `${name} serves as the backbone of a classifier`,
    { skip: options.backbone && skipWithoutFixtures() },
    async () => {
      const settings = {
        backbone: publishedPath(name),
        seed: 1,
        threads: 1,
        epochs: 6,
        validationSplit: 0,
        ...options,
      };
      const classifier = await kept(trainClassifier(await tintedPhotos([20, 60]), settings));
      assert.equal((await classifier.evaluate(await tintedPhotos([30, 40, 50]))).accuracy, 1);
      assert.deepEqual(Object.values(await classifier.model.getWeights()).at(-2).shape, [features, 2]);
    },
  );
}
