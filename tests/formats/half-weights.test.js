// A model that is saved in float16 takes half the room, is the same model when loaded, and is never silently harmed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, kept, load, sequential } from '../support/disposal.js';
import { colouredNoise, floats, stateful } from '../support/models.js';
import { assertClose, randomFloats, seededRandom } from '../support/numbers.js';
import { declare, FLOAT, node, readModel, tensor, writeModel } from './onnx-file.js';

const HALF = { precision: 'float16' };
const data = colouredNoise(12);
const layers = [
  { type: 'conv2d', filters: 32, kernelSize: 3, name: 'filters' },
  { type: 'batchNorm' },
  { type: 'flatten', name: 'flat' },
  { type: 'dense', units: 64, activation: 'relu' },
  { type: 'dense', units: 3 },
];
const original = await sequential(stateful({ layers, labels: ['a', 'b', 'c'] }));
await original.fit(data);
const [full, half] = [await original.save({ trainingState: false }), await original.save(HALF)];

const halvedIn = (file) => readModel(file).initializers.filter((name) => name.startsWith('convlet.half/'));

test('the file is half the size, has no training state, and keeps the types of its input and output', () => {
  assert.ok(half.length < 0.52 * full.length, `${half.length} of ${full.length} bytes`);
  const { inputs, outputs, metadata } = readModel(half);
  assert.deepEqual([inputs[0].type, outputs[0].type, metadata['convlet.training']], [FLOAT, FLOAT, undefined]);
  assert.equal(halvedIn(half).length, 3);
});

test('it loads as the same model, with each weight rounded to 11 bits', async () => {
  for (const options of [{}, { plain: true, preprocessing: 'unit' }]) {
    const [before, after] = [await load(full, options), await load(half, options)];
    assert.deepEqual(await after.summary(), await before.summary());
    assertClose((await after.predict(data.inputs)).data, (await before.predict(data.inputs)).data, 2e-3);
    const rounded = await after.getWeights();
    for (const [name, { data }] of Object.entries(await before.getWeights())) {
      const isNear = (value, at) =>
        Math.abs(rounded[name].data[at] - value) <= Math.max(Math.abs(value) * 2 ** -11, 2 ** -25);
      assert.ok(data.every(isNear), name);
    }
  }
});

test('it is saved again as it was, unless float32 is asked for', async () => {
  const model = await load(half);
  assert.deepEqual(await model.save(HALF), half);
  assert.deepEqual(await model.save({ trainingState: false }), half);
  assert.equal((await model.save({ precision: 'float32', trainingState: false })).length, full.length);
  await assert.rejects(model.save({ precision: 'int8' }), failure('INVALID_OPTION', /precision/));
});

test('it fine-tunes and takes a new head, and a training state keeps the exact weights', async () => {
  const model = await load(half);
  const { epochs } = await model.fit(data, { epochs: 5 });
  assert.ok(epochs.at(-1).loss < epochs[0].loss);
  const resumed = await load(await model.save({ ...HALF, trainingState: true }));
  assert.deepEqual([await resumed.getWeights(), resumed.trained], [await model.getWeights(), model.trained]);

  const headed = await kept(model.withHead({ at: 'flat', layers: [{ type: 'dense', units: 2 }] }));
  assert.equal(halvedIn(await headed.save(HALF)).length, 2);
});

const SIDE = 16;
const ordinary = randomFloats(seededRandom(1), SIDE * SIDE);
const scaledWhere = (holds, factor) => ordinary.map((value, at) => (holds(at) ? value * factor : value));

function productOf(values, { opset = 17, isConstant = false } = {}) {
  const stored = tensor('w', [SIDE, SIDE], values);
  return writeModel({
    inputs: [declare('x', ['batch', SIDE])],
    initializers: isConstant ? [] : [stored],
    nodes: [
      ...(isConstant ? [node('Constant', [], ['w'], { value: { tensor: stored } })] : []),
      node('MatMul', ['x', 'w'], ['y'], { name: 'product' }),
    ],
    outputs: [declare('y', ['batch', SIDE])],
    opset,
  });
}

test('weights in initializers and in Constant nodes are halved, at any opset', async () => {
  const x = floats(ordinary.subarray(0, SIDE), [1, SIDE]);
  for (const form of [{ opset: 5 }, { opset: 7, isConstant: true }, { opset: 21 }]) {
    const model = await load(productOf(ordinary, form));
    const file = await model.save(HALF);
    assert.deepEqual(readModel(file).operators.slice(-2), ['Cast', 'MatMul']);
    assertClose((await (await load(file)).run({ x })).y.data, (await model.run({ x })).y.data, 1e-3);
  }
});

for (const [what, values] of [
  ['one value that overflows', ordinary.with(5, 70_000)],
  ['only tiny values', scaledWhere(() => true, 1e-7)],
  ['one output of tiny values', scaledWhere((at) => at % SIDE === 3, 1e-7)],
  ['one input of tiny values', scaledWhere((at) => at < SIDE, 1e-7)],
]) {
  test(`a kernel with ${what} stays exact`, async () => {
    const model = await load(await (await load(productOf(values))).save(HALF));
    assert.deepEqual((await model.getWeights())['product/kernel'].data, values);
  });
}

test('biases, statistics and constants stay exact', async () => {
  const count = 256;
  const vector = (name, value) => tensor(name, [count], Array(count).fill(value));
  const model = await load(
    writeModel({
      inputs: [declare('x', ['batch', count, 3, 3])],
      initializers: [
        ...Object.entries({ g: 1.0001, b: 1000.1, m: 0.3333, v: 1e-9 }).map((entry) => vector(...entry)),
        tensor('scales', [4], [1, 1, 1.3334, 1.3334]),
      ],
      nodes: [
        node('BatchNormalization', ['x', 'g', 'b', 'm', 'v'], ['normal'], { epsilon: { float: 1e-12 } }),
        node('Resize', ['normal', '', 'scales'], ['y']),
      ],
      outputs: [declare('y', ['batch', count, 4, 4])],
    }),
  );
  const x = floats(randomFloats(seededRandom(2), count * 9), [1, count, 3, 3]);
  assert.deepEqual(await (await load(await model.save(HALF))).run({ x }), await model.run({ x }));
});
