// Files as people have them: what the page finds in them, shows, adds and leaves out.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import sharp from 'sharp';
import { root } from '../../tools/setup/files.js';
import { pngsOfGreys, folderOf, plainPng, range } from '../data/files.js';
import { bytesOf } from '../images/pictures.js';
import { cases, quarteredSvg } from '../images/saved-files.js';
import { classFiles, maskFiles, scene, tagFiles, valueFiles, vocFiles } from '../tasks/scenes.js';
import { dropOn } from './photo-visitor.js';
import {
  addFiles,
  asPicked,
  assertNoAxeFinding,
  button,
  confirmImport,
  dialog,
  fill,
  importSampleProject,
  news,
  offer,
  radio,
  samplePath,
  shows,
  startProject,
  status,
  summary,
  trainToEnd,
  visit,
} from './visitor.js';

const zipOf = (files) =>
  zipSync(Object.fromEntries(Object.entries(files).map(([name, content]) => [name, Buffer.from(content)])));

/** As "name count", in the page's order. */
const classesOf = (page) =>
  page
    .locator('.classes li')
    .evaluateAll((items) =>
      items.map((item) => `${item.querySelector('[type=text]').value} ${item.querySelector('.count').textContent}`),
    );

/** As "title: class", for the groups that are ticked. */
const proposedBy = (page) =>
  page
    .locator('.groups li:has(:checked)')
    .evaluateAll((items) =>
      items.map((item) => `${item.querySelector('b').textContent}: ${item.querySelector('[type=text]').value}`),
    );

