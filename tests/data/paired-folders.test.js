// Folders of inputs and targets are pairs, and those of images and masks are never classes.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { importPackage } from '../support/package.js';
import { filesOfGreys, folderOf, plain, plainPng, refusal } from './files.js';

const { listParts, readData, streamData } = await importPackage('data');

/** Each pair as the grey values of its input and its target. */
async function pairs(source, options) {
  const data = await readData(source, { shape: [1, 1], ...options });
  assert.deepEqual([data.targetKind, data.labels], ['pixels', []]);
  assert.ok(data.targets.data instanceof Uint8Array);
  const { bytes, targets } = plain(data);
  return bytes.map((grey, i) => [grey, targets[i]]);
}

const twoEach = (first, second) => filesOfGreys([`${first}/1`, `${first}/2`, `${second}/1`, `${second}/2`]);

test('inputs and targets pair by name', async () => {
  const expected = [
    [10, 30],
    [20, 40],
  ];
  for (const names of [
    'inputs targets',
    'Input Output',
    'noisy clean',
    'LR HR',
    'low_res high_res',
    'blur sharp',
    'noisy gt',
    'input_images target_images',
  ]) {
    assert.deepEqual(await pairs(await twoEach(...names.split(' '))), expected, names);
  }
  assert.deepEqual(await pairs(await filesOfGreys(['lr/X2/1x2', 'lr/X2/2x2', 'hr/1', 'hr/2'])), expected);
  assert.deepEqual(
    await pairs(
      await filesOfGreys(['in/inputs/input_1', 'in/inputs/input_2', 'in/targets/target_1', 'in/targets/target_2']),
    ),
    expected,
  );
});

test('targets keep their colour and their size relative to the inputs', async () => {
  const folder = folderOf({ 'lr/a.jpg': await plainPng(9, 4, 2), 'hr/a.png': await plainPng([1, 2, 250], 8, 4) });
  const whole = await readData([join(folder, 'lr'), join(folder, 'hr')]);
  assert.deepEqual([whole.inputs.shape, whole.targets.shape].map(String), ['1,2,4,1', '1,4,8,3']);
  const { targets } = await readData(folder, { shape: [1, 2, 1] });
  assert.deepEqual(targets.shape, [1, 2, 4, 3]);
  assert.deepEqual([...targets.data], Array(8).fill([1, 2, 250]).flat());
  const grey = await readData(await twoEach('inputs', 'targets'), { shape: [2, 2, 3] });
  assert.deepEqual(grey.targets.shape, [2, 2, 2, 3]);
});

test('pairs have parts, marked above, below or in the names of their folders', async () => {
  for (const paths of [
    ['set/train/inputs/1', 'set/train/targets/1', 'set/test/inputs/1', 'set/test/targets/1'],
    ['set/inputs/train/1', 'set/targets/train/1', 'set/inputs/test/1', 'set/targets/test/1'],
    ['train_noisy/1', 'train_clean/1', 'test_noisy/1', 'test_clean/1'],
    ['inputs/1', 'targets/1', 'test/inputs/1', 'test/targets/1'],
  ]) {
    const files = await filesOfGreys(paths);
    assert.deepEqual(await listParts(files), ['train', 'test']);
    assert.deepEqual(await pairs(files, { part: 'train' }), [[10, 20]]);
    assert.deepEqual(await pairs(files, { part: 'test' }), [[30, 40]]);
    await assert.rejects(readData(files), refusal(/`part`/));
  }
});

test('an image without a readable partner is named, and leaving it out shifts no other pair', async () => {
  const files = await filesOfGreys(['inputs/1', 'inputs/2', 'inputs/4', 'targets/3', 'targets/4', 'other/4']);
  files.push(new File(['x'], 'targets/2.png'));
  await assert.rejects(readData(files), refusal(/4 images.*inputs\/1\.png: No target.*targets\/3\.png: No input/s));
  const skipped = [];
  assert.deepEqual(await pairs(files, { onUnreadable: (name) => skipped.push(name) }), [[30, 50]]);
  assert.deepEqual(skipped, ['inputs/1.png', 'targets/3.png', 'other/4.png', 'targets/2.png']);
  await assert.rejects(readData(await filesOfGreys(['inputs/1', 'targets/2'])), refusal(/same name/));
});

test('images and masks are never classes or pairs', async () => {
  for (const paths of [
    ...['masks', 'labels', 'annotations', 'GT', 'ground_truth'].map((name) => ['set/images/a', `set/${name}/a`]),
    ['JPEGImages/1', 'SegmentationClass/1', 'SegmentationObject/1'],
    ['slides/1', 'masks/1_mask'],
    ['images/train/1', 'annotations/train/1'],
    ['train_images/1', 'train_masks/1'],
    ['cat/images/1', 'cat/masks/1', 'dog/images/1', 'dog/masks/1'],
    ['cat/1', 'cat/1_mask', 'dog/1', 'dog/1_mask'],
  ]) {
    const files = await filesOfGreys(paths);
    const { inputs, targets, labels } = await readData(files, { shape: [1, 1] });
    assert.deepEqual([inputs.data[0], labels[targets.data[0]]], [10, '20'], String(paths));
    await assert.rejects(streamData(files, { shape: [1, 1, 1] }), refusal(/Only class folders.*mask files/));
  }
  await assert.rejects(readData(await filesOfGreys(['images/a', 'masks/b'])), refusal(/no mask has the name/));
  const numbers = folderOf({ 'inputs/1.png': await plainPng(90), 'targets/1.png': await plainPng(1) });
  await assert.rejects(readData(numbers), refusal(/masks of class numbers.*"masks"/));
});

test('what may be pairs or classes is refused until the labels are given', async () => {
  for (const labels of [
    ['before', 'after'],
    ['low', 'high'],
    ['images', 'targets'],
  ]) {
    const files = await twoEach(...labels);
    await assert.rejects(readData(files), refusal(/pairs of images or two classes.*"inputs" and "targets".*`labels`/));
    assert.deepEqual(plain(await readData(files, { labels })).targets, [0, 0, 1, 1]);
  }
  const labels = ['noisy', 'clean'];
  assert.deepEqual(plain(await readData(await twoEach(...labels), { labels })).targets, [0, 0, 1, 1]);
});

test('classes stay classes, whatever the names of their files', async () => {
  for (const labels of [
    ['cats', 'dogs'],
    ['mask', 'no_mask'],
    ['with_mask', 'without_mask'],
  ]) {
    assert.deepEqual((await readData(await twoEach(...labels))).labels, labels);
  }
  assert.deepEqual((await readData(await filesOfGreys(['blurry/a', 'sharp/b']))).labels, ['blurry', 'sharp']);
});
