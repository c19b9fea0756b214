// Augmentation, seen through a model that passes its input on: with the rate 0, a step's loss tells what it was given.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sequential } from '../../support/disposal.js';
import { floats } from '../../support/models.js';

const SIZE = 11;
const STEPS = 200;
const options = { epochs: 1, batchSize: 1, loss: 'l1', optimizer: { type: 'sgd', learningRate: 0 } };
const image = (pixel) =>
  Array.from({ length: SIZE * SIZE }, (_, at) => pixel(Math.floor(at / SIZE) - 5, (at % SIZE) - 5));
const repeated = (values) => floats(new Array(STEPS).fill(values).flat(), [STEPS, SIZE, SIZE, 1]);

/** The augmented image's value at (y, x) from the centre, for each step. Images must not be negative there. */
async function valuesAt([y, x], pixel, augment) {
  const layers = [{ type: 'flatten' }, { type: 'dense', name: 'd', units: 1 }];
  const model = await sequential({ input: [SIZE, SIZE, 1], seed: 1, layers });
  await model.setWeights({
    'd/kernel': floats(
      image((v, u) => (v === y && u === x ? 1 : 0)),
      [SIZE * SIZE, 1],
    ),
  });
  return (
    await model.fit({ inputs: repeated(image(pixel)), targets: new Float32Array(STEPS) }, { ...options, augment })
  ).stepLosses;
}

function assertFills(values, low, high) {
  const [least, most, slack] = [Math.min(...values), Math.max(...values), (high - low) / 20];
  assert.ok(
    least >= low - 1e-4 && least < low + slack && most <= high + 1e-4 && most > high - slack,
    `${least} to ${most}`,
  );
}

const column = (_, x) => 10 + x;
const row = (y) => 10 + y;
const distinct = (values) => [...new Set(values)].sort((a, b) => a - b);

test('a shift moves by whole pixels, up to its share of the size', async () => {
  for (const ramp of [row, column])
    assert.deepEqual(distinct(await valuesAt([0, 0], ramp, { shift: 0.2 })), [8, 9, 10, 11, 12]);
});

test('a flip mirrors only the axis that it names', async () => {
  assert.deepEqual(distinct(await valuesAt([2, 3], column, { flip: true })), [7, 13]);
  assert.deepEqual(distinct(await valuesAt([2, 3], row, { flip: true })), [12]);
  assert.deepEqual(distinct(await valuesAt([2, 3], row, { flip: 'vertical' })), [8, 12]);
});

test('rotation, scale and brightness fill their ranges', async () => {
  assertFills(await valuesAt([0, 4], row, { rotate: 30 }), 8, 12);
  assertFills(await valuesAt([0, 3], column, { scale: 0.25 }), 10 + 3 / 1.25, 10 + 3 / 0.75);
  assertFills(await valuesAt([0, 0], column, { brightness: 0.5 }), 5, 15);
});

test('a target image moves with its input', async () => {
  const model = await sequential({
    input: [SIZE, SIZE, 1],
    layers: [{ type: 'conv2d', name: 'c', filters: 1, kernelSize: 1 }],
  });
  await model.setWeights({ 'c/kernel': floats([1], [1, 1, 1, 1]) });
  const images = repeated(image((y, x) => y * y + 3 * x));
  const augment = { shift: 0.3, flip: 'both', rotate: 45, scale: 0.3 };
  assert.deepEqual(
    distinct((await model.fit({ inputs: images, targets: images }, { ...options, augment })).stepLosses),
    [0],
  );
});

test('a crop stays inside the image, and keeps at least its share of the area', async () => {
  const extents = [];
  for (const [ramp, from, to] of [
    [column, [0, -4], [0, 4]],
    [row, [-4, 0], [4, 0]],
  ]) {
    const [near, far] = [await valuesAt(from, ramp, { crop: 0.3 }), await valuesAt(to, ramp, { crop: 0.3 })];
    const shares = near.map((value, step) => (far[step] - value) / 8);
    const centres = near.map((value, step) => (far[step] + value) / 2 - 10);
    assert.ok(centres.every((centre, step) => Math.abs(centre) + (shares[step] * SIZE) / 2 < SIZE / 2 + 1e-4));
    assert.ok(Math.min(...centres) < -1 && Math.max(...centres) > 1);
    extents.push(shares);
  }
  assertFills(
    extents[0].map((width, step) => width * extents[1][step]),
    0.3,
    1,
  );
});

test("mixup's shares have the Beta distribution, and bytes are blended as their targets are", async () => {
  const pairs = 2000;
  const model = await sequential({ input: [1, 1, 1], seed: 1, layers: [{ type: 'dense', name: 'd', units: 1 }] });
  await model.setWeights({ 'd/kernel': floats([1], [1, 1]) });
  const targets = Float32Array.from({ length: 2 * pairs }, (_, at) => at % 2);
  const inputs = { data: Uint8Array.from(targets, (value) => 255 * value), shape: [2 * pairs, 1, 1, 1] };
  const meanOf = async (formula, mixup) => {
    const settings = { batchSize: 500, shuffle: false, loss: { type: 'custom', formula }, augment: { mixup } };
    return (await model.fit({ inputs, targets }, { ...options, ...settings })).epochs[0].loss;
  };
  for (const alpha of [0.2, 1, 8]) {
    // The mean of x (1 - x) under Beta(alpha, alpha). Its standard deviation is under 0.09, and four errors are allowed.
    const mean = await meanOf(['mul', 'output', ['sub', 1, 'output']], alpha);
    assert.ok(Math.abs(mean - alpha / (4 * alpha + 2)) < (4 * 0.09) / Math.sqrt(2 * pairs), `${alpha}: ${mean}`);
  }
  assert.ok((await meanOf(['abs', ['sub', 'output', 'target']], 1)) < 0.5 / 255);
});
