// An image is read as it was at the call, whichever realm it comes from.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { holdImage } from '../../build/js/images/capture.js';
import { importPackage } from '../support/package.js';
import { bytesOf } from './pictures.js';

const cases = JSON.parse(readFileSync(new URL('image-cases.json', import.meta.url)));
const { file, rgba } = cases.opaque['RGB PNG'];

const { sequential } = await importPackage();
const model = await sequential({ input: [6, 9, 4], layers: [{ type: 'flatten', name: 'flat' }] }, { backend: 'wasm' });
after(() => model.dispose());
const see = async (image) => Uint8Array.from((await model.activations(image)).flat.data, (value) => 255 * value + 0.5);

test('pixels that are refilled between calls give each call its own frame', async () => {
  for (const data of [new Uint8ClampedArray(216), Buffer.alloc(216), new Uint8Array(new SharedArrayBuffer(216))]) {
    const frame = { data, width: 9, height: 6 };
    const calls = [10, 120, 250].map((level) => (data.fill(level), see(frame)));
    data.fill(0);
    assert.deepEqual(
      (await Promise.all(calls)).map((seen) => seen[3]),
      [10, 120, 250],
    );
  }
});

test("a file's bytes may be overwritten as soon as the call returns", async () => {
  const png = bytesOf(file);
  for (const Memory of [ArrayBuffer, SharedArrayBuffer]) {
    const bytes = new Uint8Array(new Memory(png.length));
    bytes.set(png);
    const calls = [see(bytes), see(bytes.buffer), see(holdImage(bytes))];
    bytes.fill(0);
    assert.deepEqual(await Promise.all(calls), Array(3).fill(bytesOf(rgba)));
  }
});

test('held pixels are copied once, and can be read again', async () => {
  const frame = { data: bytesOf(rgba), width: 9, height: 6 };
  const held = holdImage(frame);
  frame.data.fill(0);
  assert.equal(holdImage(held), held);
  assert.deepEqual([await see(held), await see(held)], Array(2).fill(bytesOf(rgba)));
});

test('bytes and pixels from another realm are images', async () => {
  const foreign = (bytes) => runInNewContext('Uint8Array.from(bytes)', { bytes });
  const [png, data] = [foreign(bytesOf(file)), foreign(bytesOf(rgba))];
  for (const image of [png, png.buffer, { data, width: 9, height: 6 }]) {
    assert.deepEqual(await see(image), bytesOf(rgba));
  }
});
