// The photo tools, live on the camera.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { chooseTool, openTools, useKeepsRed } from './photo-visitor.js';
import { button, shows } from './visitor.js';

const TWO_CAMERAS = ['--use-fake-device-for-media-stream=device-count=2', '--use-fake-ui-for-media-stream'];

/** From now on the camera shows what the test's `paintFrame(context, count)` paints, ten times a second. */
function filmCanvas() {
  navigator.mediaDevices.getUserMedia = async () => {
    const context = Object.assign(document.createElement('canvas'), { width: 128, height: 128 }).getContext('2d');
    const stream = context.canvas.captureStream();
    const [track] = stream.getTracks();
    let count = 0;
    const timer = setInterval(() => {
      if (track.readyState === 'ended') clearInterval(timer);
      globalThis.paintFrame(context, count++);
    }, 100);
    globalThis.track = track;
    return stream;
  };
}

test('the live photo tools', async (t) => {
  const { page } = await openTools(t, { args: TWO_CAMERAS });
  const live = page.getByRole('img', { name: 'The live result' });
  const isGone = () => page.locator('.live-result').waitFor({ state: 'detached' });

  await t.test('the camera can be switched, and the first is turned off', async () => {
    await button(page, 'Use the camera').click();
    await button(page, 'Switch camera').waitFor();
    const first = await page.evaluateHandle(() => document.querySelector('video').srcObject.getTracks()[0]);
    await button(page, 'Switch camera').click();
    await page.waitForFunction((old) => {
      const [track] = document.querySelector('video').srcObject.getTracks();
      return old.readyState === 'ended' && track.readyState === 'live' && track.label !== old.label;
    }, first);
    await button(page, 'Close the camera').click();
  });

  await t.test('the background goes, frame after frame, until Stop', async () => {
    await page.evaluate(filmCanvas);
    const film = (colour) =>
      page.evaluate((fillStyle) => {
        globalThis.paintFrame = (context) => Object.assign(context, { fillStyle }).fillRect(0, 0, 128, 128);
      }, colour);
    const hasAlpha = (alpha) =>
      page.waitForFunction((wanted) => {
        const canvas = document.querySelector('.live-result');
        return canvas?.width === 128 && canvas.getContext('2d').getImageData(64, 64, 1, 1).data[3] === wanted;
      }, alpha);
    await film('red');
    await useKeepsRed(page);
    await button(page, 'Use the camera').click();
    await button(page, 'Run live').click();
    await hasAlpha(255);
    await film('blue');
    await hasAlpha(0);
    await button(page, 'Stop').click();
    await isGone();
  });

  await t.test('a failure ends it, and leaves no picture behind', async () => {
    await button(page, 'Run live').click();
    await live.waitFor();
    await page.evaluate(() => {
      const real = createImageBitmap;
      globalThis.createImageBitmap = () => {
        globalThis.createImageBitmap = real;
        return Promise.reject(new Error('The frame is lost.'));
      };
    });
    await shows(page.getByRole('alert'), 'The frame is lost.');
    await isGone();
    await button(page, 'Run live').click();
    await live.waitFor();
    await page.evaluate(() => globalThis.track.dispatchEvent(new Event('ended')));
    await shows(page.getByRole('alert'), 'disconnected');
    await isGone();
    await button(page, 'Try again').click();
    await live.waitFor();
  });

  await t.test('another tool ends it', async () => {
    await chooseTool(page, 'Detect objects');
    await isGone();
  });

  await t.test('boxes are drawn on the frame in which they were found', { skip: skipWithoutFixtures() }, async () => {
    await page.evaluate(async () => {
      const photo = await createImageBitmap(await (await fetch('/fixtures/photos/astronaut.png')).blob());
      globalThis.paintFrame = (context, count) => {
        Object.assign(context, { fillStyle: 'black' }).fillRect(0, 0, 128, 128);
        if (count % 2) context.drawImage(photo, 0, 0, 128, 128);
      };
      globalThis.seen = [];
      new MutationObserver(() => {
        const found = /Found: (\w+)/.exec(document.querySelector('#live-outcome')?.textContent)?.[1];
        const pixels = found && document.querySelector('.live-result').getContext('2d').getImageData(0, 0, 128, 128);
        const isBlack = pixels?.data.every((value, at) => at % 4 === 3 || value < 8);
        if (found) globalThis.seen.push(`${found} on ${isBlack ? 'black' : 'the photo'}`);
      }).observe(document.body, { subtree: true, characterData: true });
    });
    await page.getByLabel('Use my own model').setInputFiles(fixturePath('models/yolox_nano/model.onnx'));
    await button(page, 'Run live').click();
    await page.waitForFunction(() => globalThis.seen.length >= 6 && new Set(globalThis.seen).size > 1);
    const seen = await page.evaluate(() => [...new Set(globalThis.seen)].sort());
    assert.deepEqual(seen, ['nothing on black', 'person on the photo']);
  });

  await t.test('leaving the view turns the camera off, and it stays off', async () => {
    await page.getByRole('link', { name: 'Studio' }).click();
    await page.waitForFunction(() => globalThis.track.readyState === 'ended');
    await page.getByRole('link', { name: 'Photo tools' }).click();
    await button(page, 'Use the camera').waitFor();
    assert.equal(await page.getByRole('alert').count(), 0);
  });
});
