// Integers are exact, and what cannot be computed exactly is refused. operator-cases.json has each operator's results.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, load } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { INTEGER_CHECKS } from './integer-models.js';
import { keepEngine } from './keep-engine.js';
import { declare, FLOAT, INT64, node, tensor, writeModel } from './onnx-file.js';

const [UINT8, INT32] = [2, 6];

const convlet = await importPackage();
await keepEngine(convlet.load);

for (const [name, [check, expected]] of Object.entries(INTEGER_CHECKS)) {
  test(name, async () => assert.deepEqual(await check(convlet.load, { backend: 'wasm' }), expected));
}

const oneNode = (operator, type, { shape = ['n'], operands = [], output = type, ...attributes } = {}) =>
  writeModel({
    inputs: [declare('x', shape, type)],
    initializers: operands.map(([value, own], i) => tensor(`c${i}`, [], [value], own)),
    nodes: [node(operator, ['x', ...operands.map((_, i) => `c${i}`)], ['y'], attributes)],
    outputs: [declare('y', shape, output)],
  });

const runOn = async (model, data, shape = [data.length]) => (await model.run({ x: { data, shape } })).y.data;

test('large integers are data like any other, and do not compile the model again', async (t) => {
  const lines = [];
  t.mock.method(console, 'info', (_, line) => lines.push(line));
  const file = writeModel({
    inputs: [declare('x', [1], INT64), declare('scale', [1])],
    nodes: [node('Cast', ['x'], ['float'], { to: FLOAT }), node('Mul', ['float', 'scale'], ['y'])],
    outputs: [declare('y', [1])],
  });
  const model = await load(file, { backend: 'wasm', debug: true });
  const scale = { data: Float32Array.of(0.5), shape: [1] };
  for (const value of [6, 2 ** 30, 2 ** 35]) {
    const { y } = await model.run({ x: { data: BigInt64Array.of(BigInt(value)), shape: [1] }, scale });
    assert.deepEqual([...y.data], [value / 2]);
  }
  assert.equal(lines.filter((line) => line.includes('Compiled for')).length, 1);
});

test('an input takes any array of integers, but no number that its type cannot hold', async () => {
  const model = await load(oneNode('Neg', INT32));
  assert.deepEqual(await runOn(model, Uint8Array.of(200)), Int32Array.of(-200));
  assert.deepEqual(await runOn(model, BigInt64Array.of(2n ** 31n - 1n)), Int32Array.of(1 - 2 ** 31));
  await assert.rejects(
    runOn(model, BigInt64Array.of(0n, 2n ** 31n)),
    failure('INVALID_DATA', /2147483648 at position 1, .* from -2147483648 to 2147483647/),
  );
});

test('an array of integers is not reused for a later input of floats', async () => {
  const file = writeModel({
    inputs: [declare('count', [2], INT32), declare('x', [2])],
    nodes: [node('Cast', ['count'], ['factor'], { to: FLOAT }), node('Mul', ['factor', 'x'], ['y'])],
    outputs: [declare('y', [2])],
  });
  const model = await load(file);
  const inputs = {
    count: { data: Int32Array.of(2, 3), shape: [2] },
    x: { data: Float32Array.of(0.5, 1.5), shape: [2] },
  };
  for (let run = 0; run < 2; run++) assert.deepEqual([...(await model.run(inputs)).y.data], [1, 4.5]);
});

test('fractions are refused on their way into an input of integers', async () => {
  const file = oneNode('Cast', UINT8, { shape: ['n', 2], output: FLOAT, to: FLOAT });
  const pixels = { data: Uint8Array.of(7, 255), shape: [1, 2] };
  const plain = await load(file, { preprocessing: { scale: 1 } });
  assert.deepEqual([...(await plain.predict(pixels)).data], [7, 255]);
  await assert.rejects(
    plain.predict({ data: Float32Array.of(1, 0.5), shape: [1, 2] }),
    failure('INVALID_DATA', /0.5 at position 1/),
  );
  const scaled = await load(file, { preprocessing: { scale: 1 / 255 } });
  await assert.rejects(
    scaled.predict(pixels),
    failure('INVALID_OPTION', /takes uint8, but its preprocessing gives fractions/),
  );
});

test('predict gives integers as floats, unless that would round one', async () => {
  const model = await load(oneNode('Mul', INT64, { shape: ['n', 1], operands: [[4099, INT64]] }));
  const predict = (value) => model.predict({ data: Float32Array.of(value), shape: [1, 1] });
  assert.deepEqual((await predict(3)).data, Float32Array.of(12297));
  await assert.rejects(predict(4099), failure('UNSUPPORTED', /integer 16801801, .* Use run/));
});

test('a model of integers with a fixed batch of 1 takes several samples', async () => {
  const file = writeModel({
    inputs: [declare('x', [1, 3])],
    initializers: [tensor('table', [3], [7, 2n ** 40n + 8n, 9], INT64), tensor('ten', [], [10], INT64)],
    nodes: [
      node('ArgMax', ['x'], ['index'], { axis: 1 }),
      node('Gather', ['table', 'index'], ['entry']),
      node('Mod', ['entry', 'ten'], ['y']),
    ],
    outputs: [declare('y', [1, 1], INT64)],
  });
  const { data } = await (
    await load(file)
  ).predict({ data: Float32Array.of(0, 0, 1, 0, 1, 0, 1, 0, 0), shape: [3, 3] });
  assert.deepEqual([...data], [9, (2 ** 40 + 8) % 10, 7]);
});

for (const [what, file, code, message] of [
  ['operands of two types', oneNode('Add', INT64, { operands: [[1, FLOAT]] }), 'INVALID_MODEL', /int64 and float32/],
  ['an operator that needs floats', oneNode('Sqrt', INT64), 'UNSUPPORTED', /not supported on int64/],
  ['an operator that needs a fraction', oneNode('LeakyRelu', INT64), 'UNSUPPORTED', /which int64 cannot hold/],
  ['a stored divisor of zero', oneNode('Div', INT64, { operands: [[0, INT64]] }), 'INVALID_MODEL', /divided by zero/],
]) {
  test(`${what} is refused by name`, async () => {
    await assert.rejects(async () => runOn(await load(file), BigInt64Array.of(4n)), failure(code, message));
  });
}

// The texts are printf's for "%.10g" of each float.
for (const [alpha, written] of [
  [0.5, '0.5'],
  [-1234.25, '-1234.25'],
  [0.001, '0.001000000047'],
  [2 ** -20, '9.536743164e-07'],
  [Infinity, 'inf'],
]) {
  test(`an integer product scaled by ${written} is refused, with that number`, async () => {
    const file = writeModel({
      inputs: [declare('x', [1, 1], INT32)],
      nodes: [node('Gemm', ['x', 'x'], ['y'], { alpha: { float: alpha } })],
      outputs: [declare('y', [1, 1], INT32)],
    });
    await assert.rejects(
      load(file).then((model) => runOn(model, Int32Array.of(1), [1, 1])),
      failure('UNSUPPORTED', new RegExp(`needs the number ${written}, which`)),
    );
  });
}
