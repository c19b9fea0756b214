// A TFLite file's metadata and types tell its preprocessing and labels, so that it needs no options.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, kept, load } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { described, IMAGE, largestDifference, PIXELS } from './cases.js';

const { loadClassifier, loadDetector, loadSegmenter } = await importPackage('tasks');
const OPTIONS = { backend: 'wasm', threads: 1 };
const LABELS = ['crane', 'Käfer', '2', 'crane (3)'];
/** Of a quantised softmax. */
const STEP = 1 / 256;

function assertWithin(actual, expected, tolerance) {
  assert.equal(actual.length, expected.length);
  assert.ok(largestDifference(actual, expected) <= tolerance, `${actual} is not ${expected}`);
}

const scoresByClass = (ranking) => LABELS.map((name) => ranking.find(({ label }) => label === name).probability);

for (const [name, tolerance] of [
  ['float', 1e-5],
  ['uint8', 2 * STEP],
  ['int8', 2 * STEP],
  ['int8 with a mean for each channel', 2 * STEP],
]) {
  test(`a classifier in ${name} gives LiteRT's probabilities by name, also once it is saved`, async () => {
    const { file, outputs } = described(name);
    const model = await load(file, OPTIONS);
    assertWithin((await model.predict(IMAGE)).data, outputs[0], tolerance);
    assertWithin((await model.predict([IMAGE, IMAGE])).data, [...outputs[0], ...outputs[0]], tolerance);
    assertWithin(scoresByClass(await model.classify(IMAGE)), outputs[0], tolerance);
    for (const source of [file, await model.save()]) {
      const classifier = await kept(loadClassifier(source, OPTIONS));
      assertWithin(scoresByClass(await classifier.run(IMAGE)), outputs[0], tolerance);
    }
  });
}

test('a classifier with metadata sees the whole of a wide image, stretched', async () => {
  const wide = { ...IMAGE, width: 32, height: 8 };
  const rankingWith = async (options) =>
    (await kept(loadClassifier(described('float').file, { ...OPTIONS, ...options }))).run(wide);
  assert.deepEqual(await rankingWith({}), await rankingWith({ resize: 'stretch' }));
  assert.notDeepEqual(await rankingWith({}), await rankingWith({ resize: 'crop' }));
});

test('options win over the metadata, and the licence is kept', async () => {
  const { file } = described('float');
  const model = await load(file, { ...OPTIONS, labels: ['a', 'b', 'c', 'd'], preprocessing: 'bytes' });
  assert.deepEqual(model.labels, ['a', 'b', 'c', 'd']);
  const bytes = { data: Float32Array.from(PIXELS.data), shape: PIXELS.shape };
  assert.deepEqual(await model.predict(IMAGE), await model.predict(bytes));
  assert.equal((await load(await model.save(), OPTIONS)).metadata.license, 'MIT');
});

test('an input that is quantised over a usual range takes pixels, and quantised logits get their softmax', async () => {
  const { file, outputs } = described('int8 logits without metadata');
  const ranking = await (await load(file, { ...OPTIONS, labels: LABELS })).classify(IMAGE);
  const powers = Array.from(outputs[0], Math.exp);
  const expected = powers.map((power) => power / powers.reduce((sum, other) => sum + other));
  assertWithin(scoresByClass(ranking), expected, 2 * STEP);
});

test('an input that is quantised over another range asks for the preprocessing of its real values', async () => {
  const { file, outputs } = described('int8 of an unusual range without metadata');
  await assert.rejects((await load(file, OPTIONS)).predict(IMAGE), failure('INVALID_OPTION', /how pixels become/));
  const model = await load(file, { ...OPTIONS, preprocessing: 'imagenet' });
  assertWithin((await model.predict(IMAGE)).data, outputs[0], 2 * STEP);
});

test('a file that ends in the post-processor is a detector, also once it is saved', async () => {
  const { file, outputs } = described('detector');
  const [scores, corners, [count], classes] = outputs;
  const inPixels = (share) => 16 * Math.min(Math.max(share, 0), 1);
  assert.ok(count > 2);
  for (const source of [file, await (await load(file, OPTIONS)).save()]) {
    const found = await (await kept(loadDetector(source, OPTIONS))).run(IMAGE, { threshold: 0.1 });
    assert.equal(found.length, count);
    for (const [at, { label, index, score, box }] of found.entries()) {
      assert.deepEqual([index, label], [classes[at], ['cup', '???', '??? (2)'][classes[at]]]);
      const expected = [scores[at], ...corners.slice(4 * at, 4 * at + 4).map(inPixels)];
      assertWithin([score, box.y, box.x, box.y + box.height, box.x + box.width], expected, 1e-4);
    }
  }
});

test("a mask with one label is that label's, against a background", async () => {
  const segmenter = await kept(loadSegmenter(described('segmenter').file, OPTIONS));
  assert.deepEqual((await segmenter.run(IMAGE)).labels, ['background', 'selfie']);
});

for (const name of ['Ultralytics, JSON', 'Ultralytics, Python']) {
  test(`${name}: the names and the family are read, and boxes count in shares of the input`, async () => {
    const { file, outputs } = described(name);
    const detector = await kept(loadDetector(file, OPTIONS));
    assert.deepEqual(detector.model.labels, ['cup', "cat's, {toy}", 'Käfer']);
    // The output is [1, 7, 6]: for each of six cells, a centre, a size and three scores.
    const scores = outputs[0].slice(4 * 6);
    const best = scores.indexOf(Math.max(...scores));
    const [x, , width] = [0, 1, 2].map((row) => outputs[0][6 * row + (best % 6)]);
    const [{ index, score, box }] = await detector.run(IMAGE);
    assertWithin([index, score, box.x], [Math.floor(best / 6), scores[best], 16 * Math.max(x - width / 2, 0)], 1e-4);
  });
}
