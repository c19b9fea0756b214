// The photo tools keep a result as long as it is true, and no longer. Downloads come from a pretend `fetch`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import sharp from 'sharp';
import { plainPng } from '../data/files.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { chooseTool, dropOn, openTools, outcome, picked, useKeepsRed } from './photo-visitor.js';
import { button, downloadFrom, shows } from './visitor.js';

const red = picked('red.png', await plainPng([200, 0, 0], 60, 40));
const link = (page, name) => page.getByRole('link', { name });
const result = (page) => page.getByAltText('The result');

/** Answers for all other origins with YOLOX-nano: a megabyte, and the rest at `finishDownload()`. */
function pretendDownloads() {
  const realFetch = fetch;
  globalThis.downloads = 0;
  globalThis.fetch = async (url, options) => {
    if (new URL(url, location.href).origin === location.origin) return realFetch(url, options);
    globalThis.downloads++;
    if (globalThis.isCutOff) throw new TypeError('Failed to fetch');
    const bytes = new Uint8Array(await (await realFetch('/fixtures/models/yolox_nano/model.onnx')).arrayBuffer());
    function start(stream) {
      stream.enqueue(bytes.slice(0, 1e6));
      options.signal.onabort = () => stream.error(options.signal.reason);
      globalThis.finishDownload = () => (stream.enqueue(bytes.slice(1e6)), stream.close());
    }
    return new Response(new ReadableStream({ start }));
  };
}

test('the photo tools', async (t) => {
  const { page } = await openTools(t);
  const credit = page.locator('#credit');
  await page.addInitScript(pretendDownloads);
  await page.evaluate(pretendDownloads);

  await t.test('take a photo that is dropped anywhere, among other files', async () => {
    await dropOn(page.getByRole('heading', { name: 'Convlet' }), picked('desktop.ini', 'text'), red);
    await page.getByAltText('The original').waitFor();
  });

  await t.test("name the user's own model in place of the built-in one", async () => {
    await useKeepsRed(page);
    await shows(outcome(page), 'Done: 60 × 40');
    assert.equal(await credit.innerText(), 'Your own model: red.onnx.');
    const { channels } = await sharp(await downloadFrom(page, 'Download the result')).stats();
    assert.equal(channels[3]?.min ?? 255, 255);
  });

  await t.test('keep the result during a visit to the studio', async () => {
    await link(page, 'Studio').click();
    await outcome(page).waitFor({ state: 'detached' });
    await link(page, 'Photo tools').click();
    await result(page).waitFor();
  });

  await t.test('let the divider be dragged on the picture, and the picture be zoomed and moved', async () => {
    const { x, y, width, height } = await page.locator('.comparison').boundingBox();
    async function drag(from, to) {
      await page.mouse.move(x + from * width, y + height / 4);
      await page.mouse.down();
      await page.mouse.move(x + to * width, y + height / 4);
      await page.mouse.up();
    }
    await drag(0.2, 0.7);
    assert.equal(await page.getByLabel('Before and after').inputValue(), '70');
    await page.getByLabel('Zoom').fill('1');
    await drag(0.2, 0.45);
    for (const image of [result(page), page.getByAltText('The original')]) {
      const shown = await image.boundingBox();
      assert.deepEqual(
        [shown.width / width, (shown.x - x) / width].map((share) => share.toFixed(2)),
        ['2.00', '-0.25'],
      );
    }
    await drag(0.7, 0.3);
    assert.equal(await page.getByLabel('Before and after').inputValue(), '30');
  });

  await t.test('show no old photo or result after a file that cannot be read', async () => {
    await page.getByLabel('Choose a photo').setInputFiles(picked('broken.jpg', 'text'));
    await shows(page.getByRole('alert'), /^broken\.jpg: /);
    assert.deepEqual([await page.locator('.comparison').count(), await outcome(page).innerText()], [0, '']);
    assert.equal(await button(page, 'Download the result').count(), 0);
  });

  await t.test(
    'go back to the built-in model when asked, with another tool, and after a file that is no model',
    async () => {
      await button(page, 'Use the built-in model').click();
      await shows(credit, /^U²-Net-p by/);
      await useKeepsRed(page);
      await chooseTool(page, 'Detect objects');
      await chooseTool(page, 'Remove the background');
      await shows(credit, /^U²-Net-p by/);
      await page.getByLabel('Use my own model').setInputFiles(picked('notes.onnx', 'text'));
      await shows(page.getByRole('alert'), /notes\.onnx/);
      await shows(credit, /^U²-Net-p by/);
    },
  );

  await t.test('show, cancel and remember a download', { skip: skipWithoutFixtures() }, async () => {
    await chooseTool(page, 'Detect objects');
    await page.getByLabel('Choose a photo').setInputFiles(fixturePath('photos/astronaut.png'));
    await shows(credit, /downloaded once \(3\.7 MB/);
    await page.evaluate(() => (globalThis.isCutOff = true));
    await button(page, 'Get the model and run').click();
    await shows(page.getByRole('alert'), /the request failed\. Check the network\. You can also get \S+ yourself/);
    await page.evaluate(() => (globalThis.isCutOff = false));

    await button(page, 'Get the model and run').click();
    await shows(page.locator('#downloaded'), '1.0 MB of 3.7 MB');
    await button(page, 'Cancel').click();
    await button(page, 'Get the model and run').click();
    await shows(page.locator('#downloaded'), '1.0 MB of 3.7 MB');
    await link(page, 'Studio').click();
    await outcome(page).waitFor({ state: 'detached' });
    await page.evaluate(() => globalThis.finishDownload());
    await link(page, 'Photo tools').click();
    await shows(outcome(page), /^Found: person/);
    assert.equal(await page.getByRole('alert').count(), 0);

    await page.reload();
    await chooseTool(page, 'Detect objects');
    await shows(credit, /kept on this device/);
    await page.getByLabel('Choose a photo').setInputFiles(red);
    await button(page, 'Run').click();
    await shows(outcome(page), /^Found/);
    assert.equal(await page.evaluate(() => globalThis.downloads), 0);
  });
});
