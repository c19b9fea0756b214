// Indices past 2^24, which float32 cannot hold, stay exact or are refused.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importPackage } from '../support/package.js';
import { declare, INT64, node, tensor, writeModel } from './onnx-file.js';
import { findSpikes, SIDE } from './spike.js';

const { load } = await importPackage();

test('a spike past 2^24 is found at exactly its index', async () => {
  const { first, last } = await findSpikes(load, 'wasm', [17_378_479]);
  assert.deepEqual([first, last], ['17378479', '17378479']);
});

test('of equal spikes, the first and the last are found', async () => {
  const { first, last } = await findSpikes(load, 'wasm', [4095, 4096, 17_378_479, SIDE * SIDE - 1]);
  assert.deepEqual([first, last], ['4095', String(SIDE * SIDE - 1)]);
});

async function runArgMax(size, nodes, spike) {
  const file = writeModel({
    inputs: [declare('x', [size])],
    initializers: [tensor('width', [], [SIDE], INT64)],
    nodes: [node('ArgMax', ['x'], ['index']), ...nodes],
    outputs: nodes.map((_, i) => declare(`y${i}`, [1], INT64)),
  });
  const data = new Float32Array(size);
  data[spike] = 1;
  const model = await load(file, { backend: 'wasm' });
  try {
    return Object.values(await model.run({ x: { data, shape: [size] } })).map((output) => Number(output.data[0]));
  } finally {
    await model.dispose();
  }
}

test('an index turns into a row and a column while float32 holds it exactly', async () => {
  const nodes = [node('Div', ['index', 'width'], ['y0']), node('Mod', ['index', 'width'], ['y1'])];
  assert.deepEqual(await runArgMax(SIDE * 100, nodes, 77 * SIDE + 4199), [77, 4199]);
});

test('arithmetic on an index that float32 cannot hold is refused, not rounded', async () => {
  const nodes = [node('Div', ['index', 'width'], ['y0'], { name: 'row' })];
  await assert.rejects(runArgMax(SIDE * SIDE, nodes, 17_378_479), {
    code: 'UNSUPPORTED',
    message: /"row".*past 16777216/,
  });
});