test('ordinary files come in', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  const anew = async () => {
    await page.getByLabel('Its name').waitFor();
    await fill(page.getByLabel('Its name'), 'Done');
    await startProject(page, [], 'Photos');
  };

  await t.test('no stray file fails a drop, and every one that is left out is named', async () => {
    await anew();
    const broken = Object.fromEntries(range(5).map((at) => [`broken${at}.jpg`, `no image ${at}`]));
    const told = await addFiles(page, {
      'IMG_1.HEIC': bytesOf(cases.everywhere.HEIC.file),
      'saved.jfif': bytesOf(cases.everywhere['Display P3 JPEG'].file).subarray(0, -2),
      'logo.svg': quarteredSvg('viewBox="0 0 40 20"'),
      ...{ 'desktop.ini': '[x]', 'Thumbs.db': 'x', 'IMG_1.AAE': 'x', '._IMG_1.png': 'x' },
      ...{
        'notes.txt': 'a,b\n1,2',
        'prices.csv': 'a,b\n1,2',
        'cut.zip': 'PK\x03\x04',
        'essay.docx': zipOf({ '[Content_Types].xml': 'x' }),
      },
      ...broken,
    });
    assert.match(told, /Added 3 samples.*9 files left out/s);
    for (const name of [...Object.keys(broken), 'notes.txt', 'cut.zip', 'essay.docx'])
      assert.ok(told.includes(name), name);
    assert.doesNotMatch(told, /desktop|Thumbs|`/);
  });

  await t.test('a zip of one class, of loose photos, and two such zips', async () => {
    await anew();
    await addFiles(page, { 'Archive.zip': zipOf(await pngsOfGreys({ 'cats/a.png': 1, 'cats/b.png': 2 })) });
    await addFiles(page, { 'photos.zip': zipOf(await pngsOfGreys({ 'c.png': 3 })) });
    await addFiles(page, {
      'dogs.zip': zipOf(await pngsOfGreys({ 'a.png': 4 })),
      'Cats.zip': zipOf(await pngsOfGreys({ 'a.png': 5 })),
    });
    await addFiles(page, { 'Archive.zip': zipOf(await pngsOfGreys({ 'birds/a.png': 6 })) });
    assert.deepEqual(await classesOf(page), ['cats 4', 'dogs 1', 'birds 1']);
  });

  await t.test('what was found is shown before it is added, and can be changed', async () => {
    await anew();
    const paths = ['photos/ants/1.png', 'photos/ants/2.png', 'photos/bees/1.png', 'slides/1.png'];
    const folder = folderOf(await pngsOfGreys(Object.fromEntries(paths.map((path, at) => [`lesson/${path}`, at]))));
    await offer(page, join(folder, 'lesson'), 'Choose a folder');
    assert.deepEqual(await proposedBy(page), ['ants: ants', 'bees: bees']);
    assert.deepEqual(await classesOf(page), ['Class 1 0', 'Class 2 0']);
    await assertNoAxeFinding(page);
    await radio(page, 'The top folders').check();
    assert.deepEqual(await proposedBy(page), ['photos: photos', 'slides: slides']);
    await radio(page, 'The inner folders').check();
    await page.getByLabel('Class for bees').fill('wasps');
    await confirmImport(page);
    assert.deepEqual(await classesOf(page), ['ants 2', 'wasps 1']);
  });

  await t.test('an unlabelled test part is left alone without an error', async () => {
    await anew();
    await offer(page, {
      'set.zip': zipOf(await pngsOfGreys({ 'train/a/1.png': 1, 'train/b/1.png': 2, 'test/1.png': 3 })),
    });
    assert.deepEqual(await proposedBy(page), ['a: a', 'b: b']);
    assert.match(await confirmImport(page), /^Added 2 samples/);
    assert.equal(await page.getByRole('alert').count(), 0);
  });

  await t.test('duplicates are skipped, and an import can be undone', async () => {
    await anew();
    const files = await classFiles([5, 5]);
    await addFiles(page, { 'photos.zip': zipOf(files) });
    assert.match(await addFiles(page, { 'again.zip': zipOf(files) }), /^Added 0 samples\. Skipped 10 duplicates/);
    const [first] = Object.values(files);
    const resaved = await sharp(first).png({ compressionLevel: 0 }).toBuffer();
    assert.match(
      await addFiles(page, { 'a.zip': zipOf({ 'disc/copy.png': resaved, 'square/copy.png': first }) }),
      /Skipped 1 duplicate.*already in “disc”/s,
    );
    assert.deepEqual(await classesOf(page), ['disc 5', 'square 5']);
    await button(page, 'Undo').click();
    assert.deepEqual(await classesOf(page), ['Class 1 0', 'Class 2 0']);
    await button(page, 'Redo').click();
    assert.deepEqual(await classesOf(page), ['disc 5', 'square 5']);
  });

  await t.test('a large photo keeps enough pixels for any model, upright', async () => {
    await anew();
    await addFiles(page, {
      'large.jpg': await sharp(await plainPng([200, 30, 30], 2400, 1800))
        .jpeg()
        .withMetadata({ orientation: 6 })
        .toBuffer(),
    });
    await page.waitForFunction(() => {
      const { naturalWidth, naturalHeight } = document.querySelector('#collect .gallery img') ?? {};
      return naturalWidth === 960 && naturalHeight === 1280;
    });
  });

  await t.test('a drop anywhere is taken, also of a project file', async () => {
    await anew();
    await radio(page, 'Camera').first().check();
    await dropOn(page.locator('#keep'), ...asPicked({ 'a.png': await plainPng(7) }));
    assert.match(await confirmImport(page), /^Added 1 sample/);
    await radio(page, 'Files').check();
    await dropOn(
      page.locator('#collect .drop'),
      ...asPicked({ 'Shapes (1)': readFileSync(samplePath('shapes-v1.convlet')) }),
    );
    await shows(summary(page), '“circle” has 6 samples');
  });

  await t.test('boxes, masks, tags and numbers each start a project of their kind', async () => {
    const rows = range(4).map((at) => `photo${at}.png,${at % 2 ? 'odd' : 'even'}`);
    const loose = Object.fromEntries(Object.entries(await vocFiles(4)).filter(([name]) => name.endsWith('.png')));
    for (const [files, kind, classes] of [
      [await vocFiles(4), 'objects', ['disc 3', 'square 3']],
      [await maskFiles(4), 'regions', ['1 3', '2 3']],
      [await tagFiles(4), 'tags', ['disc 3', 'square 3']],
      [await valueFiles(4), 'numbers', ['value 4']],
      [{ ...loose, 'labels.csv': ['file,label', ...rows].join('\n') }, 'photos', ['even 2', 'odd 2']],
    ]) {
      await anew();
      await offer(page, { 'set.zip': zipOf(files) });
      assert.match(await confirmImport(page, 'Start a new project'), /^Added 4 samples/);
      assert.match(await page.getByLabel('Its name').inputValue(), new RegExp(`^My ${kind}`));
      assert.deepEqual(await classesOf(page), classes);
    }
  });

  await t.test('annotations reach photos that the project has already', async () => {
    await startProject(page, [], 'Objects');
    await addFiles(page, { 'photo0.png': (await scene(0, [0, 1])).image });
    await shows(summary(page), '0 of 1 photo annotated');
    assert.match(await addFiles(page, await vocFiles(2)), /^Added 1 sample\. Annotated 1 photo/);
    await shows(summary(page), '2 of 2 photos annotated');

    const corrected = await vocFiles(1);
    corrected['photo0.xml'] = corrected['photo0.xml'].replace('disc', 'square');
    assert.match(await addFiles(page, corrected), /another annotation, which was kept/);
    await offer(page, corrected);
    await page.getByLabel('Replace the annotations').check();
    await page.getByLabel('Class for square').fill('disc');
    await assertNoAxeFinding(page);
    await confirmImport(page);
    assert.deepEqual(await classesOf(page), ['disc 3', 'square 0']);
  });

  await t.test('the photos that a half-done YOLO set has no boxes for wait for theirs', async () => {
    await startProject(page, ['ant'], 'Objects');
    await addFiles(page, {
      ...(await pngsOfGreys({ 'a.png': 1, 'b.png': 2, 'c.png': 3 })),
      'a.txt': '0 0.5 0.5 0.5 0.5',
    });
    await shows(summary(page), '1 of 3 photos annotated');
    assert.deepEqual(await classesOf(page), ['ant 1']);
  });
});

const FASHION_TEST_FILES = ['images-idx3', 'labels-idx1'].map((kind) =>
  join(root, `data/fashion-mnist/t10k-${kind}-ubyte.gz`),
);

test('arrays come in once, a cancelled import adds nothing, and new classes say that they end the run', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await importSampleProject(page);
  await offer(page, FASHION_TEST_FILES);
  await shows(dialog(page), 'New classes end the run');
  assert.match(await confirmImport(page), /^Added 1,000 samples/);
  await shows(status(page), 'new random weights, since the classes');
  await button(page, 'Undo').click();
  await shows(status(page), /^Finished epoch 40/);

  await offer(page, FASHION_TEST_FILES);
  await confirmImport(page, 'Start a new project');
  await shows(summary(page), '“0” has 100 samples, 20 of them');
  assert.match(await addFiles(page, FASHION_TEST_FILES), /^Added 0 samples\. Skipped 1,000 duplicates/);
  await fill(page.getByLabel('Epochs'), '1');
  await page.getByLabel('Preset').selectOption('Tiny');
  await trainToEnd(page);

  await offer(page, { 'new.png': await plainPng(5) });
  await page.evaluate(() => void (Blob.prototype.arrayBuffer = () => new Promise(() => undefined)));
  await page.getByRole('button', { name: /^Add 1/ }).click();
  await shows(dialog(page), 'Adding');
  await button(page, 'Cancel').click();
  await shows(news(page), 'nothing was added');
  await shows(summary(page), 'has 100 samples');
});
