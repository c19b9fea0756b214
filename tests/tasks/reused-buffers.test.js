// Each run of a task answers for its image as it was at the call.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import sharp from 'sharp';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { oneNode } from './exports.js';
import { paint, pixelAt } from './synthetic.js';

const tasks = await importPackage('tasks');
const COLOURS = [
  [200, 0, 0, 255],
  [0, 200, 0, 255],
  [0, 0, 200, 255],
];
const IMAGE = [1, 3, 5, 5];

/** Refills one buffer for each frame, and awaits no call before the next. */
async function runOnOneBuffer(t, loading, frames) {
  const task = await loading;
  t.after(() => task.dispose());
  const image = structuredClone(frames[0]);
  const calls = frames.map(({ data }) => {
    image.data.set(data);
    return task.run(image);
  });
  image.data.fill(0);
  return Promise.all(calls);
}

const frames = COLOURS.map((colour) => paint(5, 5, () => colour));
const options = { threads: 1, preprocessing: { scale: 1 / 255 } };

test('a classifier', async (t) => {
  const file = oneNode('ReduceMean', IMAGE, [1, 3], { axes: [2, 3], keepdims: 0 });
  const results = await runOnOneBuffer(t, tasks.loadClassifier(file, options), frames);
  assert.deepEqual(
    results.map(([{ index }]) => index),
    [0, 1, 2],
  );
});

test('an upscaler', async (t) => {
  const results = await runOnOneBuffer(t, tasks.loadUpscaler(oneNode('Relu', IMAGE, IMAGE), options), frames);
  assert.deepEqual(
    results.map((result) => pixelAt(result, 1, 1)),
    COLOURS,
  );
});

test('a background remover', async (t) => {
  const file = oneNode('ReduceMax', IMAGE, [1, 1, 5, 5], { axes: [1] });
  const results = await runOnOneBuffer(t, tasks.loadBackgroundRemover(file, options), frames);
  assert.deepEqual(
    results.map((result) => pixelAt(result, 1, 1)),
    COLOURS.map((colour) => colour.with(3, 200)),
  );
});

test('a detector', { skip: skipWithoutFixtures() }, async (t) => {
  const data = await sharp(fixturePath('photos/astronaut.png')).ensureAlpha().raw().toBuffer();
  const photos = [{ data: new Uint8Array(data), width: 512, height: 512 }, paint(512, 512, () => COLOURS[0])];
  const loading = tasks.loadDetector(fixturePath('models/ultraface_rfb_320'), { threads: 1 });
  assert.deepEqual(
    (await runOnOneBuffer(t, loading, photos)).map(({ length }) => length),
    [1, 0],
  );
});
