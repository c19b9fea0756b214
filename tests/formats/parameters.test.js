// Which tensors of an imported model are its weights, and in what layout they are seen.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { declare, FLOAT, FLOAT16, INT64, node, tensor, writeModel } from './onnx-file.js';

const { load } = await importPackage();

const counting = (count) => Array.from({ length: count }, (_, i) => i);

async function loadGraph(t, input, initializers, nodes) {
  const outputs = [
    declare(
      'y',
      input.map((_, axis) => `size${axis}`),
    ),
  ];
  const model = await load(writeModel({ inputs: [declare('x', input)], initializers, nodes, outputs }), {
    backend: 'wasm',
  });
  t.after(() => model.dispose());
  return model;
}

async function weightsOf(model) {
  const entries = Object.entries(await model.getWeights());
  return Object.fromEntries(entries.map(([name, { shape, data }]) => [name, { shape, data: [...data] }]));
}

test('a filter in a Constant node and a bias in a separate Add are weights; scales are not', async (t) => {
  const model = await loadGraph(
    t,
    [1, 2, 1, 2],
    [tensor('b', [3, 1, 1], [7, 8, 9]), tensor('scales', [4], [1, 1, 2, 2])],
    [
      node('Constant', [], ['w'], { value: { tensor: tensor('', [3, 2, 1, 2], counting(12)) } }),
      node('Conv', ['x', 'w'], ['raw'], { name: 'conv' }),
      node('Add', ['b', 'raw'], ['biased']),
      node('Resize', ['biased', '', 'scales'], ['y']),
    ],
  );
  assert.deepEqual(await weightsOf(model), {
    'conv/kernel': { shape: [1, 2, 2, 3], data: [0, 4, 8, 2, 6, 10, 1, 5, 9, 3, 7, 11] },
    'conv/bias': { shape: [3, 1, 1], data: [7, 8, 9] },
  });
});

test('a dense kernel is [in, out] however the file stores it', async (t) => {
  const kernel = { shape: [2, 3], data: [0, 2, 4, 1, 3, 5] };
  for (const nodes of [
    [node('Gemm', ['x', 'w'], ['y'], { name: 'dense', transB: 1 })],
    [
      node('Transpose', ['w'], ['t']),
      node('Identity', ['t'], ['u']),
      node('MatMul', ['x', 'u'], ['y'], { name: 'dense' }),
    ],
  ]) {
    const model = await loadGraph(t, [1, 2], [tensor('w', [3, 2], counting(6))], nodes);
    assert.deepEqual(await weightsOf(model), { 'dense/kernel': kernel });
  }
});

test('weights behind a cast and a reshape can be set, and are saved in their own type', async (t) => {
  const model = await loadGraph(
    t,
    [1, 2],
    [tensor('w', [2], [0x3c00, 0xc100], FLOAT16), tensor('column', [2], [2, 1], INT64)],
    [
      node('Cast', ['w'], ['wide'], { to: FLOAT }),
      node('Reshape', ['wide', 'column'], ['matrix']),
      node('MatMul', ['x', 'matrix'], ['y'], { name: 'dense' }),
    ],
  );
  assert.deepEqual((await weightsOf(model))['dense/kernel'].data, [1, -2.5]);
  await model.setWeights({ 'dense/kernel': { data: Float32Array.of(2049, 0.5), shape: [2] } });
  const { y } = await model.run({ x: { data: Float32Array.of(1, 2), shape: [1, 2] } });
  assert.deepEqual([...y.data], [2050]);

  const again = await load(await model.save({ trainingState: false }), { backend: 'wasm' });
  t.after(() => again.dispose());
  assert.deepEqual((await weightsOf(again))['dense/kernel'].data, [2048, 0.5]);
});

test('tensors that an exporter merged for being equal are separate weights, also after saving', async (t) => {
  const model = await loadGraph(
    t,
    [1, 2],
    [tensor('ones', [2], [1, 1]), tensor('zeros', [2], [0, 0])],
    [
      node('Identity', ['zeros'], ['beta']),
      node('BatchNormalization', ['x', 'ones', 'beta', 'zeros', 'ones'], ['y'], { name: 'norm' }),
    ],
  );
  const set = (...values) => ({ data: Float32Array.from(values), shape: [2] });
  await model.setWeights({ 'norm/gamma': set(2, 3), 'norm/beta': set(4, 5) });
  const again = await load(await model.save(), { backend: 'wasm' });
  t.after(() => again.dispose());
  assert.deepEqual(await weightsOf(again), {
    'norm/gamma': { shape: [2], data: [2, 3] },
    'norm/beta': { shape: [2], data: [4, 5] },
    'norm/movingMean': { shape: [2], data: [0, 0] },
    'norm/movingVariance': { shape: [2], data: [1, 1] },
  });
});

