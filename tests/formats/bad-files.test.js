// Damaged, outsized and odd ONNX files run, or are refused with their cause.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { elementCount } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { keepEngine } from './keep-engine.js';
import { declare, INT64, node, tensor, writeModel } from './onnx-file.js';
import { encode, join } from './protobuf.js';
import { runModel } from './run-case.js';
import { runtimeCases } from './stored-cases.js';

const { inspect, load } = await importPackage();
await keepEngine(load);
const WASM = { backend: 'wasm' };

const bytesOf = (text) => new TextEncoder().encode(text);
const graph = (nodes, parts) =>
  writeModel({ inputs: [declare('x', [2])], outputs: [declare('y', [2])], nodes, ...parts });
const adding = (weights) => graph([node('Add', ['x', 'w'], ['y'])], { initializers: [weights] });

async function run(file, shape = [2]) {
  const model = await load(file, WASM);
  try {
    const data = Float32Array.from({ length: elementCount(shape) }, (_, i) => i + 1);
    return [...(await model.run({ x: { data, shape } })).y.data];
  } finally {
    await model.dispose();
  }
}

const RELU = [node('Relu', ['x'], ['y'])];
// Its attribute's numbers are packed, a byte each.
const longList = (output) => [
  ...node('Squeeze', ['x'], [output]),
  [
    5,
    [
      [1, 'axes'],
      [8, new Uint8Array(1_100_000)],
      [20, 7],
    ],
  ],
];
const REFUSED_FILES = [
  ['an empty file', new Uint8Array(), 'INVALID_MODEL', /empty/],
  ['an HTML page', bytesOf('\n  <!DOCTYPE html><title>Not found</title>'), 'INVALID_MODEL', /HTML/],
  [
    'a Git LFS pointer',
    bytesOf('version https://git-lfs.github.com/spec/v1\noid sha256:0'),
    'INVALID_MODEL',
    /Git LFS/,
  ],
  ['a PyTorch checkpoint', bytesOf('PK\x03\x04archive/data.pkl'), 'INVALID_MODEL', /zip|PyTorch/],
  [
    'a length that wraps a 32-bit pointer',
    Uint8Array.of(8, 8, 58, 240, 255, 255, 255, 15, 0),
    'INVALID_MODEL',
    /truncated/,
  ],
  ['a cycle', graph([node('Add', ['x', 'y'], ['t']), node('Relu', ['t'], ['y'])]), 'INVALID_MODEL', /cycle/],
  ['a tensor from nowhere', graph([node('Relu', ['ghost'], ['y'])]), 'INVALID_MODEL', /"ghost"/],
  ['a tensor with two sources', graph([...RELU, ...RELU]), 'INVALID_MODEL', /"y" is defined twice/],
  ['an output from nowhere', graph([]), 'INVALID_MODEL', /output "y"/],
  ['too few weights', adding(tensor('w', [2], [1])), 'INVALID_MODEL', /"w".*needs 8 bytes, but has 4/],
  ['a negative size', adding(tensor('w', [-2], [])), 'INVALID_MODEL', /"w".*negative/],
  ['sizes whose product wraps around', adding(tensor('w', [65536, 65536], [])), 'LIMIT_EXCEEDED', /"w"/],
  ['a size that wraps to 2', adding(tensor('w', [2 ** 32 + 2], [1, 2])), 'LIMIT_EXCEEDED', /"w"/],
  ['gigabytes of weights that are not there', adding(tensor('w', [2 ** 28 + 1])), 'LIMIT_EXCEEDED', /1 GiB/],
  ['nine axes', adding(tensor('w', Array(9).fill(1), [1])), 'LIMIT_EXCEEDED', /9 axes/],
  ['too many nodes', graph(Array(100_001).fill([])), 'LIMIT_EXCEEDED', /100000 nodes/],
  ['thousands of axes', adding(tensor('w', Array(5000).fill(1), [1])), 'LIMIT_EXCEEDED', /"w" has more than 64 axes/],
  ['millions of numbers in attributes', graph([longList('y'), longList('z')]), 'LIMIT_EXCEEDED', /2000000 parts/],
  ['a future opset', graph(RELU, { opset: 99 }), 'UNSUPPORTED', /opset 99/],
  ['bfloat16 weights', adding(tensor('w', [2], [0, 0, 0, 0], 16)), 'UNSUPPORTED', /"w".*bfloat16/],
  ['an unknown attribute', graph([node('Relu', ['x'], ['y'], { slope: 2 })]), 'UNSUPPORTED', /attribute "slope"/],
];

