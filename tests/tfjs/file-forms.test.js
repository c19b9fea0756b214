// The ways in which TF.js models are written, and what is refused.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { keepEngine } from '../formats/keep-engine.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { layer, sequentialOf, writtenFiles } from './models.js';

const { load } = await importPackage();
await keepEngine(load);

const floats = (...values) => new Float32Array(values);
const dense = (config) =>
  layer('Dense', { name: 'd', units: 2, use_bias: false, batch_input_shape: [null, 2], ...config });
const kernel = (more) => [{ name: 'd/kernel', shape: [2, 2], dtype: 'float32', ...more }];

async function outputOf(files, data, shape = [1, data.length]) {
  const model = await load(files, { threads: 1 });
  const { output } = await model.run({ input: { data, shape } }).finally(() => model.dispose());
  return [...output.data];
}

test('quantised weights, and a weight that spans shards', async () => {
  const rows = (quantization, shards) =>
    outputOf(writtenFiles(sequentialOf(dense()), kernel({ quantization }), shards), floats(1, 0, 0, 1), [2, 2]);
  assert.deepEqual(
    await rows({ dtype: 'uint8', scale: 0.5, min: -1 }, { a: new Uint8Array([0, 2, 3, 255]) }),
    [-1, 0, 0.5, 126.5],
  );
  const wide = Buffer.from(new Uint16Array([0, 4, 1000, 65535]).buffer);
  assert.deepEqual(
    await rows({ dtype: 'uint16', scale: 0.25, min: 1 }, { a: wide.subarray(0, 3), b: wide.subarray(3) }),
    [1, 2, 251, 16384.75],
  );
  assert.deepEqual(await rows({ dtype: 'float16' }, { a: new Uint16Array([0x3c00, 0xc100, 0x7bff, 1]) }), [
    1,
    -2.5,
    65504,
    2 ** -24,
  ]);
});

test("Keras 3's calls, input shape and weight names", async () => {
  const tensor = (name) => ({ class_name: '__keras_tensor__', config: { keras_history: [name, 0, 0] } });
  const layers = [
    { ...layer('InputLayer', { name: 'input', batch_shape: [null, 2] }), inbound_nodes: [] },
    {
      ...dense({ batch_input_shape: undefined, dtype: { class_name: 'DTypePolicy' } }),
      inbound_nodes: [{ args: [tensor('input')], kwargs: {} }],
    },
    { ...layer('Subtract', { name: 's' }), inbound_nodes: [{ args: [[tensor('d'), tensor('input')]], kwargs: {} }] },
  ];
  const config = { name: 'net', layers, input_layers: ['input', 0, 0], output_layers: [['s', 0, 0]] };
  const topology = { keras_version: '3.4.0', model_config: layer('Functional', config) };
  const files = writtenFiles(topology, kernel({ name: 'net/d/kernel' }), { a: floats(1, 2, 3, 4) });
  assert.deepEqual(await outputOf(files, floats(1, 10)), [31 - 1, 42 - 10]);
});

test("Keras 2's nested model, whose first call is number 1, and a vector that meets an image", async () => {
  const node = (entry, ...sources) => ({
    ...entry,
    inbound_nodes: sources.length ? [sources.map((source) => [...source, 0, {}])] : [],
  });
  const model = (name, from, to, ...layers) =>
    layer('Model', {
      name,
      layers: [node(layer('InputLayer', { name: from, batch_input_shape: [null, 1, 2, 2] })), ...layers],
      input_layers: [[from, 0, 0]],
      output_layers: [[to, 0, 0]],
    });
  const inner = model('inner', 'x', 'pool', node(layer('GlobalMaxPooling2D', { name: 'pool' }), ['x', 0]));
  const outer = model(
    'outer',
    'y',
    'm',
    node(inner, ['y', 0]),
    node(layer('Multiply', { name: 'm' }), ['y', 0], ['inner', 1]),
  );
  assert.deepEqual(await outputOf(writtenFiles(outer), floats(1, 2, 3, 4), [1, 1, 2, 2]), [3, 8, 9, 16]);
});

test('a transposed convolution fills its last stride, as in Keras', async () => {
  const config = {
    name: 'd',
    filters: 1,
    kernel_size: [1, 1],
    strides: [1, 2],
    use_bias: false,
    batch_input_shape: [null, 1, 2, 1],
  };
  const files = writtenFiles(sequentialOf(layer('Conv2DTranspose', config)), kernel({ shape: [1, 1, 1, 1] }), {
    a: floats(2),
  });
  assert.deepEqual(await outputOf(files, floats(1, 3), [1, 1, 2, 1]), [2, 0, 6, 0]);
});

test('bilinear upsampling follows the framework that wrote the file', async () => {
  const config = { name: 'up', size: [1, 2], interpolation: 'bilinear', batch_input_shape: [null, 1, 2, 1] };
  const [corners, centres] = [
    [0, 2, 4, 4],
    [0, 1, 3, 4],
  ];
  for (const [version, expected] of [
    ['tfjs-layers 4.22.0', corners],
    ['2.2.4', corners],
    ['2.2.4-tf', centres],
    ['2.15.0', centres],
    ['3.0.1', centres],
  ]) {
    const files = writtenFiles({ keras_version: version, model_config: sequentialOf(layer('UpSampling2D', config)) });
    assert.deepEqual(await outputOf(files, floats(0, 4), [1, 1, 2, 1]), expected, version);
  }
});

