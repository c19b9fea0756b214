// Whether a product skips zeros depends on the data around a pixel, so it must never show in the pixel's result.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadEngine } from '../../support/engine.js';
import { runGraph, slidingWindow, TestGraph } from '../../support/graph.js';
import { seededRandom } from '../../support/numbers.js';

const engine = await loadEngine();
const [PIXELS, INPUTS, OUTPUTS] = [24, 200, 90];

function numbers(seed, count, shareOfZeros) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => (random() < shareOfZeros ? 0 : random() - 0.5));
}

/** The outputs of a nearly empty first pixel, whose neighbours have this share of zeros. */
async function firstPixel(shareOfZeros, weights) {
  const g = new TestGraph();
  const values = [...numbers(1, INPUTS, 0.9), ...numbers(2, (PIXELS - 1) * INPUTS, shareOfZeros)];
  const operands = [
    g.input([1, 1, PIXELS, INPUTS], { values }),
    g.constant([1, 1, INPUTS, OUTPUTS], { values: weights }),
  ];
  g.output(g.node('conv', operands, { window: slidingWindow([1, PIXELS], { kernel: 1 }), groups: 1 }));
  const [[{ data }]] = await runGraph(engine, g, { backend: 'wasm' });
  return Array.from(data.slice(0, OUTPUTS));
}

test('a pixel has the same bits among sparse neighbours as among dense ones', async () => {
  const weights = numbers(3, INPUTS * OUTPUTS, 0);
  const amongSparse = await firstPixel(0.95, weights);
  assert.ok(amongSparse.every((value) => value !== 0));
  assert.deepEqual(amongSparse, await firstPixel(0, weights));
});

test('zero times an infinite weight is still NaN', async () => {
  const zeroAt = numbers(1, INPUTS, 0.9).indexOf(0);
  const outputs = await firstPixel(0.95, numbers(3, INPUTS * OUTPUTS, 0).with(zeroAt * OUTPUTS + 5, Infinity));
  assert.deepEqual(
    outputs.flatMap((value, at) => (Number.isNaN(value) ? [at] : [])),
    [5],
  );
});
