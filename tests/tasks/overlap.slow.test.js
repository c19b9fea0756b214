// Photos are decoded and painted while the engine works, and a run gives and fails as if they were not.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { openAsBlob } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { folderOf, refusal } from '../data/files.js';
import { kept } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { maskFiles } from './scenes.js';
import { smallBackbone } from './small-backbone.js';

const { trainSegmenter } = await importPackage('tasks');
const { listPhotos } = await importPackage('data');
const backbone = await smallBackbone(await importPackage());
const PHOTOS = 8;
const files = await maskFiles(PHOTOS);
const folder = folderOf(files);
const set = await listPhotos(folder);
// Without a cache, every view reads its photos. An epoch is one chunk.
const options = { backbone, seed: 3, epochs: 4, fineTune: false, size: [32, 32], threads: 1, cacheBytes: 0 };

/** `read(photo, count)` stands in for the `count`th read of any photo. */
function readingBy(read) {
  let count = 0;
  return { ...set, photos: set.photos.map((photo) => ({ ...photo, read: () => read(photo, ++count) })) };
}

async function weightsFrom(source, more) {
  return (await kept(trainSegmenter(source, { ...options, ...more }))).model.save();
}

/** Gives `[result, stages]`, of which the second has the `{ name, startTime, duration }` of each measure. */
async function withStages(work) {
  const stages = [];
  const observer = new PerformanceObserver((list) => stages.push(...list.getEntries()));
  observer.observe({ type: 'measure' });
  const result = await work();
  stages.push(...observer.takeRecords());
  observer.disconnect();
  return [result, stages];
}

const named = (stages, stage) => stages.filter(({ name }) => name === `convlet: ${stage}`);

// With one thread, the engine starts no workers of its own.
const workers = [];
process.on('worker', (worker) => workers.push(worker));
const runningWorkers = () => workers.filter(({ threadId }) => threadId !== -1);

/** The number of reads by the end of each epoch. */
const readsByEpoch = [];
let reads = 0;
const [usual, usualStages] = await withStages(() =>
  weightsFrom(
    readingBy((photo, count) => ((reads = count), photo.read())),
    { onProgress: ({ result }) => result && readsByEpoch.push(reads) },
  ),
);

test("the last epoch's photos are being read before the epoch before it ends", async () => {
  // Each photo is read once before training, and once for each mild view, which are those of the last epoch.
  const firstOfLastEpoch = reads - PHOTOS + 1;
  assert.ok(readsByEpoch.at(-2) >= firstOfLastEpoch, `${readsByEpoch} reads`);

  // That read is held back until the epoch before has ended, which it must not need.
  let release;
  const ended = new Promise((resolve) => (release = resolve));
  const source = readingBy(async (photo, count) => (count === firstOfLastEpoch && (await ended), photo.read()));
  const onProgress = ({ result }) => result?.epoch === options.epochs - 2 && release();
  assert.deepEqual(await weightsFrom(source, { onProgress }), usual);
});

test('a worker decodes each photo and paints each view, and ends with the run', () => {
  assert.equal(named(usualStages, 'worker decoding').length, reads);
  assert.equal(named(usualStages, 'worker painting').length, options.epochs * PHOTOS);
  assert.ok(workers.length > 0);
  assert.deepEqual([runningWorkers(), performance.getEntriesByType('measure')], [[], []]);
});

test('the order in which photos arrive does not change the result', async () => {
  async function readLate(photo, count) {
    for (let turns = (37 * count) % 50; turns > 0; turns--) await turn();
    return photo.read();
  }
  assert.deepEqual(await weightsFrom(readingBy(readLate)), usual);
});

test('nor does the death of the worker', async () => {
  const source = readingBy((photo, count) => {
    if (count === 2 * PHOTOS) void runningWorkers()[0].terminate();
    return photo.read();
  });
  const [weights, stages] = await withStages(() => weightsFrom(source));
  assert.ok(named(stages, 'worker painting').length < options.epochs * PHOTOS);
  assert.deepEqual(weights, usual);
});

test('nor do Blobs that are backed by files, which cannot be sent to a worker', async () => {
  const pathOf = (photo) => join(folder, 'images', photo.name.split(/[/\\]/).at(-1));
  assert.deepEqual(await weightsFrom(readingBy((photo) => openAsBlob(pathOf(photo)))), usual);
});

test('a photo that fails ahead of its epoch lets the epochs before it end', async () => {
  const source = readingBy(async (photo, count) => (count === reads ? new Blob(['no image']) : photo.read()));
  const ended = [];
  const onProgress = ({ result }) => result && ended.push(result.epoch);
  await assert.rejects(weightsFrom(source, { onProgress }), refusal(/no known image format/));
  assert.deepEqual([ended, runningWorkers()], [[0, 1, 2], []]);
});

test('a photo that fails in the worker is left out, with the cause of its error', async () => {
  const cut = new Blob([files['images/photo2.png'].subarray(0, 200)]);
  const source = readingBy(async (photo) => (photo.name.endsWith('photo2.png') ? cut : photo.read()));
  const errors = [];
  const onUnreadable = (_, error) => errors.push([error.name, error.code, error.cause instanceof Error]);
  const { training } = await kept(trainSegmenter(source, { ...options, epochs: 1, onUnreadable }));
  assert.deepEqual([errors, training.photos.training], [[['ConvletError', 'INVALID_DATA', true]], PHOTOS - 1]);
});

test('an abort while a chunk is prepared leaves no work behind, and the run resumes to the same result', async () => {
  const controller = new AbortController();
  let [resume, unfinished] = [undefined, 0];
  const source = readingBy(async (photo, count) => {
    if (count === reads - 2) controller.abort();
    unfinished++;
    return photo.read().finally(() => unfinished--);
  });
  const stopping = { signal: controller.signal, onCheckpoint: (bytes) => (resume = bytes) };
  await assert.rejects(weightsFrom(source, stopping), { name: 'AbortError' });
  assert.deepEqual([unfinished, runningWorkers()], [0, []]);
  assert.deepEqual(await weightsFrom(set, { resume }), usual);
});

test('a program that is given as text has its worker too, and ends by itself', () => {
  const addressOf = (path) => JSON.stringify(new URL(path, import.meta.url).href);
  const program = `
    const { importPackage } = await import(${addressOf('../support/package.js')});
    const { smallBackbone } = await import(${addressOf('./small-backbone.js')});
    const [{ trainSegmenter }, backbone] = [await importPackage('tasks'), await smallBackbone(await importPackage())];
    new PerformanceObserver((list) => list.getEntries().forEach(({ name }) => console.log(name))).observe({ type: 'measure' });
    await trainSegmenter(${JSON.stringify(folder)}, { backbone, epochs: 1, size: [32, 32] });`;
  const args = ['--input-type=module', '--eval', program];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  assert.equal(status, 0, stderr);
  assert.match(stdout, /worker painting/);
});
