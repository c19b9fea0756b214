// Each task on the real models and photos. The expected boxes, class and mask are ONNX Runtime's.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import sharp from 'sharp';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { upscalerFolder } from '../tfjs/models.js';
import { pinnedCopy } from './pinned-copies.js';
import { largestDifference, noise, pixelAt } from './synthetic.js';

const tasks = await importPackage('tasks');
const skip = skipWithoutFixtures();
const photo = (name) => fixturePath('photos', name);

/** By name, from a cache that holds the fixture. That proves the pinned hash, and nothing is fetched. */
async function open(t, load, name, options) {
  t.mock.method(globalThis, 'fetch', () => Promise.reject(new Error('Tests stay offline.')));
  const cacheFolder = temporaryFolder();
  const { url, sha256, bytes } = tasks.pretrained[name];
  const file = pinnedCopy(name);
  assert.equal(readFileSync(file).length, bytes);
  copyFileSync(file, join(cacheFolder, `${sha256.slice(0, 12)}-${basename(url)}`));
  const task = await load(name, { cacheFolder, threads: 2, ...options });
  t.after(() => task.dispose());
  return task;
}

async function pixelsOf(image) {
  const { data, info } = await image.ensureAlpha().raw().toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height };
}

const meanOf = (values, term) => values.reduce((sum, value, at) => sum + term(value, at), 0) / values.length;

function assertFound(found, expected, [zoomX, zoomY]) {
  assert.deepEqual(
    found.map(({ label }) => label),
    expected.map(([label]) => label),
  );
  found.forEach(({ score, box: { x, y, width, height } }, at) => {
    const [, expectedScore, corners] = expected[at];
    assert.ok(Math.abs(score - expectedScore) < 0.01, `score ${score}`);
    const inInput = [x * zoomX, y * zoomY, (x + width) * zoomX, (y + height) * zoomY];
    assert.ok(
      inInput.every((value, i) => Math.abs(value - corners[i]) < 1.5),
      `corners ${inInput}`,
    );
  });
}

test('the background goes, and the colours stay', { skip }, async (t) => {
  const result = await (await open(t, tasks.loadBackgroundRemover, 'u2netp')).run(photo('astronaut.png'));
  const mask = await pixelsOf(
    sharp(fixturePath('models/u2netp/astronaut_mask.png')).resize(512, 512, { kernel: 'linear' }).toColourspace('srgb'),
  );
  const original = await pixelsOf(sharp(photo('astronaut.png')));
  assert.ok(original.data.every((value, at) => at % 4 === 3 || value === result.data[at]));
  assert.ok(4 * meanOf(result.data, (value, at) => (at % 4 === 3 ? Math.abs(value - mask.data[at - 3]) : 0)) < 1.5);
});

test("a dim photo gets the mask of U²-Net's own recipe, also after a save", { skip }, async (t) => {
  const { maskStep, dimMasks } = JSON.parse(readFileSync(new URL('task-cases.json', import.meta.url), 'utf8'));
  const named = await open(t, tasks.loadBackgroundRemover, 'u2netp');
  const saved = await tasks.loadBackgroundRemover(await named.model.save());
  t.after(() => saved.dispose());
  for (const [name, remover] of Object.entries({ 'chelsea.png': named, 'rocket.jpg': saved })) {
    const { data, width, height } = await pixelsOf(sharp(photo(name), { ignoreIcc: true }));
    const dim = data.map((value, at) => (at % 4 === 3 ? value : Math.floor(value * 0.4)));
    const result = await remover.run({ data: dim, width, height });
    const columns = Math.ceil(width / maskStep);
    dimMasks[name].forEach((expected, at) => {
      const [, , , alpha] = pixelAt(result, (at % columns) * maskStep, Math.floor(at / columns) * maskStep);
      assert.ok(Math.abs(alpha - expected) <= 1, `${name}: ${alpha} is not ${expected}`);
    });
  }
});

