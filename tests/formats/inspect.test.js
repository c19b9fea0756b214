// What `inspect` tells of a model without running it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { declare, FLOAT16, INT64, node, tensor, writeModel } from './onnx-file.js';
import { U2NET_LIVE_BYTES } from './stored-cases.js';

const { inspect, load } = await importPackage();

const CONVOLUTION = writeModel({
  inputs: [declare('image', ['batch', 2, 'height', 'width'])],
  initializers: [tensor('half', [4, 2, 3, 3], Array(72).fill(0), FLOAT16)],
  nodes: [
    node('Cast', ['half'], ['filter'], { to: 1 }),
    node('Conv', ['image', 'filter'], ['raw'], { name: 'conv' }),
    node('Relu', ['raw'], ['once']),
    node('Relu', ['once'], ['features']),
  ],
  outputs: [declare('features', ['batch', 4, 'rows', 'columns'])],
  opset: 13,
});

test('a supported model is described from its graph alone', async () => {
  assert.deepEqual(await inspect(CONVOLUTION), {
    supported: true,
    unsupported: [],
    opset: 13,
    operators: { Cast: 1, Conv: 1, Relu: 2 },
    inputs: [{ name: 'image', shape: [null, 2, null, null], type: 'float32' }],
    outputs: [{ name: 'features', shape: [null, 4, null, null], type: 'float32' }],
    dataTypes: ['float16', 'float32'],
    weightBytes: 144,
    run: null,
  });
});

test('with shapes, it also gives the work and the memory of a run', async () => {
  const inputShapes = { image: [1, 2, 10, 10] };
  const { run } = await inspect(CONVOLUTION, { inputShapes });
  const { workingBytes, ...rest } = run;
  assert.deepEqual(rest, { inputShapes, flops: 2 * 8 * 8 * 72, webgpuShare: null, webglShare: null });
  assert.ok(workingBytes >= 4 * (200 + 256) && workingBytes <= 2 * 4 * (200 + 256), String(workingBytes));
});

test('a fault that shows only with shapes is reported with its node', async () => {
  const { supported, unsupported, run } = await inspect(CONVOLUTION, { inputShapes: { image: [1, 2, 2, 2] } });
  assert.deepEqual([supported, run, unsupported.length], [false, null, 1]);
  assert.deepEqual([unsupported[0].node, unsupported[0].operator], ['conv', 'Conv']);
  assert.match(unsupported[0].reason, /^The window spans 3 positions/);
});

test('shapes that do not fit the model, and files that are none, are errors', async () => {
  await assert.rejects(inspect(CONVOLUTION, { inputShapes: { Image: [1] } }), {
    code: 'INVALID_OPTION',
    message: /"image"/,
  });
  await assert.rejects(inspect(CONVOLUTION, { inputShapes: { image: [1, 3, 9, 9] } }), { code: 'SHAPE_MISMATCH' });
  await assert.rejects(inspect(CONVOLUTION.slice(0, 99)), { code: 'INVALID_MODEL', message: /truncated/ });
});

const zeros = (name, shape) => tensor(name, shape, Array(shape.reduce((a, b) => a * b)).fill(0));

/** A convolution to four channels, `c`, on an image of any size, and then `nodes`. */
const afterConvolution = (initializers, ...nodes) =>
  writeModel({
    inputs: [declare('x', ['n', 3, 'h', 'w'])],
    initializers: [zeros('filter', [4, 3, 3, 3]), ...initializers],
    nodes: [node('Conv', ['x', 'filter'], ['c']), ...nodes],
    outputs: [declare('y', [])],
  });

test('a fault that no choice of the free sizes avoids is reported with its node', async () => {
  const faulty = (operator, shape, attributes) =>
    afterConvolution([zeros('k', shape)], node(operator, ['c', 'k'], ['y'], { name: 'faulty', ...attributes }));
  const volume = writeModel({
    inputs: [declare('x', ['n', 1, 8, 8, 'h', 'w'])],
    initializers: [zeros('k', [4, 1, 3, 3, 3, 3])],
    nodes: [node('Conv', ['x', 'k'], ['y'], { name: 'faulty' })],
    outputs: [declare('y', [])],
  });
  for (const [file, reason] of [
    [volume, /more than three axes/],
    [faulty('Conv', [4, 5, 3, 3]), /takes 5 channels, but the input has 4/],
    [faulty('Conv', [4, 4, 3]), /Ranks 3 and 4/],
    [faulty('Add', [5, 1, 1]), /Sizes 4 and 5/],
    [faulty('Concat', [4], { axis: 1 }), /Ranks 4 and 1/],
  ]) {
    const { supported, unsupported } = await inspect(file);
    assert.deepEqual([supported, unsupported.map(({ node }) => node)], [false, ['faulty']], String(reason));
    assert.match(unsupported[0].reason, reason);
  }
});

