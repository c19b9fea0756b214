// An image is read as it was at the call, whichever realm it comes from.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { imagesToTensor } from '../../build/js/bridge/image-tensors.js';
import { holdImage } from '../../build/js/images/capture.js';
import { importPackage } from '../support/package.js';
import { bytesOf } from './pictures.js';
import { openReaders } from './readers.js';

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

test('a task reads the pixels of the call', async (t) => {
  const readers = await openReaders(await importPackage(), await importPackage('tasks'));
  t.after(() => readers.dispose());
  const frame = { data: new Uint8Array(216), width: 9, height: 6 };
  const calls = [];
  for (const reader of [readers.upscaled, readers.cutOut]) {
    for (const level of [10, 250]) calls.push((frame.data.fill(level), reader(frame)));
  }
  frame.data.fill(0);
  assert.deepEqual(
    (await Promise.all(calls)).map(([red]) => red),
    [10, 250, 10, 250],
  );
});

test('a list of images is read as it was at the call, also where it holds one image twice', async () => {
  const connection = { host: { prepareImage: async ({ data }) => ({ data: data.slice(0, 1), shape: [1, 1, 1] }) } };
  const frames = [10, 20, 30, 40, 50].map((level) => ({ data: new Uint8Array(4).fill(level), width: 1, height: 1 }));
  const list = [...frames, frames[0], frames[4]];
  const reading = imagesToTensor(connection, list, [1, 1, 1]);
  for (const { data } of list.splice(0)) data.fill(0);
  assert.deepEqual([...(await reading).data], [10, 20, 30, 40, 50, 10, 50]);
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
