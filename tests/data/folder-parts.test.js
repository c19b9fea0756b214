// The images of a test or validation folder never join those for training.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import { importPackage } from '../support/package.js';
import { filesOfGreys, plain, plainPng, refusal } from './files.js';

const { listParts, readData, streamData } = await importPackage('data');

/** Each sample as its label and its grey value. */
async function samples(source, options) {
  const { bytes, targets, labels } = plain(await readData(source, { shape: [1, 1, 1], ...options }));
  return targets.map((target, i) => `${labels[target]} ${bytes[i]}`);
}

const LAYOUTS = {
  'classes beside test': ['set/cat/1', 'set/dog/1', 'set/test/cat/1', 'set/test/dog/1'],
  'classes with sub-folders beside test': ['cat/in/1', 'dog/out/1', 'Testing/cat/1', 'Testing/dog/1'],
  'a wrapping folder beside test': ['set/data/cat/1', 'set/data/dog/1', 'set/test_data/cat/1', 'set/test_data/dog/1'],
  'a test folder with a longer name': ['cat/1', 'dog/1', 'final test/cat/1', 'final test/dog/1'],
  'parts inside the classes': ['cat/train/1', 'dog/train/1', 'cat/test/1', 'dog/test/1'],
  'only test inside the classes': ['cat/1', 'dog/1', 'cat/test/1', 'dog/test/1'],
  'a third folder beside the parts': [
    's/seg_train/cat/1',
    's/seg_train/dog/1',
    's/seg_test/cat/1',
    's/seg_test/dog/1',
    's/seg_pred/1',
  ],
};

for (const [name, paths] of Object.entries(LAYOUTS)) {
  test(`${name}: the parts stay apart`, async () => {
    const files = await filesOfGreys(paths);
    assert.deepEqual(await listParts(files), ['train', 'test']);
    assert.deepEqual(await samples(files, { part: 'train' }), ['cat 10', 'dog 20']);
    assert.deepEqual(await samples(files, { part: 'test' }), ['cat 30', 'dog 40']);
    assert.equal((await streamData(files, { part: 'train', shape: [1, 1, 1] })).count, 2);
    await assert.rejects(readData(files), refusal(/`part`/));
  });
}

test('an unmarked zip beside a validation zip is for training', async () => {
  const zip = async (name, grey) =>
    new File([zipSync({ 'cat/1.png': await plainPng(grey), 'dog/1.png': await plainPng(grey + 1) })], name);
  const files = [await zip('pets.zip', 10), await zip('val.zip', 20)];
  assert.deepEqual(await listParts(files), ['train', 'validation']);
  assert.deepEqual(await samples(files, { part: 'train' }), ['cat 10', 'dog 11']);
  assert.deepEqual(await samples(files, { part: 'validation' }), ['cat 20', 'dog 21']);
});

test('a folder that may be a part or a class is refused until an option says which', async () => {
  const files = await filesOfGreys(['cat/1', 'dog/1', 'test/1']);
  await assert.rejects(readData(files), refusal(/"test".*`part`.*`labels`/));
  assert.deepEqual(await samples(files, { part: 'train' }), ['cat 10', 'dog 20']);
  assert.deepEqual(await samples(files, { labels: ['cat', 'dog', 'test'] }), ['cat 10', 'dog 20', 'test 30']);
  for (const paths of [
    ['train/1', 'test/1'],
    ['cat_train/1', 'cat_test/1', 'dog_train/1', 'dog_test/1'],
    ['train/cat/1', 'train/dog/1', 'unsorted/1'],
  ]) {
    await assert.rejects(readData(await filesOfGreys(paths)), refusal(/may mark parts/));
  }
});

test('classes that only sound like parts stay classes', async () => {
  for (const labels of [
    ['bus', 'train'],
    ['invalid', 'valid'],
    ['beaker', 'test tube'],
  ]) {
    assert.deepEqual((await readData(await filesOfGreys(labels.map((label) => `${label}/1`)))).labels, labels);
  }
});