for (const [what, file, code, message] of REFUSED_FILES) {
  test(`${what} is refused with its cause`, () =>
    assert.rejects(load(file, WASM), { name: 'ConvletError', code, message }));
}

const sized = (operator, values, attributes) =>
  graph([node(operator, ['x', 'n'], ['y'], { name: 'culprit', ...attributes })], {
    initializers: [tensor('n', [values.length], values, INT64)],
  });

const REFUSED_RUNS = [
  ['a reshape that does not fit', sized('Reshape', [3, -1]), 'SHAPE_MISMATCH', /\[2\].*\[3, -1\]/],
  ['a huge expansion', sized('Expand', [2 ** 20, 2 ** 20, 2]), 'LIMIT_EXCEEDED', /limit/],
  ['a huge tiling', sized('Tile', [2 ** 28]), 'LIMIT_EXCEEDED', /limit/],
  ['a huge pad', sized('Pad', [2 ** 40, 0]), 'LIMIT_EXCEEDED', /limit/],
  ['an index out of range', sized('Gather', [0, 2]), 'SHAPE_MISMATCH', /index 2/],
  ['an attribute of the wrong type', sized('Gather', [0, 1], { axis: 'last' }), 'INVALID_MODEL', /"axis"/],
  ['an attribute that an input would override', sized('Unsqueeze', [0], { axes: [1] }), 'UNSUPPORTED', /"axes"/],
];

for (const [what, file, code, cause] of REFUSED_RUNS) {
  test(`${what} is refused with the name of its node`, () =>
    assert.rejects(run(file), { code, message: new RegExp(`"culprit".*${cause.source}`) }));
}

test('a model that is cut short anywhere is refused, and the engine stays usable', async () => {
  const file = adding(tensor('w', [2], [10, 20]));
  for (let length = 0; length < file.length; length++) {
    await assert.rejects(load(file.slice(0, length), WASM), { code: 'INVALID_MODEL' }, `${length} bytes`);
  }
  assert.deepEqual(await run(file), [11, 22]);
});

test('a long chain of nameless nodes in reverse order runs', async () => {
  const name = (i) => ({ 0: 'x', 20_001: 'y' })[i] ?? `t${i}`;
  const nodes = Array.from({ length: 20_001 }, (_, i) => node(i === 7 ? 'Neg' : 'Identity', [name(i)], [name(i + 1)]));
  assert.deepEqual(await run(graph(nodes.reverse())), [-1, -2]);
});

test('an omitted output is not taken for the source of an omitted input', async () => {
  assert.deepEqual(await run(graph([node('Clip', ['x', ''], ['y', ''])])), [1, 2]);
});

const pooling = (side, parts) =>
  writeModel({
    inputs: [declare('x', [1, 1, 1, 1])],
    nodes: [
      node('MaxPool', ['x'], ['y'], { kernel_shape: [side, side], pads: [side - 1, side - 1, side - 1, side - 1] }),
    ],
    outputs: [declare('y', [1, 1, 'height', 'width'])],
    ...parts,
  });

test('a window whose positions cannot be counted in 32 bits is refused', () =>
  assert.rejects(run(pooling(65536), [1, 1, 1, 1]), { code: 'LIMIT_EXCEEDED', message: /window.*16777216 positions/ }));

test('inspecting a model does not compute a vast pool of stored values', async () => {
  const { supported } = await inspect(pooling(1024, { initializers: [tensor('x', [1, 1, 1, 1], [1])] }));
  assert.equal(supported, true);
});

test('fields that the reader does not know are skipped', async () => {
  assert.deepEqual(await run(join([graph(RELU), encode([[99, 'from a later release']])])), [1, 2]);
});

test('a model with altered bytes runs, or fails with a ConvletError that is not INTERNAL', async () => {
  const change = fc.record({ at: fc.nat(), value: fc.oneof(fc.nat(8), fc.nat(255)) });
  const property = fc.asyncProperty(fc.constantFrom(...runtimeCases()), change, async (testCase, { at, value }) => {
    const model = testCase.model.with(at % testCase.model.length, value);
    await runModel(load, WASM, { ...testCase, model }, testCase.model).catch((error) => {
      if (error.name !== 'ConvletError' || error.code === 'INTERNAL') throw error;
    });
  });
  await fc.assert(property, { seed: 1, numRuns: 600, endOnFailure: true });
});
