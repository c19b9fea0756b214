import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { folderOf, idx, numpy, plain, range, refusal } from './files.js';

const { listParts, readData } = await importPackage('data');

const CLEAN = { bytes: range(60), shape: [3, 4, 5, 1], targets: [2, 0, 1], labels: ['0', '1', '2'] };
const [images, classes] = [idx([3, 4, 5], range(60)), idx([3], [2, 0, 1])];
const read = async (...given) => plain(await readData(...given));

test('an IDX pair reads in either order, gzipped or not, loose, zipped or in a folder', async () => {
  const named = { 'a-images-idx3-ubyte.gz': gzipSync(images), 'a-labels.idx1-ubyte': classes };
  const twins = folderOf({ ...named, 'a-images-idx3-ubyte': images, 'README.md': 'Notes', '.DS_Store': 'x' });
  for (const source of [[images, classes], [classes, gzipSync(images)], zipSync(named), twins]) {
    assert.deepEqual(await read(source), CLEAN);
  }
});

test('parts are chosen by name, and never guessed', async () => {
  const folder = folderOf({
    'train-part10-images': idx([1, 4, 5], range(20, 40)),
    'train-part10-labels': idx([1], [1]),
    'train-part2-images': idx([2, 4, 5], range(40)),
    'train-part2-labels': idx([2], [2, 0]),
    't10k-images': idx([1, 4, 5], range(20)),
    't10k-labels': idx([1], [0]),
    'labels.txt': '\ufeffzebra\r\n10\r\n猫\r\n',
  });
  assert.deepEqual(await listParts(folder), ['train', 'test']);
  assert.deepEqual(await read(folder, { part: 'train' }), { ...CLEAN, labels: ['zebra', '10', '猫'] });
  assert.deepEqual((await read(folder, { part: 'train', labels: ['10', '猫', 'zebra'] })).targets, [1, 2, 0]);
  await assert.rejects(readData(folder, { part: 'train', labels: ['10', '猫', 'Zebra'] }), refusal(/"zebra"/));
  assert.deepEqual((await read(folder, { part: 'test' })).shape, [1, 4, 5, 1]);
  await assert.rejects(readData(folder), refusal(/parts train, test.*`part`/));
  await assert.rejects(readData(folder, { part: 'validation' }), refusal(/no validation part/));
  await assert.rejects(readData([images, classes], { part: 'test' }), refusal(/no test part/));
});

test('the bundled sample has its names', async () => {
  const { inputs, targets, labels } = await readData(new URL('../../data/fashion-mnist', import.meta.url), {
    part: 'test',
  });
  assert.deepEqual(inputs.shape, [1000, 28, 28, 1]);
  assert.deepEqual([labels.length, labels[targets[0]]], [10, 'Ankle boot']);
});

test("MNIST's three pairs join to the original file", { skip: skipWithoutFixtures() }, async () => {
  const { inputs, targets } = await readData(fixturePath('data/mnist'), { part: 'train' });
  const digest = createHash('md5')
    .update(idx([60000, 28, 28], []))
    .update(inputs.data)
    .digest('hex');
  assert.equal(digest, '6bbc9ace898e44ae57da46a324031adb');
  assert.deepEqual([...targets.subarray(0, 5)], [5, 0, 4, 1, 9]);
});

test('CIFAR-10 comes out channels-last, with its names', { skip: skipWithoutFixtures() }, async () => {
  const { inputs, targets, labels } = await readData(fixturePath('data/cifar10'), { part: 'test' });
  const file = readFileSync(fixturePath('data/cifar10/test_0.bin'));
  assert.deepEqual([inputs.shape, labels[targets[0]]], [[1000, 32, 32, 3], 'cat']);
  assert.deepEqual(
    [...inputs.data.subarray(3072 + 3 * 40, 3072 + 3 * 41)],
    [0, 1024, 2048].map((plane) => file[3074 + plane + 40]),
  );
});

test('CIFAR-10 is not taken for IDX when its first pixels look like that header', async () => {
  const record = Buffer.concat([Buffer.from([0, 0, 8, 3]), Buffer.alloc(3069)]);
  assert.deepEqual((await read(folderOf({ 'data_batch_1.bin': record }))).shape, [1, 32, 32, 3]);
  await assert.rejects(
    readData(folderOf({ 'data_batch_1.bin': Buffer.alloc(3000, 1) })),
    refusal(/3000 bytes.*CIFAR-10/),
  );
});

test('every dtype, byte order, memory order and version of .npy gives the same pixels', async () => {
  assert.equal(Object.keys(numpy.images).length, 23);
  for (const [name, file] of Object.entries(numpy.images)) {
    assert.deepEqual(await read([file, numpy.classes.int64]), CLEAN, name);
  }
});

