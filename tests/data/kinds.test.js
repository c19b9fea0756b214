// The scale of a set's inputs and the kind of its targets are settled once for all its parts, or asked for.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { sequential } from '../support/disposal.js';
import { csv, noise, npy } from '../support/jobs.js';
import { importPackage } from '../support/package.js';
import { folderOf, plainPng, range, refusal } from './files.js';

const { listParts, readData } = await importPackage('data');

const SHAPE = [4, 8, 8];
const pixels = noise(4, 1);
const asFloats = (change = (pixel) => pixel) => Float32Array.from(pixels, change);
const classes = npy(Uint8Array.of(0, 1, 0, 1), [4]);
const withInputs = (train, held) =>
  folderOf({
    'x_train.npy': npy(train, SHAPE),
    'y_train.npy': classes,
    'x_test.npy': npy(held, SHAPE),
    'y_test.npy': classes,
  });
const withTargets = (train, held = train) =>
  folderOf({
    'x_train.npy': npy(pixels, SHAPE),
    'y_train.npy': train,
    'x_test.npy': npy(pixels, SHAPE),
    'y_test.npy': held,
  });
const inputsOf = async (folder, part, more) => (await readData(folder, { part, ...more })).inputs.data;
const meaning = ({ targets, labels, targetKind }) => [targetKind, labels, [...(targets.data ?? targets)]];

test('a stray fraction does not change the scale', async () => {
  const folder = withInputs(asFloats().fill(0.25, 7, 8), asFloats());
  assert.deepEqual(await inputsOf(folder, 'train'), pixels.slice().fill(0, 7, 8));
  assert.deepEqual(await inputsOf(folder, 'test'), pixels);
});

test('a part in doubt follows the others, and a set in doubt is asked about', async () => {
  const resampled = asFloats((pixel) => Math.min(pixel + 0.25, 255));
  assert.deepEqual(await inputsOf(withInputs(resampled, asFloats()), 'train'), pixels);
  const dark = pixels.map((pixel) => pixel & 1);
  assert.deepEqual(await inputsOf(withInputs(pixels, dark), 'test'), dark);

  for (const doubtful of [resampled, asFloats().fill(-1, 7, 8), Int32Array.from(pixels).fill(300, 7, 8)]) {
    const folder = withInputs(doubtful, doubtful);
    await assert.rejects(inputsOf(folder, 'train'), refusal(/x_train.npy: sample 0 holds .*`inputKind`/));
    assert.deepEqual(await inputsOf(folder, 'test', { inputKind: 'values' }), Float32Array.from(doubtful));
  }
  assert.deepEqual(await inputsOf(withInputs(resampled, resampled), 'test', { inputKind: 'pixels' }), pixels);
  const scaled = asFloats((pixel) => pixel / 255);
  assert.deepEqual(await inputsOf(withInputs(scaled, scaled), 'train'), scaled);
  await assert.rejects(inputsOf(withInputs(scaled, scaled), 'train', { inputKind: 'pixels' }), refusal(/no pixels/));
});

test('masks of 0 and 1 are the same values as floats', async () => {
  const mask = pixels.map((pixel) => pixel & 1);
  for (const x of [npy(mask, SHAPE), npy(mask, SHAPE, '|b1'), npy(Int32Array.from(mask), SHAPE)]) {
    const { inputs } = await readData(folderOf({ 'x.npy': x, 'y.npy': classes }));
    assert.deepEqual(inputs.data, Float32Array.from(mask));
  }
  const white = folderOf({ 'x.npy': npy(new Uint8Array(256).fill(1), SHAPE), 'y.npy': classes });
  assert.deepEqual(await inputsOf(white, undefined, { shape: [2, 2] }), new Uint8Array(16).fill(255));
});

