import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import { importPackage } from '../support/package.js';
import { folderOf, plain, plainPng, range, refusal } from './files.js';

const { presets, sequential } = await importPackage();
const { listParts, readData, streamData } = await importPackage('data');

const [a, b, c, d] = await Promise.all([10, 20, 30, 40].map((grey) => plainPng(grey)));
const clean = { 'zebra/1.png': c, '猫/1.png': d, '2/1.png': b, '10/1.png': a };
const CLEAN = {
  bytes: [10, 20, 30, 40].flatMap((grey) => Array(16).fill(grey)),
  shape: [4, 4, 4, 1],
  targets: [0, 1, 2, 3],
  labels: ['10', '2', 'zebra', '猫'],
};

const read = async (...given) => plain(await readData(...given));
const under = (folder, files) => Object.fromEntries(Object.entries(files).map(([path, file]) => [folder + path, file]));
const asFiles = (files) => Object.entries(files).map(([path, file]) => new File([file], path));

const MESS = {
  'nothing else': clean,
  'wrapping folders': { ...under('my set/v2/', clean), 'my set/README.txt': 'Notes', 'my set/index.csv': '1,2' },
  clutter: {
    ...clean,
    '.DS_Store': 'x',
    '__MACOSX/2/._1.png': 'x',
    '2/._1.png': 'x',
    '2/Thumbs.db': 'x',
    '.git/a/b.png': a,
  },
  'odd names': {
    'zebra/ü Ж.PNG': c,
    '猫/no-extension': d,
    '2/really-png.JPG': b,
    '10/deeper/1.png': a,
    '10/1.json': '{}',
  },
};

for (const [name, files] of Object.entries(MESS)) {
  test(`class folders with ${name} read the same from a folder, a zip and a list of files`, async () => {
    const buffers = Object.fromEntries(Object.entries(files).map(([path, file]) => [path, Buffer.from(file)]));
    for (const source of [folderOf(files), zipSync(buffers), zipSync(buffers, { level: 0 }), asFiles(files)]) {
      assert.deepEqual(await read(source), CLEAN);
    }
  });
}

test('whole numbers sort by value, and composed and decomposed names are one class', async () => {
  assert.deepEqual((await read(asFiles({ '10/1.png': a, '2/1.png': b }))).labels, ['2', '10']);
  const { labels, targets } = await read(asFiles({ 'e\u0301/1.png': a, '\u00e9/2.png': b, 'f/1.png': c }));
  assert.deepEqual(
    [labels, targets],
    [
      ['f', '\u00e9'],
      [0, 1, 1],
    ],
  );
});

test('with a middle class deleted, the others keep their labels', async () => {
  const { '2/1.png': _, ...rest } = clean;
  assert.deepEqual((await read(asFiles(rest))).labels, ['10', 'zebra', '猫']);
  assert.deepEqual((await read(asFiles(rest), { labels: CLEAN.labels })).targets, [0, 2, 3]);
});

test('the parts of a folder share their labels', async () => {
  const folder = folderOf({ ...under('set/Train/', clean), 'set/val/猫/1.png': a });
  assert.deepEqual(await listParts(folder), ['train', 'validation']);
  assert.deepEqual(await read(folder, { part: 'train' }), CLEAN);
  assert.deepEqual(await read(join(folder, 'set/Train')), CLEAN);
  const { targets, labels } = await read(folder, { part: 'validation' });
  assert.deepEqual([targets, labels], [[3], CLEAN.labels]);
  await assert.rejects(readData(folder), refusal(/`part`/));
});

test('images of several sizes need a shape, and colour is kept', async () => {
  const files = asFiles({ 'a/1.png': await plainPng([255, 0, 0], 8, 6), 'b/1.png': b });
  await assert.rejects(readData(files), refusal(/differ in size.*8x6.*`shape`/));
  assert.deepEqual((await read(files, { shape: [1, 1] })).bytes, [255, 0, 0, 20, 20, 20]);
  assert.deepEqual((await read(files, { shape: [1, 1, 1] })).bytes, [76, 20]);
});

