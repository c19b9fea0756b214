// The memory of training steps that wasm takes in groups of samples.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importPackage } from '../../support/package.js';

const { sequential } = await importPackage();
const INPUT = [64, 64, 3];
const conv = (filters, activation) => ({ type: 'conv2d', filters, kernelSize: 3, padding: 'same', activation });
const repeated = (count, layers) => Array.from({ length: count }, () => layers).flat();

/** Trains for an epoch, and gives the peak of the model's memory. */
async function peakOfFit(body, count, batchSize, options) {
  const layers = [...body, { type: 'globalAveragePool2d' }, { type: 'dense', units: 2 }];
  const model = await sequential({ input: INPUT, layers, seed: 1 }, { backend: 'wasm', threads: 1, ...options });
  const data = Uint8Array.from({ length: count * 64 * 64 * 3 }, (_, i) => i % 251);
  const targets = Int32Array.from({ length: count }, (_, i) => i % 2);
  try {
    await model.fit({ inputs: { data, shape: [count, ...INPUT] }, targets }, { batchSize });
    return (await model.memory()).peakBytes;
  } finally {
    await model.dispose();
  }
}

test("threads do not each hold a copy of a group's saved activations", async () => {
  const body = repeated(10, [conv(16, 'relu')]);
  const activationBytes = 10 * 8 * 64 * 64 * 16 * 4;
  const growth = (await peakOfFit(body, 8, 8, { threads: 8 })) - (await peakOfFit(body, 8, 8));
  assert.ok(growth < activationBytes / 2, `Seven more threads take ${growth} bytes.`);
});

test('the batch size that a refusal suggests also fits with a smaller last batch', async () => {
  const body = repeated(6, [conv(32), { type: 'batchNorm' }, { type: 'activation', activation: 'relu' }]);
  const [ofEight, ofSeven] = [await peakOfFit(body, 8, 8), await peakOfFit(body, 7, 7)];
  assert.ok(ofEight < ofSeven, 'Groups were meant to make the larger batch the smaller job.');
  const memory = { budget: Math.round((ofEight + ofSeven) / 2) };
  const refusal = await peakOfFit(body, 16, 16, { memory }).then(assert.fail, ({ message }) => message);
  const size = Number(/A batch size of (\d+) would fit/.exec(refusal)[1]);
  assert.ok((await peakOfFit(body, 2 * size - 1, size, { memory })) <= memory.budget);
});