test('a model that runs at just one size is supported', async () => {
  for (const file of [
    afterConvolution([zeros('k', [100, 2])], node('Flatten', ['c'], ['f']), node('Gemm', ['f', 'k'], ['y'])),
    afterConvolution([zeros('k', [4, 5, 5])], node('Add', ['c', 'k'], ['y'])),
  ]) {
    const { supported, run } = await inspect(file);
    assert.deepEqual([supported, run], [true, null]);
    assert.ok((await inspect(file, { inputShapes: { x: [1, 3, 7, 7] } })).run.flops > 0);
  }
});

const RESHAPE = writeModel({
  inputs: [declare('x', [6]), declare('sizes', [2], INT64)],
  nodes: [node('Reshape', ['x', 'sizes'], ['y'])],
  outputs: [declare('y', ['rows', 'columns'])],
});

test('an input that decides a shape leaves the run open, and may change from run to run', async (t) => {
  const { supported, run } = await inspect(RESHAPE);
  assert.deepEqual([supported, run], [true, null]);
  const model = await load(RESHAPE, { backend: 'wasm' });
  t.after(() => model.dispose());
  for (const rows of [2, 3, 2]) {
    const sizes = { data: BigInt64Array.of(BigInt(rows), -1n), shape: [2] };
    const { y } = await model.run({ x: { data: new Float32Array(6), shape: [6] }, sizes });
    assert.deepEqual(y.shape, [rows, 6 / rows]);
  }
});

test('every obstacle is listed at once, by inspect and by load', async () => {
  const file = writeModel({
    inputs: [declare('x', [1, 1, 4, 4]), declare('caption', [1], 8)],
    nodes: [
      node('Det', ['x'], ['a'], { name: 'determinant' }),
      node('Relu', ['a'], ['b'], { name: 'fine' }),
      node('Resize', ['b'], ['c'], { name: 'resize', mode: 'lanczos' }),
      node('Relu', ['c'], ['d'], { name: 'custom', domain: 'com.microsoft' }),
      node('MaxPool', ['d'], ['e'], { name: 'volume', kernel_shape: [2, 2, 2, 2] }),
      node('Det', ['e'], ['y']),
    ],
    outputs: [declare('y', [1])],
  });
  const expected = [
    [null, null, /"caption".*string/],
    ['determinant', 'Det', /not supported/],
    ['resize', 'Resize', /lanczos/],
    ['custom', 'Relu', /com\.microsoft/],
    ['volume', 'MaxPool', /three axes/],
    ['Det_5', 'Det', /not supported/],
  ];
  const { supported, unsupported } = await inspect(file);
  assert.equal(supported, false);
  assert.deepEqual(
    unsupported.map(({ node, operator }) => [node, operator]),
    expected.map((row) => row.slice(0, 2)),
  );
  expected.forEach(([, , reason], i) => assert.match(unsupported[i].reason, reason));

  const error = await load(file).catch((thrown) => thrown);
  assert.equal(error.code, 'UNSUPPORTED');
  for (const [name] of expected) assert.ok(error.message.includes(`"${name ?? 'caption'}"`), error.message);
  assert.doesNotMatch(error.message, /"fine"/);
});

test(
  "U²-Net-p's working memory is within 1.3 times its largest set of live tensors",
  { skip: skipWithoutFixtures() },
  async () => {
    const { run } = await inspect(fixturePath('models/u2netp/model.onnx'));
    assert.ok(run.workingBytes <= 1.3 * U2NET_LIVE_BYTES, `${run.workingBytes} bytes for ${U2NET_LIVE_BYTES} live`);
    assert.equal(Math.round(run.flops / 2e5) / 10, 19_756.1);
  },
);

test('a TF.js model is described as the graph that it becomes', { skip: skipWithoutFixtures() }, async () => {
  const { supported, operators, run } = await inspect(fixturePath('models/tfjs_mnist_cnn/model.json'));
  assert.deepEqual([supported, operators.Conv, operators.MaxPool], [true, 1, 1]);
  assert.deepEqual(Object.values(run.inputShapes), [[1, 28, 28, 1]]);
});
