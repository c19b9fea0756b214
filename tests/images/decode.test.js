import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { captureImage } from '../../build/js/images/capture.js';
import { decodeCaptured } from '../../build/js/images/decode.js';
import { declaredSize } from '../../build/js/images/declared-size.js';
import { serve } from '../sources/server.js';
import { bytesOf, giant, quarters, UPRIGHT } from './pictures.js';

const cases = JSON.parse(readFileSync(new URL('image-cases.json', import.meta.url)));
const png = bytesOf(cases.opaque['RGB PNG'].file);

function giantBmp() {
  const file = Buffer.from(cases.sized.BMP, 'base64');
  file.writeInt32LE(60_000, 18);
  file.writeInt32LE(-60_000, 22);
  return file;
}

const decodeImage = async (source) => decodeCaptured(await captureImage(source), { colours: 'stored' });

for (const [name, { file, rgba }] of Object.entries(cases.opaque)) {
  test(`a ${name} gives its stored pixels`, async () => {
    assert.deepEqual(await decodeImage(bytesOf(file)), { data: bytesOf(rgba), width: 9, height: 6 });
  });
}

test('a JPEG is upright in all eight orientations', async () => {
  const seen = await Promise.all(cases.oriented.map(async (file) => quarters(await decodeImage(bytesOf(file)))));
  assert.deepEqual(seen, Array(8).fill(UPRIGHT));
});

test('alpha is kept, and not multiplied in', async () => {
  assert.deepEqual([...(await decodeImage(bytesOf(cases.halfRed))).data.subarray(0, 4)], [255, 0, 0, 128]);
});

test('a Blob, a buffer and a URL give the same pixels', async (t) => {
  const { origin } = await serve(t, { '/a.png': png });
  for (const source of [new Blob([png]), png.buffer, `${origin}/a.png`, new URL(`${origin}/a.png`)]) {
    assert.deepEqual(await decodeImage(source), await decodeImage(png));
  }
});

test('headers tell the size', () => {
  const files = [...Object.values(cases.sized), ...Object.values(cases.opaque).map(({ file }) => file)];
  for (const file of files) assert.deepEqual(declaredSize(bytesOf(file)), [9, 6]);
});

test('what is no image says what it is', async (t) => {
  const { origin } = await serve(t, { '/page.png': '<!DOCTYPE html><title>Home</title>' });
  const text = (string) => new TextEncoder().encode(string);
  for (const [source, code, message] of [
    [giant(png), 'LIMIT_EXCEEDED', /60000x60000/],
    [giantBmp(), 'LIMIT_EXCEEDED', /60000x60000/],
    [png.subarray(0, 120), 'INVALID_DATA', /damaged or incomplete PNG/],
    [bytesOf(cases.oriented[0]).subarray(0, -60), 'INVALID_DATA', /damaged or incomplete JPEG/],
    [new Uint8Array(0), 'INVALID_DATA', /is empty/],
    [text('version https://git-lfs.github.com/spec/v1'), 'INVALID_DATA', /Git LFS/],
    [text('some words'), 'INVALID_DATA', /no known image format/],
    [{ data: new Uint8Array(12), width: 2, height: 2 }, 'INVALID_DATA', /2x2 with 12 bytes/],
    [42, 'INVALID_DATA', /no image/],
    ['no-such-image.png', 'IO_ERROR', /no-such-image\.png: there is no such file/],
    [`${origin}/missing.png`, 'IO_ERROR', /missing\.png.*404/],
    [`${origin}/page.png`, 'IO_ERROR', /page\.png.*returned HTML/],
  ]) {
    await assert.rejects(decodeImage(source), { name: 'ConvletError', code, message });
  }
});
