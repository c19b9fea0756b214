// Indices past 2^24, which float32 cannot hold, stay exact.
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

test('such an index turns into a row and a column', async () => {
  const nodes = [node('Div', ['index', 'width'], ['y0']), node('Mod', ['index', 'width'], ['y1'])];
  assert.deepEqual(await runArgMax(SIDE * SIDE, nodes, 4137 * SIDE + 3079), [4137, 3079]);
});
