// The tests that hold alike under Node and in browsers: image files as cameras, editors and downloads leave them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import sharp from 'sharp';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { bytesOf, noise, quarters, UPRIGHT } from './pictures.js';

export const cases = JSON.parse(readFileSync(new URL('file-cases.json', import.meta.url)));

/** Decoders round differently, and a profile's curves widen that. */
export const ROUNDING = { stored: 1, shown: 3 };

export function assertNear(actual, expected, tolerance) {
  assert.equal(actual.length, expected.length);
  const gap = actual.reduce((most, value, at) => Math.max(most, Math.abs(value - expected[at])), 0);
  assert.ok(gap <= tolerance, `The bytes differ by up to ${gap}.`);
}

export const quarteredSvg = (attributes, opening = '') =>
  `${opening}<svg xmlns="http://www.w3.org/2000/svg" ${attributes}><path d="M0 0h40v20H0" fill="#ff0"/>` +
  '<path d="M0 0h20v10H0" fill="#f00"/><path d="M20 0h20v10H20" fill="#0f0"/><path d="M0 10h20v10H0" fill="#00f"/></svg>';

export function quartersOf({ rgb, size: [width, height] }) {
  return quarters({
    data: Uint8Array.from(rgb.flatMap((value, at) => (at % 3 === 2 ? [value, 255] : value))),
    width,
    height,
  });
}

const { data: speckles, ...sides } = noise(48, 64);
const speckled = () => sharp(speckles, { raw: { ...sides, channels: 4 } }).removeAlpha();
const JPEGS = {
  baseline: await speckled().jpeg().toBuffer(),
  progressive: await speckled().jpeg({ progressive: true }).toBuffer(),
  'restart-marked': Buffer.from(cases.restartJpeg, 'base64'),
};
const END_MARKER = Buffer.of(0xff, 0xd9);

