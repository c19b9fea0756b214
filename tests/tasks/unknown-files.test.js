// What a model's file does not say is asked for, never guessed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { constantOutputs, fixtureFile, oneNode, torchvisionStyle } from './exports.js';
import { paint, pixelAt } from './synthetic.js';

const { loadBackgroundRemover, loadClassifier, loadUpscaler } = await importPackage('tasks');
const skip = skipWithoutFixtures();

const ASKS_FOR_RECIPE = { code: 'INVALID_OPTION', message: /`preprocessing`.*'imagenet'/ };
const asksFor = (option) => ({ code: 'INVALID_OPTION', message: new RegExp(`\`${option}\``) });
const plain = (width, height, colour) => paint(width, height, () => [...colour, 255]);

async function open(t, load, source, options) {
  const task = await load(source, { threads: 1, ...options });
  t.after(() => task.dispose());
  return task;
}

test('a classifier in the style of torchvision needs its recipe', { skip }, async (t) => {
  const file = torchvisionStyle();
  await assert.rejects(open(t, loadClassifier, file), ASKS_FOR_RECIPE);
  const stated = await open(t, loadClassifier, file, { preprocessing: 'imagenet' });
  const saved = await open(t, loadClassifier, await stated.model.save());
  const knownByHash = await open(t, loadClassifier, fixtureFile('squeezenet1_1_fp16'));
  for (const classifier of [stated, saved, knownByHash]) {
    const [{ label, probability }] = await classifier.run(fixturePath('photos/chelsea.png'));
    assert.equal(label, 'Egyptian cat');
    assert.ok(Math.abs(probability - 0.578) < 0.005, `${probability}, and ONNX Runtime gives 0.578`);
  }
});

test("1,000 classes alone do not make a model ImageNet's", async (t) => {
  const file = constantOutputs(8, [{ shape: [1, 1000], values: Array.from({ length: 1000 }, (_, at) => -at) }]);
  const labelWith = async (options) =>
    (await (await open(t, loadClassifier, file, options)).run(plain(8, 8, [0, 0, 0])))[0].label;
  assert.equal(await labelWith({ preprocessing: 'unit' }), '0');
  assert.equal(await labelWith({ preprocessing: 'unit', labels: 'imagenet' }), 'tench');
});

test('a classifier asks how to fit an image of other proportions, and for a size that it leaves free', async (t) => {
  // Its classes are the mean red, green and blue.
  const file = oneNode('ReduceMean', [1, 3, 'height', 'width'], [1, 3], { axes: [2, 3], keepdims: 0 });
  const greenInRed = paint(40, 8, (x) => (x >= 16 && x < 24 ? [0, 255, 0, 255] : [255, 0, 0, 255]));
  const best = async (classifier, image) => (await classifier.run(image))[0].index;
  await assert.rejects(open(t, loadClassifier, file, { preprocessing: 'unit' }), asksFor('size'));

  const options = { preprocessing: 'unit', size: [4, 4] };
  const unsure = await open(t, loadClassifier, file, options);
  assert.equal(await best(unsure, plain(9, 9, [0, 0, 255])), 2);
  await assert.rejects(unsure.run(greenInRed), asksFor('resize'));
  assert.equal(await best(await open(t, loadClassifier, file, { ...options, resize: 'stretch' }), greenInRed), 0);
  const cropping = await open(t, loadClassifier, file, { ...options, resize: 'crop' });
  assert.equal(await best(cropping, greenInRed), 1);
  assert.equal(await best(await open(t, loadClassifier, await cropping.model.save()), greenInRed), 1);
});

test('an upscaler needs its recipe', async (t) => {
  const shape = [1, 3, 'height', 'width'];
  const file = oneNode('Add', shape, shape, { constants: { lift: [[], [0.2]] } });
  await assert.rejects(open(t, loadUpscaler, file), ASKS_FOR_RECIPE);
  const upscaler = await open(t, loadUpscaler, file, { preprocessing: 'unit' });
  assert.deepEqual(pixelAt(await upscaler.run(plain(2, 2, [0, 10, 100])), 0, 0), [51, 61, 151, 255]);
});

test('a background remover needs its recipe, and logits are not taken for probabilities', async (t) => {
  const file = constantOutputs(8, [{ shape: [1, 1, 2, 2], values: [-6, 0, Math.log(3), 6] }]);
  const image = plain(2, 2, [9, 9, 9]);
  await assert.rejects(open(t, loadBackgroundRemover, file), ASKS_FOR_RECIPE);
  const unsure = await open(t, loadBackgroundRemover, file, { preprocessing: 'unit' });
  await assert.rejects(unsure.run(image), asksFor('format'));

  const stated = await open(t, loadBackgroundRemover, file, { preprocessing: 'unit', format: 'logits' });
  for (const remover of [stated, await open(t, loadBackgroundRemover, await stated.model.save())]) {
    const { data } = await remover.run(image);
    assert.deepEqual([data[3], data[7], data[11], data[15]], [1, 128, 191, 254]);
  }
  await assert.rejects(open(t, loadBackgroundRemover, file, { format: 'u2net', size: [4, 4] }), {
    message: /takes only/,
  });
});

test("U²-Net's recipe leaves a black image and a flat mask as they are", async (t) => {
  const file = oneNode('ReduceMax', [1, 3, 8, 8], [1, 1, 8, 8], { axes: [1] });
  const remover = await open(t, loadBackgroundRemover, file, {
    format: 'u2net',
    preprocessing: { scale: 1, mean: -0.2 },
  });
  assert.deepEqual(pixelAt(await remover.run(plain(2, 2, [0, 0, 0])), 0, 0), [0, 0, 0, 51]);
});