test('objects are found', { skip }, async (t) => {
  const detector = await open(t, tasks.loadDetector, 'yolox-nano');
  const expected = [
    ['cup', 0.9, [112, 11, 293, 203]],
    ['dining table', 0.73, [0, 0, 415, 276]],
  ];
  assertFound(await detector.run(photo('coffee.png')), expected, [416 / 600, 277 / 400]);
  assert.equal((await detector.run(photo('coffee.png'), { threshold: 0.8 })).length, 1);
  assert.ok((await detector.run(photo('coffee.png'), { maxOverlap: 1 })).length > 4);
  assert.deepEqual(await detector.run(noise(2000, 1)), []);
});

test('faces are found', { skip }, async (t) => {
  const detector = await open(t, tasks.loadDetector, 'ultraface');
  assertFound(await detector.run(photo('astronaut.png')), [['face', 1, [112, 29, 167, 81]]], [320 / 512, 240 / 512]);
  assert.deepEqual(await detector.run(photo('rocket.jpg')), []);
});

test('a cat is named', { skip }, async (t) => {
  const classifier = await open(t, tasks.loadClassifier, 'squeezenet');
  const [best, ...others] = await classifier.run(photo('chelsea.png'));
  assert.deepEqual([best.index, best.label, others.length], [285, 'Egyptian cat', 4]);
  assert.ok(Math.abs(best.probability - 0.578) < 0.005, `${best.probability}`);
  await assert.rejects(classifier.run(photo('absent.png')), { code: 'IO_ERROR', message: /absent\.png/ });
});

const shrunkCat = (scale, width, height) =>
  pixelsOf(
    sharp(photo('chelsea.png'))
      .extract({ left: 0, top: 60, width: width * scale, height: height * scale })
      .resize(width, height),
  );

for (const name of ['espcn-x3', 'srvgg-x2', 'npm']) {
  test(`${name} gives back a shrunk photo`, { skip }, async (t) => {
    const upscaler = await (name === 'npm' ? tasks.loadUpscaler(upscalerFolder(3)) : open(t, tasks.loadUpscaler, name));
    t.after(() => upscaler.dispose());
    const { scale } = upscaler;
    const [original, result] = [
      await shrunkCat(1, 96 * scale, 56 * scale),
      await upscaler.run(await shrunkCat(scale, 96, 56)),
    ];
    const decibels =
      10 * Math.log10(255 ** 2 / ((4 / 3) * meanOf(result.data, (value, at) => (value - original.data[at]) ** 2)));
    assert.ok(decibels > 25, `${decibels} dB`);
  });
}

test('SRVGG has no seams', { skip }, async (t) => {
  const upscaler = await open(t, tasks.loadUpscaler, 'srvgg-x2');
  const image = await shrunkCat(1, 150, 24);
  let tiles;
  const tiled = await upscaler.run(image, { memoryBudget: 2 ** 21, onProgress: ({ total }) => (tiles = total) });
  assert.ok(tiles > 1 && largestDifference(tiled, await upscaler.run(image)) <= 1);
});

test('a model of another kind is refused', { skip }, async () => {
  const model = (name) => fixturePath('models', name);
  await assert.rejects(tasks.loadDetector(model('fastestdet')), {
    code: 'SHAPE_MISMATCH',
    message: /YOLOX or UltraFace/,
  });
  await assert.rejects(tasks.loadBackgroundRemover(model('squeezenet1_1')), {
    code: 'SHAPE_MISMATCH',
    message: /mask/,
  });
  await assert.rejects(tasks.loadUpscaler(model('mnist_8')), { code: 'SHAPE_MISMATCH' });
  await assert.rejects(tasks.loadClassifier(model('super_resolution_10')), { code: 'SHAPE_MISMATCH' });
  await assert.rejects(tasks.loadDetector(model('ultraface_rfb_320'), { labels: ['a', 'b'] }), { message: /2 labels/ });
});
