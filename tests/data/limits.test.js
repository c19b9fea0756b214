// Each limit on data is met without the memory that it would take.
import assert from 'node:assert/strict';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { constants, deflateRawSync, gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { importPackage } from '../support/package.js';
import { folderOf, idx, numpy, plainPng, range, refusal } from './files.js';

const { readData } = await importPackage('data');

const assertTooLarge = (source, message, options) =>
  assert.rejects(readData(source, options), refusal(message, 'LIMIT_EXCEEDED'));

/** A zip whose directory says that each file unpacks to 4 GiB. */
function boastingZip(files) {
  const zip = Buffer.from(zipSync(files));
  for (let at = -1; (at = zip.indexOf('PK\x01\x02', at + 1)) >= 0;) zip.writeUInt32LE(2 ** 32 - 2, at + 24);
  return zip;
}

test('a zip that claims to unpack past a limit is refused from its directory', async () => {
  await assertTooLarge(boastingZip({ 'x.npy': numpy.images['|u1'] }), /x\.npy.*4294967294 bytes/);
  const many = Object.fromEntries(range(17).map((i) => [`${i}.npy`, numpy.images['|u1']]));
  await assertTooLarge(boastingZip(many), /unpacks to at least.*limit is 68719476736/);
});

test('a gzipped array is refused from its header', async () => {
  const classes = idx([1], [0]);
  await assertTooLarge([gzipSync(idx([3, 2 ** 15, 2 ** 15], [])), classes], /unpacks to 3221225488 bytes/);
  const header = "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 16384, 16384)}\n";
  const npy = Buffer.from(`\x93NUMPY\x01\x00${String.fromCharCode(header.length)}\x00${header}`, 'latin1');
  await assertTooLarge(
    [gzipSync(npy), numpy.classes.int64],
    new RegExp(`unpacks to ${npy.length + 3 * 2 ** 30} bytes`),
  );
});

test('other gzip is counted up to the limit, and not kept', async (t) => {
  const header = gzipSync('').subarray(0, 10);
  const blocks = deflateRawSync(Buffer.alloc(2 ** 24, '1,2\n'), { finishFlush: constants.Z_FULL_FLUSH });
  let most = 0;
  const watch = setInterval(() => (most = Math.max(most, process.memoryUsage().arrayBuffers)), 10);
  t.after(() => clearInterval(watch));
  await assertTooLarge(
    Buffer.concat([header, ...Array(129).fill(blocks), Buffer.alloc(8, 255)]),
    /unpacks to at least/,
  );
  assert.ok(most > 0 && most < 2 ** 29, `${most} bytes were held`);
});

test('an outsized file is not read', async () => {
  const folder = folderOf({ images: idx([2047, 1024, 1024], []), labels: idx([2047], Array(2047).fill(0)) });
  // The file is a hole, and takes no disk.
  truncateSync(join(folder, 'images'), 16 + 2047 * 2 ** 20);
  await assertTooLarge(folder, /images has 2146435088 bytes/);
});

test('too many files, and folders too deep', async () => {
  const image = await plainPng(0);
  await assertTooLarge(Array(2_000_001).fill(image), /2000001 files/);
  const deep = { [`${'a/'.repeat(33)}1.png`]: image };
  await assertTooLarge(zipSync(deep), /folders deep, and the limit is 32/);
  await assertTooLarge(folderOf(deep), /folders deep, and the limit is 32/);
});

test('too many classes, by number or by name', async () => {
  const images = idx([1, 2, 2], range(4));
  const classNumber = (number) =>
    Buffer.from([0, 0, 12, 1, 0, 0, 0, 1, ...Buffer.from(Int32Array.of(number).buffer).reverse()]);
  assert.equal((await readData([images, classNumber(65_535)])).labels.length, 65_536);
  await assertTooLarge([images, classNumber(65_536)], /65537 classes/);
  await assertTooLarge([images, classNumber(2 ** 31 - 1)], /2147483648 classes/);
  await assertTooLarge([images, idx([1], [0])], /65537 classes/, { labels: range(65_537).map(String) });
});