test('whole-number targets are values under mse', { skip: skipWithoutFixtures() }, async () => {
  const floats = folderOf({ 'x.npy': npy(pixels, SHAPE), 'y.npy': npy(Float32Array.of(1500, 2300, 9000, 2300), [4]) });
  const prices = [610_000, 120_000, 330_000, 120_000];
  // A model that gives 0 has the targets' mean square as its loss.
  const model = await sequential({
    input: [8, 8, 1],
    layers: [{ type: 'rescaling', scale: 0 }, { type: 'globalMaxPool2d' }],
  });
  for (const [source, values] of [
    [fixturePath('small/regression.csv'), [1500, 2300, 9000]],
    [floats, [1500, 2300, 9000, 2300]],
    [folderOf({ 'x.npy': npy(pixels, SHAPE), 'y.npy': npy(Int32Array.from(prices), [4]) }), prices],
  ]) {
    const { inputs, targets, labels } = await readData(source);
    for (const data of [
      { inputs, targets, labels },
      { inputs, targets },
    ]) {
      const { loss } = await model.evaluate(data, { loss: 'mse' });
      assert.ok(Math.abs(loss / (values.reduce((sum, value) => sum + value ** 2, 0) / values.length) - 1) < 1e-6);
    }
  }
});

test('targets are read as the other parts show them to be', async () => {
  const read = async (train, held) => meaning(await readData(withTargets(train, held), { part: 'test' }));
  const whole = npy(Float32Array.of(1, 0, 1, 2), [4]);
  assert.deepEqual(await read(whole), ['classes', ['0', '1', '2'], [1, 0, 1, 2]]);
  assert.deepEqual(await read(npy(Float32Array.of(1, 0.5, 1, 2), [4]), whole), ['values', [], [1, 0, 1, 2]]);
  const [oneHot, multiHot] = [
    [1, 0, 0, 1, 1, 0, 0, 1],
    [1, 1, 0, 0, 1, 0, 0, 1],
  ];
  const rows = (values) => npy(Uint8Array.from(values), [4, 2]);
  assert.deepEqual(await read(rows(oneHot)), ['classes', ['0', '1'], [0, 1, 0, 1]]);
  assert.deepEqual(await read(rows(multiHot), rows(oneHot)), ['tags', ['0', '1'], oneHot]);
});

test('images among the targets are pictures or masks, by their shades', async () => {
  const read = (values, shape = SHAPE, more) => readData(withTargets(npy(values, shape)), { part: 'train', ...more });
  for (const stored of [pixels, asFloats()]) {
    const { targets, targetKind } = await read(stored);
    assert.deepEqual([targetKind, targets], ['pixels', { data: pixels, shape: [...SHAPE, 1] }]);
  }
  assert.deepEqual((await read(pixels, SHAPE, { shape: [4, 4] })).targets.shape, [4, 4, 4, 1]);
  const mask = await read(pixels.map((pixel) => pixel % 3));
  assert.deepEqual([mask.targetKind, mask.labels], ['classes', ['0', '1', '2']]);
});

const headings = range(16).map((index) => `pixel${index}`);
const table = (heads, rows) => csv([[...heads, ...headings], ...rows.map((row) => [...row, ...range(16, 100)])]);
const readTable = async (heads, rows, options) =>
  meaning(await readData(folderOf({ 'a.csv': table(heads, rows) }), options));

test('a table has tags in columns of 0 and 1, or listed in a cell', async () => {
  const rows = [
    [1, 0],
    [1, 1],
    [0, 0],
  ];
  assert.deepEqual(await readTable(['cat', 'dog'], rows), ['tags', ['cat', 'dog'], [1, 0, 1, 1, 0, 0]]);
  assert.deepEqual(await readTable(['cat', 'dog'], rows, { labels: ['dog', 'cat'] }), [
    'tags',
    ['dog', 'cat'],
    [0, 1, 1, 1, 0, 0],
  ]);
  const sizes = [
    [2.5, 3],
    [4, 5],
  ];
  await assert.rejects(readTable(['w', 'h'], sizes), refusal(/`labelColumn`/));
  assert.deepEqual(await readTable(['w', 'h'], sizes, { labelColumn: ['h', 'w'] }), [
    'values',
    ['h', 'w'],
    [3, 2.5, 5, 4],
  ]);

  await assert.rejects(readTable(['label'], [['cat'], ['cat;dog']]), refusal(/"cat;dog".*`targetKind`/));
  const listed = await readTable(['label'], [['cat'], ['cat;dog'], ['']], { targetKind: 'tags' });
  assert.deepEqual(listed, ['tags', ['cat', 'dog'], [1, 0, 1, 1, 0, 0]]);
});

