// Zips and gzips as other systems write them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import { zipSync } from 'fflate';
import { importPackage } from '../support/package.js';
import { idx, plain, plainPng, range, refusal } from './files.js';

const { readData } = await importPackage('data');

const [dark, light] = await Promise.all([plainPng(10), plainPng(200)]);

/** Each character of `name` is one byte of the first folder's name, which is not flagged as UTF-8. */
function zipWithFolder(name, slash = '/') {
  const standIn = 'Q'.repeat(name.length);
  const files = { [standIn + slash]: new Uint8Array(), [`${standIn}${slash}1.png`]: dark, [`Bee${slash}1.png`]: light };
  return Buffer.from(Buffer.from(zipSync(files)).toString('latin1').replaceAll(standIn, name), 'latin1');
}

const labelsOf = async (...given) => (await readData(...given)).labels;

test('names from Windows are in code page 437, with either slash', async () => {
  // Python: 'Käfer'.encode('cp437')
  assert.deepEqual(await labelsOf(zipWithFolder('K\x84fer')), ['Bee', 'Käfer']);
  assert.deepEqual(await labelsOf(zipWithFolder('K\x84fer', '\\')), ['Bee', 'Käfer']);
});

test('names from macOS are in UTF-8 without saying so', async () => {
  assert.deepEqual(await labelsOf(zipWithFolder('Ka\xcc\x88fer')), ['Bee', 'Käfer']);
});

test('names in another code page need their encoding', async () => {
  // Python: '猫狗'.encode('gbk')
  const zip = zipWithFolder('\xc3\xa8\xb9\xb7');
  await assert.rejects(readData(zip), refusal(/`encoding`/));
  assert.deepEqual(await labelsOf(zip, { encoding: 'gbk' }), ['Bee', '猫狗']);
});

async function zipWith(options) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...options });
  await writer.add('a/1.png', new Uint8ArrayReader(new Uint8Array(dark)));
  await writer.add('b/1.png', new Uint8ArrayReader(new Uint8Array(light)));
  return writer.close();
}

test('zip64 is read, and an encrypted zip is refused', async () => {
  assert.deepEqual(plain(await readData(await zipWith({ zip64: true }), { shape: [1, 1] })).bytes, [10, 200]);
  await assert.rejects(readData(await zipWith({ password: 'x' })), refusal(/is encrypted/, 'UNSUPPORTED'));
});

test('a changed byte or a missing end is noticed', async () => {
  const images = idx([2, 300, 300], range(180_000));
  for (const level of [0, 6]) {
    const zip = Buffer.from(zipSync({ images, labels: idx([2], [0, 1]) }, { level }));
    assert.deepEqual(Buffer.from((await readData(zip)).inputs.data), images.subarray(16));
    await assert.rejects(readData(zip.subarray(0, -30)), refusal(/damaged or incomplete zip/));
    zip[zip.length >> 1] ^= 1;
    await assert.rejects(readData(zip), refusal(/images is damaged/));
  }
});

test('joined gzip files are read whole where the platform can, and never in part', async () => {
  const rows = ['label,a,b,c,d\n0,1,2,3,4\n', '1,5,6,7,8\n'];
  await readData(Buffer.concat(rows.map((text) => gzipSync(text))), { shape: [4] }).then(
    (data) => assert.deepEqual([...data.inputs.data], range(8, 1)),
    (error) => assert.match(error.message, /several gzip files joined/),
  );
});