test('a kernel that two layers share is one weight', async (t) => {
  const model = await loadGraph(
    t,
    [1, 2],
    [tensor('w', [2, 2], counting(4))],
    [
      node('MatMul', ['x', 'w'], ['hidden'], { name: 'first' }),
      node('MatMul', ['hidden', 'w'], ['y'], { name: 'second' }),
    ],
  );
  assert.deepEqual(Object.keys(await weightsOf(model)), ['first/kernel']);
});

async function tensorsOf(source, kind) {
  const model = await load(source, { backend: 'wasm' });
  const { tensors } = await model.summary().finally(() => model.dispose());
  return tensors.filter((entry) => entry.kind === kind);
}

test('the summary tells weights from constants', async () => {
  const file = readFileSync(new URL('../train/exports/constants.onnx', import.meta.url));
  const weights = await tensorsOf(file, 'weight');
  assert.deepEqual(weights[0], {
    name: 'conv.weight',
    layer: '/conv/Conv',
    kind: 'weight',
    key: '/conv/Conv/kernel',
    shape: [3, 3, 2, 4],
  });
  const constants = await tensorsOf(file, 'constant');
  for (const name of ['centre', 'factor', 'xy', 'pe', 'blocked', 'anchors', 'shift']) {
    assert.equal(constants.find((entry) => entry.name === name)?.key, null, name);
  }
});

test('with made-up names, what lies between two kernels is learnt, and what lies outside is not', async (t) => {
  const vector = (name) => tensor(name, [2], [0.3, 0.7]);
  const model = await loadGraph(
    t,
    [1, 2],
    [
      ...['t1', 't2', 't3'].map(vector),
      tensor('t4', [], [0.5]),
      ...['a', 'b'].map((name) => tensor(name, [2, 2], counting(4))),
    ],
    [
      node('Mul', ['x', 't1'], ['prepared']),
      node('MatMul', ['prepared', 'a'], ['hidden'], { name: 'first' }),
      node('Mul', ['hidden', 't2'], ['scaled'], { name: 'inner' }),
      node('Mul', ['scaled', 't4'], ['halved']),
      node('MatMul', ['halved', 'b'], ['raw'], { name: 'second' }),
      node('Mul', ['raw', 't3'], ['y']),
    ],
  );
  assert.deepEqual(Object.keys(await weightsOf(model)), ['first/kernel', 'inner/scale', 'second/kernel']);
});

test("published detectors' anchors and grids are constants", { skip: skipWithoutFixtures() }, async () => {
  for (const name of ['yolov5n', 'ultraface_rfb_320']) {
    const weights = await tensorsOf(fixturePath(`models/${name}/model.onnx`), 'weight');
    const roles = new Set(weights.map(({ key }) => key.split('/').at(-1)));
    assert.deepEqual(
      [...roles].filter((role) => role !== 'gamma' && role !== 'beta'),
      ['kernel', 'bias'],
      name,
    );
  }
});

test('a checkpoint of format 1, which had trained the placeholders of a group norm, opens and trains on', async (t) => {
  const read = (name) => readFileSync(new URL(`../samples/group-norm-v1.${name}`, import.meta.url));
  const { x, y, steps } = JSON.parse(read('json'));
  const model = await load(read('onnx'), { backend: 'wasm' });
  t.after(() => model.dispose());
  const inputs = { data: Float32Array.from(x), shape: [2, 2, 4, 4] };
  assertClose(Object.values(await model.run({ x: inputs }))[0].data, y, 1e-5);
  const before = await weightsOf(model);
  await model.fit({ inputs, targets: [0, 1] });
  assert.equal(model.trained.steps, steps + 1);
  assert.notDeepEqual((await weightsOf(model))['/inner/Mul/gamma'], before['/inner/Mul/gamma']);
});
