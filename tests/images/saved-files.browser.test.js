// Image files as people save them, in a browser.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { bytesOf, UPRIGHT } from './pictures.js';
import { openReaders } from './readers.js';
import { assertNear, cases, quarteredSvg, quartersOf, ROUNDING, testSavedFiles } from './saved-files.js';

let session;
before(async () => {
  session = await openBrowser({ webgl: 'none' });
  await session.page.evaluate(async () => {
    const { openReaders } = await import('/tests/images/readers.js');
    window.readers = await openReaders(await import('/dist/index.js'), await import('/dist/tasks.js'));
  });
});
after(() => session?.close());

/** With a `type`, the file is given as an image element. */
async function read(reader, bytes, type) {
  const { value, error } = await session.page.evaluate(
    ([reader, base64, type]) => {
      const file = new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))], { type });
      return window.readers[reader](type ? Object.assign(new Image(), { src: URL.createObjectURL(file) }) : file).then(
        (value) => ({ value: JSON.stringify(value) }),
        ({ code, message }) => ({ error: { code, message } }),
      );
    },
    [reader, Buffer.from(bytes).toString('base64'), type],
  );
  if (error) throw Object.assign(new Error(), error);
  return JSON.parse(value);
}

testSavedFiles(read, cases.everywhere);

test('cmyk.jpg gives what it gives under Node', { skip: skipWithoutFixtures() }, async (t) => {
  const underNode = await openReaders(await importPackage(), await importPackage('tasks'));
  t.after(() => underNode.dispose());
  const file = readFileSync(fixturePath('small/cmyk.jpg'));
  assertNear((await read('input', file)).rgb, (await underNode.input(file)).rgb, ROUNDING.stored);
});

test('a CMYK JPEG with a profile gives a model its stored values, and a result what the browser shows', async () => {
  const { file, stored } = cases.underNode['CMYK JPEG with a profile'];
  assertNear((await read('input', bytesOf(file))).rgb, bytesOf(stored), ROUNDING.stored);
  const drawn = await session.page.evaluate(async (file) => {
    const element = Object.assign(new Image(), { src: `data:image/jpeg;base64,${file}` });
    await element.decode();
    const context = new OffscreenCanvas(12, 8).getContext('2d');
    context.drawImage(element, 0, 0);
    return [...context.getImageData(0, 0, 12, 8).data.filter((_, at) => at % 4 !== 3)];
  }, file);
  assertNear(await read('upscaled', bytesOf(file)), drawn, ROUNDING.stored);
});

test('a TIFF file is refused by name', () =>
  assert.rejects(read('input', bytesOf(cases.underNode['16-bit RGB TIFF'].file)), { message: /is a TIFF image/ }));

test('an image element may hold an SVG with only a viewBox', async () => {
  const seen = quartersOf(await read('input', quarteredSvg('viewBox="0 0 40 20"'), 'image/svg+xml'));
  // An element whose file states no size is 300 by 150 pixels.
  assert.equal(seen, UPRIGHT.replace('40x20', '300x150'));
});

test('an element with a profile, and image data in Display P3, keep their look', async () => {
  const { file, stored, shown } = cases.everywhere['Display P3 PNG'];
  assertNear((await read('input', bytesOf(file), 'image/png')).rgb, bytesOf(stored), 0);
  assertNear(await read('upscaled', bytesOf(file), 'image/png'), bytesOf(shown), ROUNDING.shown);
  const first = await session.page.evaluate(
    (rgb) =>
      window.readers.upscaled(new ImageData(Uint8ClampedArray.of(...rgb, 255), 1, 1, { colorSpace: 'display-p3' })),
    [...bytesOf(stored).subarray(0, 3)],
  );
  assertNear(first, bytesOf(shown).subarray(0, 3), ROUNDING.shown);
});
