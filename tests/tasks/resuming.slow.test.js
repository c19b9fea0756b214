// A run on photos gives the same weights however it is cut short, cached or shared among threads.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { folderOf, refusal } from '../data/files.js';
import { kept } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { classFiles, vocFiles } from './scenes.js';
import { smallBackbone } from './small-backbone.js';

const { trainClassifier, trainDetector, trainSegmenter } = await importPackage('tasks');
const backbone = await smallBackbone(await importPackage());
const photos = folderOf(await vocFiles(18));
const options = { backbone, seed: 5, epochs: 4, size: [64, 64], threads: 1 };

async function outcome(source, more) {
  const detector = await kept(trainDetector(source, { ...options, ...more }));
  return { file: await detector.model.save(), losses: detector.training.epochs.map(({ loss }) => loss) };
}

/** `hook(abort)` gives the options that call it. */
async function checkpointOf(source, hook, more) {
  const controller = new AbortController();
  let checkpoint;
  const stopping = { signal: controller.signal, onCheckpoint: (bytes) => (checkpoint = bytes) };
  await assert.rejects(outcome(source, { ...more, ...stopping, ...hook(() => controller.abort()) }), {
    name: 'AbortError',
  });
  return checkpoint;
}

const afterEpoch = (number) => (abort) => ({ onProgress: ({ result }) => result?.epoch === number && abort() });

const unbroken = await outcome(photos);

test('neither the cache nor the threads change the result', async () => {
  assert.deepEqual(await outcome(photos, { cacheBytes: 0, threads: 2 }), unbroken);
});

test('a run that is aborted in each phase ends as the unbroken one', async () => {
  const first = await checkpointOf(photos, afterEpoch(0));
  const second = await checkpointOf(photos, afterEpoch(2), { resume: first });
  assert.deepEqual(await outcome(photos, { resume: second, backbone: undefined }), unbroken);
});

test('so does one that is aborted at any read of a photo: within an epoch, or while it is judged', async () => {
  const set = await (await importPackage('data')).listPhotos(photos);
  let [reads, onRead] = [0, () => {}];
  const counted = set.photos.map((photo) => ({ ...photo, read: () => (onRead(++reads), photo.read()) }));
  const source = { ...set, photos: counted };
  await outcome(source, { cacheBytes: 0 });
  const total = reads;
  // The last reads are those of the last epoch's validation.
  for (const at of [Math.round(0.6 * total), total - 1]) {
    reads = 0;
    const hook = (abort) => void (onRead = (count) => count === at && abort());
    const resume = await checkpointOf(source, hook, { cacheBytes: 0 });
    assert.deepEqual(await outcome(photos, { resume }), unbroken);
  }
});

test('a checkpoint is refused for other photos, other settings or another job', async () => {
  const resume = await checkpointOf(photos, afterEpoch(0));
  await assert.rejects(outcome(folderOf(await vocFiles(18, 50)), { resume }), refusal(/not those of the run/));
  await assert.rejects(outcome(photos, { resume, epochs: 9 }), refusal(/epochs is 9/, 'INVALID_OPTION'));
  await assert.rejects(trainSegmenter(photos, { resume }), refusal(/trainDetector/, 'INVALID_OPTION'));
  await assert.rejects(outcome(photos, { resume: unbroken.file }), refusal(/no checkpoint/, 'INVALID_OPTION'));
});

test('the sample of version 1 resumes', async () => {
  const resume = readFileSync(new URL('../samples/photo-checkpoint-v1.onnx', import.meta.url));
  const classifier = await kept(trainClassifier(folderOf(await classFiles([12, 12])), { resume }));
  assert.deepEqual(
    classifier.training.epochs.map(({ phase }) => phase),
    [...Array(51).fill('head'), ...Array(9).fill('fineTune')],
  );
  assert.equal((await classifier.evaluate(folderOf(await classFiles([3, 3], 1000)))).accuracy, 1);
});