test("Keras 2's arithmetic on tensors, and an embedding of integers", async (t) => {
  const node = (entry, ...source) => ({ ...entry, inbound_nodes: [source] });
  const lambda = (name, operation) => layer('TFOpLambda', { name, function: operation });
  const layers = [
    layer('InputLayer', { name: 'x', batch_input_shape: [null, 2], dtype: 'int32' }),
    node(layer('Embedding', { name: 'e', input_dim: 3, output_dim: 1 }), ['x', 0, 0, {}]),
    node(lambda('half', 'math.truediv'), 'e', 0, 0, { y: 2, name: null }),
    node(lambda('rest', 'math.subtract'), '_CONSTANT_VALUE', -1, 10, { y: ['half', 0, 0], name: null }),
  ];
  const topology = layer('Functional', { layers, input_layers: [['x', 0, 0]], output_layers: [['rest', 0, 0]] });
  const model = await load(writtenFiles(topology, [{ name: 'e/embeddings', shape: [3, 1] }], { a: floats(2, 4, 6) }));
  t.after(() => model.dispose());
  const { output } = await model.run({ input: { data: Int32Array.of(2, 0), shape: [1, 2] } });
  assert.deepEqual([...output.data], [7, 9]);
});

test("an array in Keras 2's arithmetic is one operand, which broadcasts as in NumPy", async () => {
  const lambda = (name, operation, ...source) => ({
    ...layer('TFOpLambda', { name, function: operation }),
    inbound_nodes: [source],
  });
  const layers = [
    layer('InputLayer', { name: 'x', batch_input_shape: [null, 1, 2, 2] }),
    lambda('centred', 'math.subtract', 'x', 0, 0, { y: [1, 2] }),
    lambda('scaled', 'math.multiply', '_CONSTANT_VALUE', -1, [[10], [100]], { y: ['centred', 0, 0] }),
  ];
  const topology = layer('Functional', { layers, input_layers: [['x', 0, 0]], output_layers: [['scaled', 0, 0]] });
  assert.deepEqual(await outputOf(writtenFiles(topology), floats(2, 4, 6, 8), [1, 1, 2, 2]), [10, 20, 500, 600]);
});

test("a setting that tf.keras wrapped as an array of NumPy's", async () => {
  const relu = layer('ReLU', { batch_input_shape: [null, 3], max_value: { type: 'ndarray', value: 6 } });
  assert.deepEqual(await outputOf(writtenFiles(sequentialOf(relu)), floats(-1, 2, 9)), [0, 2, 6]);
});

test('a random layer that Keras 3 recorded as training does nothing, but such a dropout is refused', async () => {
  const filesWith = (entry) => {
    const args = [{ class_name: '__keras_tensor__', config: { keras_history: ['x', 0, 0] } }];
    const layers = [
      layer('InputLayer', { name: 'x', batch_shape: [null, 2] }),
      { ...entry, name: 'y', inbound_nodes: [{ args, kwargs: { training: true } }] },
    ];
    const config = { layers, input_layers: ['x', 0, 0], output_layers: ['y', 0, 0] };
    return writtenFiles({ keras_version: '3.4.0', model_config: layer('Functional', config) });
  };
  assert.deepEqual(await outputOf(filesWith(layer('RandomFlip', {})), floats(1, 2)), [1, 2]);
  await assert.rejects(load(filesWith(layer('Dropout', { rate: 0.5 }))), { message: /"training" set to true/ });
});

test(
  'random layers do nothing, and Normalization takes its stored statistics',
  { skip: skipWithoutFixtures() },
  async () => {
    const weightsOf = (name) =>
      new Float32Array(new Uint8Array(readFileSync(fixturePath('small', name, 'w.bin'))).buffer);
    const x = floats(1, 2, 3, 5);
    const [scale, shift] = weightsOf('tfjs_random_layers');
    assertClose(
      await outputOf(fixturePath('small/tfjs_random_layers'), x, [1, 2, 2, 1]),
      x.map((value) => scale * value + shift),
      1e-6,
    );
    const [mean, variance, , factor, bias] = weightsOf('tfjs_normalization');
    const expected = x.map((value) => (factor * (value / 4 - mean)) / Math.sqrt(variance) + bias);
    assertClose(await outputOf(fixturePath('small/tfjs_normalization'), x, [1, 2, 2, 1]), expected, 1e-6);
  },
);

test('frozen layers stay frozen', async (t) => {
  const model = await load(
    writtenFiles(sequentialOf(dense({ trainable: false })), kernel(), { a: floats(1, 2, 3, 4) }),
  );
  t.after(() => model.dispose());
  assert.equal((await model.summary()).trainableParameters, 0);
});