test('every unusable image is named, and left out only when asked', async () => {
  const folder = folderOf({
    ...clean,
    '10/0.png': a.subarray(0, 60),
    '2/clip.mp4': 'x\0y',
    'zebra/2.jpg': '',
    'stray.png': a,
  });
  symlinkSync(join(folder, 'nowhere'), join(folder, 'zebra/link.png'));
  symlinkSync(folder, join(folder, '2/loop'));
  await assert.rejects(
    readData(folder),
    refusal(/5 images.*`onUnreadable`.*stray\.png.*0\.png.*clip\.mp4.*2\.jpg.*link\.png/s),
  );
  const skipped = [];
  assert.deepEqual(
    await read(folder, { onUnreadable: (name, error) => skipped.push([name.slice(folder.length), error.code]) }),
    CLEAN,
  );
  assert.deepEqual(
    skipped.map(([name]) => name),
    ['/stray.png', '/10/0.png', '/2/clip.mp4', '/zebra/2.jpg', '/zebra/link.png'],
  );
});

test('a zip beside the classes is reported, unless they were unpacked from it', async () => {
  assert.deepEqual(await read(folderOf({ ...clean, 'all.zip': zipSync(clean) })), CLEAN);
  const folder = folderOf({ ...clean, 'birds.zip': zipSync({ 'birds/robin.png': a }) });
  await assert.rejects(readData(folder), refusal(/birds\.zip: The zip holds images.*Unpack it/));
  assert.deepEqual(await read(folder, { onUnreadable() {} }), CLEAN);
});

test('a class folder that holds only unknown files is reported', async () => {
  const files = { ...clean, 'birds/1.cr2': 'x\0y', 'docs/notes.txt': 'Notes' };
  for (const source of [folderOf(files), asFiles(files)]) {
    await assert.rejects(readData(source), refusal(/^An image.*birds\/1\.cr2: The file is in no known image format/s));
    assert.deepEqual(await read(source, { onUnreadable() {} }), CLEAN);
  }
});

test('images without class folders are refused', async () => {
  await assert.rejects(readData(folderOf({ '1.png': a, '2.png': b })), refusal(/not sorted into classes/));
  await assert.rejects(readData(zipSync({ '1.png': a, '2.png': b })), refusal(/not sorted into classes/));
});

test('a result too large for memory is refused before it is allocated', async () => {
  const files = range(200).map((i) => new File([a], `${i % 2}/${i}.png`));
  await assert.rejects(readData(files, { shape: [2000, 2000, 3] }), refusal(/200 images.*in pieces/, 'LIMIT_EXCEEDED'));
});

test('a stream mixes the classes, repeats itself, and trains a model', async () => {
  const [dark, light] = [await plainPng(0), await plainPng(255)];
  const files = range(40).map((i) => new File([i < 20 ? dark : light], `${i < 20 ? 'dark' : 'light'}/${i}.png`));
  const skipped = [];
  const options = { shape: [4, 4, 1], pieceSize: 10, onUnreadable: (name) => skipped.push(name) };
  const stream = await streamData([...files, new File([], 'dark/bad.png')], options);
  const passes = [[], []];
  for (const pass of passes) for await (const piece of stream) pass.push(plain(piece));
  assert.deepEqual(passes[0], passes[1]);
  assert.deepEqual([stream.count, stream.labels, skipped], [41, ['dark', 'light'], ['dark/bad.png']]);
  assert.equal(passes[0].flatMap(({ targets }) => targets).length, 40);
  for (const { targets, bytes } of passes[0].slice(0, 4)) {
    assert.ok([4, 5, 6].includes(targets.filter(Boolean).length), String(targets));
    assert.deepEqual(
      bytes,
      targets.flatMap((target) => Array(16).fill(255 * target)),
    );
  }

  const model = await sequential({ input: [4, 4, 1], layers: presets.tiny(2), labels: stream.labels, seed: 1 });
  await model.fit(stream, { epochs: 4, batchSize: 5, optimizer: { type: 'adam', learningRate: 0.03 } });
  assert.equal((await model.evaluate(stream)).accuracy, 1);
  await model.dispose();
});