test('classes may be numbers, a column, one-hot rows or names', async () => {
  const pixels = numpy.images['|u1'];
  for (const [name, file] of Object.entries(numpy.classes)) assert.deepEqual(await read([pixels, file]), CLEAN, name);
  for (const file of Object.values(numpy.names)) {
    assert.deepEqual(await read([pixels, file]), { ...CLEAN, labels: ['10', 'zebra😀', '猫'] });
  }
  assert.deepEqual(await read([pixels, numpy.byteNames]), { ...CLEAN, targets: [1, 0, 0], labels: ['cat', 'dog'] });
});

test('scaled floats, regression targets and masks stay as they are', async () => {
  const floats = range(60).map((value) => value / 64);
  const regression = await read([numpy.scaled, numpy.regression]);
  assert.deepEqual(regression, { floats, shape: CLEAN.shape, targets: [0.5, -1.25, 3], labels: [] });
  const { targets } = await readData([numpy.images['|u1'], numpy.masks]);
  assert.deepEqual(targets, { data: Int32Array.from(range(60), (value) => value % 3), shape: [3, 4, 5] });
});

test('channels that come first are moved last', async () => {
  for (const file of [numpy.colour, numpy.colourFirst]) {
    assert.deepEqual(await read([file, numpy.classes.int64]), { ...CLEAN, bytes: range(225), shape: [3, 5, 5, 3] });
  }
  const doubtful = [idx([1, 3, 1, 2], range(6)), idx([1], [0])];
  await assert.rejects(readData(doubtful), refusal(/`layout`/));
  assert.deepEqual((await read(doubtful, { layout: 'nchw' })).bytes, [0, 2, 4, 1, 3, 5]);
});

test('arrays are resized to the shape that is asked for', async () => {
  const data = await read([idx([2, 2, 2], [10, 20, 30, 40, 0, 0, 200, 200]), idx([2], [0, 1])], { shape: [1, 1, 3] });
  assert.deepEqual(
    [data.shape, data.bytes],
    [
      [2, 1, 1, 3],
      [25, 25, 25, 100, 100, 100],
    ],
  );
});

test('an .npz is read by the names of its arrays', async () => {
  assert.deepEqual(await read(numpy.keras, { part: 'train' }), CLEAN);
  assert.deepEqual((await read(numpy.keras, { part: 'test' })).targets, [2, 0]);
  assert.deepEqual(await read(numpy.positional), CLEAN);
  assert.deepEqual(await read(numpy.withNames), { ...CLEAN, labels: ['a', 'b', 'c'] });
  assert.deepEqual(await listParts(folderOf({ 'train.npz': numpy.positional, 'val.npz': numpy.positional })), [
    'train',
    'validation',
  ]);
  await assert.rejects(readData(numpy.unclear), refusal(/first, second, third.*`arrays`/));
  assert.deepEqual(await read(numpy.unclear, { arrays: ['first', 'second'] }), CLEAN);
});

test('damaged, mismatched and foreign files say what is wrong', async () => {
  const stored = gzipSync(images, { level: 0 });
  const flipped = Buffer.from(stored).fill(7, 40, 41);
  const damagedZip = Buffer.from(numpy.positional).fill(99, 200, 201);
  for (const [source, message, code] of [
    [[images.subarray(0, 50), classes], /cut short.*needs 60 bytes/],
    [[idx([2 ** 32 - 1, 2 ** 32 - 1, 2], []), classes], /cut short/],
    [[stored.subarray(0, 60), classes], /damaged or cut short/],
    [[flipped, classes], /damaged or cut short/],
    [damagedZip, /arr_0\.npy is damaged/],
    [numpy.positional.subarray(0, 400), /incomplete zip/],
    [[images, idx([2], [0, 1])], /\[3, 4, 5\].*\[2\]/],
    [images, /one array/],
    [folderOf({ 'a-images': images, 'a-labels': classes, 'b-images': images }), /b-images has no array of labels/],
    [folderOf({ 'a-images': images, 'a-labels': classes, 'b.npy': numpy.masks }), /several formats/],
    [folderOf({ 'a-images.gz': '<!DOCTYPE html>', 'a-labels': classes }), /a-images\.gz is an HTML page/],
    [[numpy.deep, numpy.classes.int64], /sample 0 holds 1000/],
    [[numpy.images['|u1'], numpy.objects], /pickled/, 'UNSUPPORTED'],
    [[numpy.images['|u1'], numpy.complex], /<c8/, 'UNSUPPORTED'],
    [[idx(Array(9).fill(1), [0]), classes], /9 axes/, 'LIMIT_EXCEEDED'],
    [folderOf(), /no files/],
    [join(folderOf(), 'nothing'), /nothing: there is no such file/, 'IO_ERROR'],
    [7, /is no file/],
  ]) {
    await assert.rejects(readData(source), refusal(message, code));
  }
  await assert.rejects(readData([images, classes], { labels: ['a', 'b'] }), refusal(/class number 2, but only 2/));
  await assert.rejects(readData([images, classes], { size: 3 }), refusal(/"size"/, 'INVALID_OPTION'));
  await assert.rejects(readData([images, classes], { signal: AbortSignal.abort('stop') }), /stop/);
});
