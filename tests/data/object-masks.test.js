// Masks that number single objects are not taken for masks of classes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import sharp from 'sharp';
import { importPackage } from '../support/package.js';
import { folderOf, plainPng, refusal } from './files.js';

const { listPhotos } = await importPackage('data');

async function filesOf(rows) {
  const files = {};
  for (const [at, row] of rows.entries()) {
    const raw = { width: 4, height: 1, channels: 1 };
    files[`images/${at}.png`] = await plainPng(100, 4, 1);
    files[`masks/${at}.png`] = await sharp(Uint8Array.from(row), { raw }).png().toBuffer();
  }
  return files;
}

const COUNTING = [
  [0, 1, 0, 0],
  [0, 1, 2, 0],
  [0, 1, 2, 3],
];

test('numbers that count up in each mask are refused, unless they are named', async () => {
  const files = await filesOf(COUNTING);
  await assert.rejects(listPhotos(folderOf(files)), refusal(/may count objects/));
  const { labels } = await listPhotos(folderOf({ ...files, 'classes.txt': 'background\nstem\nleaf\nflower' }));
  assert.deepEqual(labels, ['background', 'stem', 'leaf', 'flower']);
});

test('one mask with a gap shows that they are classes', async () => {
  const { labels } = await listPhotos(folderOf(await filesOf([...COUNTING, [0, 2, 0, 0]])));
  assert.deepEqual(labels, ['background', '1', '2', '3']);
});