test('all that is unsupported is listed at once, before any weight is read', async () => {
  const topology = sequentialOf(
    layer('Conv2D', {
      name: 'first',
      batch_input_shape: [null, 3, 8, 8],
      filters: 1,
      kernel_size: 1,
      padding: 'full',
    }),
    layer('Attention', { name: 'memory' }),
    layer('BatchNormalization', { name: 'norm', renorm: true, novelty: 3 }),
    layer('Bidirectional', { name: 'both', layer: layer('LSTM', { units: 1, stateful: true }) }),
    layer('Activation', { name: 'odd', activation: 'sparsemax' }),
  );
  const [json] = writtenFiles(topology, kernel(), { absent: floats() });
  await assert.rejects(load([json]), ({ code, message }) => {
    assert.equal(code, 'UNSUPPORTED');
    assert.deepEqual(message.split('\n  ').slice(1), [
      '"first" (Conv2D): padding "full"',
      '"memory" (Attention): this kind of layer',
      '"norm" (BatchNormalization): renorm true',
      '"norm" (BatchNormalization): novelty 3',
      '"both" (Bidirectional): stateful true',
      '"odd" (Activation): activation "sparsemax"',
    ]);
    return true;
  });
});

test('damaged models are refused with their cause', async () => {
  const net = sequentialOf(dense());
  const loop = { ...dense(), inbound_nodes: [[['d', 0, 0]]] };
  const start = layer('InputLayer', { name: 'x', batch_input_shape: [null, 2] });
  const cyclic = layer('Model', { layers: [start, loop], input_layers: [['x', 0, 0]], output_layers: [['d', 0, 0]] });
  for (const [files, message, code = 'INVALID_MODEL'] of [
    [writtenFiles(net, kernel(), { a: floats(1, 2, 3) }), /should hold 16 bytes, but hold 12/],
    [writtenFiles(net, kernel({ name: 'e/kernel' }), { a: floats(1, 2, 3, 4) }), /lack "d\/kernel"/],
    [
      writtenFiles(net, [...kernel(), { name: 'd/bias', shape: [1] }], { a: floats(1, 2, 3, 4, 5) }),
      /No layer takes.*d\/bias/,
    ],
    [writtenFiles(net, kernel({ shape: [4, 1] }), { a: floats(1, 2, 3, 4) }), /d\/kernel.*shape/],
    [writtenFiles(net, kernel(), { a: floats(1, 2, 3, 4) }).slice(0, 1), /weights in "a"/, 'IO_ERROR'],
    [writtenFiles(cyclic), /depends on itself/],
    [writtenFiles({ node: [] }), /graph has no outputs/],
    [new File(['{"modelTopology": {'], 'cut.json'), /cut\.json.*cut short/],
    [new File(['{"name": "a package"}'], 'package.json'), /no TF\.js model/],
  ]) {
    await assert.rejects(load(files), { code, message });
  }
});

test('settings that are no numbers, and a reshape to no axes, are refused by name', async () => {
  const noNumber = { toString: 0, valueOf: 0 };
  const first = (className, config) => layer(className, { batch_input_shape: [null, 2, 2, 1], ...config });
  for (const [layers, message] of [
    [[first('BatchNormalization', { momentum: noNumber })], /momentum must be/],
    [[first('Conv2DTranspose', { filters: 1, kernel_size: [noNumber, 1] })], /kernel_size\[0\] must be/],
    [[first('Reshape', { target_shape: [] }), layer('Flatten', {})], /targetShape must be/],
  ]) {
    await assert.rejects(load(writtenFiles(sequentialOf(...layers))), { code: 'INVALID_MODEL', message });
  }
});

test('a model past the limits is refused before any weights are read', async () => {
  const relu = (config) => layer('ReLU', { batch_input_shape: [null, 2], ...config });
  const nested = (depth) => (depth === 0 ? relu() : sequentialOf(nested(depth - 1)));
  // A chain of layers that starts with `first`. It is entered from its end.
  const chain = (first) => {
    const links = Array.from({ length: 1900 }, (_, i) => ({
      ...(i === 0 ? first : relu()),
      name: `${i}`,
      inbound_nodes: [[[`${i - 1}`, 0, 0]]],
    }));
    const start = layer('InputLayer', { name: '-1', batch_input_shape: [null, 2] });
    return layer('Model', { layers: [start, ...links], input_layers: [['-1', 0, 0]], output_layers: [['1899', 0, 0]] });
  };
  for (const [files, message] of [
    [writtenFiles(sequentialOf(...Array(2001).fill(relu()))), /2000 layers/],
    [writtenFiles(nested(32)), /32 deep/],
    [writtenFiles(chain(chain(relu()))), /2000 layers/],
    [new File([`{"modelTopology": ${'['.repeat(1e5)}${']'.repeat(1e5)}}`], 'model.json'), /256 deep/],
    [writtenFiles(sequentialOf(dense()), kernel({ shape: [2 ** 14, 2 ** 14 + 1] })), /manifest.*limit is 1073741824/],
  ]) {
    await assert.rejects(load(files), { code: 'LIMIT_EXCEEDED', message });
  }
  assert.deepEqual(await outputOf(writtenFiles(nested(31)), floats(-1, 2)), [0, 2]);
});
