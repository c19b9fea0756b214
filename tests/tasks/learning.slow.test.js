// Short runs on real photos, with pretrained backbones, still have to learn. `npm run bench:photos` makes the full ones.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { skipWithoutBackbones } from '../support/backbones.js';
import { kept } from '../support/disposal.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { somePhotos } from './real-photos.js';

const { trainClassifier, trainDetector, trainSegmenter } = await importPackage('tasks');
const withBackbones = { skip: skipWithoutFixtures() || skipWithoutBackbones() };
const settings = { seed: 1, threads: 1 };

test('five photos of each flower are enough to name most others', withBackbones, async (t) => {
  const classifier = await kept(trainClassifier(await somePhotos('flowers', 'train', 25), settings));
  const { accuracy } = await classifier.evaluate(await somePhotos('flowers', 'validation', 50));
  t.diagnostic(`accuracy ${accuracy}, where chance is 0.2`);
  assert.ok(accuracy > 0.6);
});

test("YOLOX-nano's own head learns blood cells", { skip: skipWithoutFixtures() }, async (t) => {
  const options = { ...settings, backbone: fixturePath('models/yolox_nano/model.onnx'), epochs: 5, size: [192, 256] };
  const detector = await kept(trainDetector(await somePhotos('bccd', 'train', 48), options));
  const { map50 } = await detector.evaluate(await somePhotos('bccd', 'test', 16));
  t.diagnostic(`mAP ${map50}`);
  assert.ok(map50 > 0.45);
});

test('a decoder learns to tell plants from soil', withBackbones, async (t) => {
  const options = { ...settings, epochs: 8, size: [128, 160] };
  const segmenter = await kept(trainSegmenter(await somePhotos('weeds', 'train', 24), options));
  const { meanIou } = await segmenter.evaluate(await somePhotos('weeds', 'test', 8));
  t.diagnostic(`mean IoU ${meanIou}, where calling all soil gives 0.31`);
  assert.ok(meanIou > 0.45);
});