test('twin labels are named, and kept or merged on request', async () => {
  const rows = [['CAT'], ['cat'], ['cat.'], ['cat'], ['dog']];
  await assert.rejects(readTable(['label'], rows), refusal(/"CAT" and "cat" and "cat\.".*`twinLabels`/));
  assert.deepEqual(await readTable(['label'], rows, { twinLabels: 'merge' }), [
    'classes',
    ['cat', 'dog'],
    [0, 0, 0, 0, 1],
  ]);
  assert.deepEqual((await readTable(['label'], rows, { twinLabels: 'keep' }))[1], ['CAT', 'cat', 'cat.', 'dog']);
  assert.deepEqual((await readTable(['label'], [['C'], ['C++'], ['-1'], ['1']]))[1], ['-1', '1', 'C', 'C++']);

  const image = await plainPng(9);
  const folder = folderOf({
    'sea_lion/1.png': image,
    'sea lion/1.png': image,
    'sea lion/2.png': image,
    'seal/1.png': image,
  });
  await assert.rejects(readData(folder), refusal(/"sea lion" and "sea_lion"|"sea_lion" and "sea lion"/));
  assert.deepEqual(meaning(await readData(folder, { twinLabels: 'merge' })), [
    'classes',
    ['sea lion', 'seal'],
    [0, 0, 0, 1],
  ]);
});

test('unmarked files beside a test set are the training part', async () => {
  const tables = folderOf({ 'data.csv': table(['label'], [[0], [1], [1]]), 'test.csv': table(['label'], [[1]]) });
  const x = npy(pixels, SHAPE);
  const arrays = folderOf({ 'x.npy': x, 'y.npy': classes, 'x_test.npy': x, 'y_test.npy': classes });
  for (const [folder, count] of [
    [tables, 3],
    [arrays, 4],
  ]) {
    assert.deepEqual(await listParts(folder), ['train', 'test']);
    await assert.rejects(readData(folder), refusal(/`part`/));
    assert.equal((await readData(folder, { part: 'train' })).targets.length, count);
  }
});

test('targets that only look like classes or pictures are asked about, or read as values', async () => {
  const decimals = range(60).map((at) => [at === 7 ? 'NA' : at + 0.5]);
  await assert.rejects(readTable(['label'], decimals), refusal(/"NA".*plain number/));
  await assert.rejects(
    readTable(
      ['label'],
      range(60).map((at) => [`$${at}`]),
    ),
    refusal(/60 different labels/),
  );
  await assert.rejects(readTable(['label'], [['shoe'], ['bright'], ['shoe bright']]), refusal(/several tags/));
  await assert.rejects(readTable(['x', 'y'], [[2.5, 3]]), refusal(/"x" stands beside the pixels/));
  const unheaded = csv(range(20).map((at) => [110 + at, ...range(15, 30), at === 3 ? 5 : 0]));
  await assert.rejects(readData(folderOf({ 'a.csv': unheaded })), refusal(/`labelColumn`/));

  const points = await readData(withTargets(npy(Int32Array.from(range(24, 90)), [4, 3, 2])), { part: 'train' });
  assert.deepEqual(meaning(points), ['values', [], range(24, 90)]);
  const ages = folderOf({ '18/a.png': await plainPng(1), '63/b.png': await plainPng(2) });
  assert.deepEqual(meaning(await readData(ages, { targetKind: 'values' })), ['values', [], [18, 63]]);
});