/** `read(reader, bytes)` calls one of ./readers.js. */
export function testSavedFiles(read, pictures) {
  const refuses = (bytes, message, reader = 'input') =>
    assert.rejects(read(reader, bytes), { code: 'INVALID_DATA', message });

  for (const [name, { file, size, stored, shown }] of Object.entries(pictures)) {
    test(`${name}: a model gets the stored values, and a result has the colours that are shown`, async () => {
      const input = await read('input', bytesOf(file));
      assert.deepEqual(input.size, size);
      assertNear(input.rgb, bytesOf(stored), ROUNDING.stored);
      for (const reader of ['upscaled', 'cutOut']) {
        assertNear(await read(reader, bytesOf(file)), bytesOf(shown ?? stored), ROUNDING[shown ? 'shown' : 'stored']);
      }
    });
  }

  for (const name of ['small/coffee_display_p3.jpg', 'photos/rocket.jpg']) {
    test(`a cut-out of ${name} has the colours that LittleCMS gives`, { skip: skipWithoutFixtures() }, async () => {
      const file = readFileSync(fixturePath(name));
      assertNear(await read('cutOut', file), await sharp(file).raw().toBuffer(), ROUNDING.shown);
    });
  }

  test("a HEIC file's transparency is kept", async () => {
    const { rgb } = await read('input', bytesOf(cases.halfRedHeic));
    assertNear(rgb.slice(0, 3), [255, 127, 127], ROUNDING.stored);
  });

  test('a HEIC file that is cut short, or is HDR, is refused', async () => {
    const file = bytesOf(cases.everywhere.HEIC.file);
    for (const end of [40, -20]) await refuses(file.subarray(0, end), /damaged or incomplete HEIC/);
    await refuses(bytesOf(cases.hdrHeic), /HEIC image is HDR/);
  });

  test('a HEIC file that claims too many pixels is refused', async () => {
    const file = Buffer.from(cases.everywhere.HEIC.file, 'base64');
    for (const offset of [8, 12]) file.writeUInt32BE(60_000, file.indexOf('ispe') + offset);
    await assert.rejects(read('input', file), { code: 'LIMIT_EXCEEDED', message: /60000x60000/ });
  });

  test('an SVG file has its stated size, or else that of its viewBox', async () => {
    const opening = '\ufeff<?xml version="1.0"?>\n<!-- A logo -->\n<!DOCTYPE svg>\n';
    for (const [text, expected] of [
      [quarteredSvg('viewBox="0 0 40 20"'), UPRIGHT],
      [quarteredSvg('viewBox="0 0 40 20" width="100%" height="100%"', opening), UPRIGHT],
      [quarteredSvg('width="40" height="20"'), UPRIGHT],
      [quarteredSvg('viewBox="0 0 40 20" width="80"'), UPRIGHT.replace('40x20', '80x40')],
    ]) {
      assert.equal(quartersOf(await read('input', Buffer.from(text))), expected, text);
    }
    await refuses(Buffer.from(quarteredSvg('viewBox="0 0 40 20"').slice(0, -30)), /damaged or incomplete SVG/);
    await assert.rejects(read('input', Buffer.from(quarteredSvg('viewBox="0 0 20000 20000"'))), {
      code: 'LIMIT_EXCEEDED',
    });
  });

  for (const [kind, whole] of Object.entries(JPEGS)) {
    test(`a ${kind} JPEG reads the same without its end marker, or with bytes after it`, async () => {
      const expected = await read('input', whole);
      for (const file of [
        whole.subarray(0, -2),
        whole.subarray(0, -1),
        Buffer.concat([whole, Buffer.from('trailer')]),
      ]) {
        assert.deepEqual(await read('input', file), expected);
      }
      assert.deepEqual(await read('upscaled', whole.subarray(0, -2)), expected.rgb);
    });

    test(`a ${kind} JPEG that is cut short is refused`, async () => {
      const lastScan = whole.lastIndexOf(Buffer.of(0xff, 0xda));
      const ends = [0.3, 0.6, 0.9].map((share) => Math.round(lastScan + share * (whole.length - lastScan)));
      const isRestart = kind === 'restart-marked';
      for (const end of [200, ...ends, ...(isRestart ? [whole.lastIndexOf(Buffer.of(0xff, 0xd1))] : [])]) {
        const cut = whole.subarray(0, end);
        await refuses(cut, /damaged or incomplete JPEG/);
        await refuses(Buffer.concat([cut, Buffer.alloc(whole.length)]), /damaged or incomplete JPEG/);
      }
    });
  }

  test('a progressive JPEG that ends cleanly after one of its scans is refused', async () => {
    const { progressive } = JPEGS;
    const nextTables = Buffer.of(0xff, 0xc4);
    const afterFirst = progressive.indexOf(nextTables, progressive.indexOf(Buffer.of(0xff, 0xda)));
    for (const end of [afterFirst, progressive.lastIndexOf(nextTables)]) {
      await refuses(progressive.subarray(0, end), /damaged or incomplete JPEG/);
    }
  });

  test('a JPEG that was cut short and then given an end marker is refused, and a grey one is read', async () => {
    const patched = Buffer.concat([JPEGS.baseline.subarray(0, JPEGS.baseline.length >> 1), END_MARKER]);
    for (const reader of ['input', 'cutOut']) await refuses(patched, /damaged or incomplete JPEG/, reader);
    const grey = await sharp({ create: { ...sides, channels: 3, background: '#808080' } })
      .jpeg()
      .toBuffer();
    assert.deepEqual(new Set((await read('input', grey)).rgb), new Set([128]));
  });

  test('a 16-bit PNG that would be read as black is refused', async () => {
    for (const name of ['PNG of 12-bit values in 16 bits', 'PNG of bytes in 16 bits']) {
      await refuses(bytesOf(cases.withoutRange[name]), /16-bit samples that are all below 4096/);
    }
  });
}
