// The photo tools. Models are given as files, so that no test asks for a pinned address.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import sharp from 'sharp';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { decodedYolox } from '../tasks/exports.js';
import { button, downloadFrom, shows, visit } from './visitor.js';

const outcome = (page) => page.locator('#outcome');

async function openTools(t) {
  const visitor = await visit(t, { webgl: 'none' });
  await visitor.page.getByRole('link', { name: 'Photo tools' }).click();
  return visitor;
}

test(
  "a photo's background is removed and downloaded, objects are found, and a model is timed",
  { skip: skipWithoutFixtures() },
  async (t) => {
    const { page, origin, requests } = await openTools(t);
    await page.getByLabel('Choose a photo').setInputFiles(fixturePath('photos/astronaut.png'));
    await page.getByAltText('The original').waitFor();
    await page.getByLabel('Use my own model').setInputFiles(fixturePath('models/u2netp_fp16/model.onnx'));
    const { data, info } = await sharp(await downloadFrom(page, 'Download the result'))
      .raw()
      .toBuffer({ resolveWithObject: true });
    const alphaAt = (x, y) => data[4 * (Math.round(y * info.height) * info.width + Math.round(x * info.width)) + 3];
    assert.ok(alphaAt(0.44, 0.24) > 230, 'her face stays');
    assert.ok(alphaAt(0.65, 0.03) < 25, 'the wall goes');

    await page.getByLabel('Tool', { exact: true }).selectOption('Detect objects');
    await page.getByLabel('Use my own model').setInputFiles(fixturePath('models/yolox_nano/model.onnx'));
    await shows(outcome(page), /^Found: person/);

    const buffer = Buffer.from(decodedYolox('yolox'));
    await page
      .getByLabel('Use my own model')
      .setInputFiles({ name: 'mine.onnx', mimeType: 'application/octet-stream', buffer });
    await page.getByLabel('Kind of model').selectOption('YOLOv5');
    await button(page, 'Use this model').click();
    await shows(page.getByRole('alert'), /^[^'`]*fit [^'`]*YOLOX with decoded boxes[^'`]*$/);
    await page.getByLabel('Kind of model').selectOption('YOLOX with decoded boxes');
    await page.getByLabel("It finds COCO's 80 objects").check();
    await button(page, 'Use this model').click();
    await shows(outcome(page), /^Found: person/);

    await page.getByLabel('Choose a model').setInputFiles(fixturePath('models/mnist_8/model.onnx'));
    await shows(page.locator('#model-check'), /Runs hereYes.*One run on WebAssembly[\d.]+ ms/);
    assert.deepEqual(
      requests.filter((url) => new URL(url).origin !== origin),
      [],
    );
  },
);

test('upscaling works with no network, and can be cancelled', async (t) => {
  const { page } = await openTools(t);
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await page.context().setOffline(true);
  await page.reload();
  async function choose(width, height) {
    const buffer = await sharp({ create: { width, height, channels: 3, background: '#c86432' } })
      .png()
      .toBuffer();
    await page.getByLabel('Choose a photo').setInputFiles({ name: 'plain.png', mimeType: 'image/png', buffer });
    await page.waitForFunction((wanted) => document.querySelector('.before')?.naturalWidth === wanted, width);
  }
  await page.getByLabel('Tool', { exact: true }).selectOption('Upscale 2×');
  await choose(3000, 2000);
  await button(page, 'Run').click();
  await shows(outcome(page), 'Working');
  await button(page, 'Cancel').click();

  await choose(40, 30);
  await button(page, 'Run').click();
  await page.getByLabel('Before and after').fill('20');
  const result = sharp(await downloadFrom(page, 'Download the result'));
  const { width, height } = await result.metadata();
  assert.deepEqual([width, height], [80, 60]);
  assert.ok(Math.abs((await result.stats()).channels[0].mean - 0xc8) < 8);
  assert.equal(await page.getByRole('alert').count(), 0);
});
