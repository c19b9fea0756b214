// The project file and the store. The samples in stored/ are never made anew.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { zipSync } from 'fflate';
import { folderOf, idx, range } from '../data/files.js';
import { importPackage } from '../support/package.js';
import { classFiles, LABELS } from '../tasks/scenes.js';
import {
  addFiles,
  asPicked,
  assertRecognises,
  button,
  downloadFrom,
  fill,
  importSampleProject,
  news,
  samplePath,
  saved,
  shows,
  startProject,
  status,
  summary,
  visit,
} from './visitor.js';

const { readData } = await importPackage('data');

/** From the 40 epochs of the stored shapes. */
async function trainOn(page) {
  await fill(page.getByLabel('Epochs'), '2');
  await button(page, 'Train').click();
  await shows(status(page), /^Finished epoch 42 of 42/);
  await saved(page);
}

test('a version 1 file opens and trains on, is exported without what was deleted, and a damaged one changes nothing', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await importSampleProject(page);
  await assertRecognises(page, 'cross');
  await button(page, 'Delete sample 1').click();
  const sound = readFileSync(await downloadFrom(page, 'Export project'));
  assert.equal(
    sound.toString('latin1').split('[28,28,1]').length,
    readFileSync(samplePath('shapes-v1.convlet'), 'latin1').split('[28,28,1]').length - 1,
  );

  const open = (buffer) =>
    page
      .getByLabel('Import project')
      .setInputFiles({ name: 'a.convlet', mimeType: 'application/octet-stream', buffer });
  for (const [buffer, message] of [
    [sound.subarray(0, -100), /a.convlet is damaged: it is cut short/],
    [Buffer.from(sound.map((byte, at) => (at === sound.length - 9 ? ~byte : byte))), /damaged: a checksum/],
    [Buffer.from('convlet-project 3 []\n'), /version 3/],
    [Buffer.from('<!doctype html>'), /not a Convlet project/],
  ]) {
    await open(buffer);
    await shows(page.getByRole('alert'), message);
  }
  assert.equal(await page.getByLabel('Its name').inputValue(), 'Shapes');
  await open(sound);
  await shows(news(page), 'Shapes 2');
  await shows(summary(page), '“circle” has 5 samples');
  await assertRecognises(page, 'triangle');
  await trainOn(page);
});

/** A sample's strings are files in base 64. Version 1 held them as Blobs. */
const withStore = (version) => async (tab, origin) => {
  await tab.goto(`${origin}/tests/support/blank.html`);
  const stores = JSON.parse(readFileSync(samplePath(`store-v${version}.json`), 'utf8'));
  await tab.evaluate(
    async ([number, contents]) => {
      const opening = indexedDB.open('convlet-page', number);
      function revive(value) {
        if (typeof value !== 'string') return value;
        const bytes = Uint8Array.from(atob(value), (byte) => byte.charCodeAt(0));
        return number === 1 ? new Blob([bytes]) : bytes.buffer;
      }
      opening.onupgradeneeded = () => {
        for (const [name, entries] of Object.entries(contents)) {
          const store = opening.result.createObjectStore(name);
          for (const [key, value] of Object.entries(entries)) store.put(revive(value), key);
        }
      };
      await new Promise((resolve) => (opening.onsuccess = resolve));
    },
    [version, stores],
  );
};

test('a version 1 store opens and trains on, and two tabs on one project both keep their work', async (t) => {
  const { page, newTab } = await visit(t, { webgl: 'none' }, withStore(1));
  await shows(status(page), /^Finished/);
  await assertRecognises(page, 'circle');
  await trainOn(page);

  const tabs = { ring: page, round: await newTab() };
  await shows(summary(tabs.round), 'circle');
  for (const [name, tab] of Object.entries(tabs)) {
    await fill(tab.getByLabel('Name of class 1'), name);
    await saved(tab);
  }
  await shows(news(tabs.round), /Another tab.*Shapes \(copy\)/);
  for (const [name, tab] of Object.entries(tabs)) {
    await tab.addInitScript(() => {
      const seen = (globalThis.statuses = new Set());
      const note = () => seen.add(document.querySelector('#status')?.textContent);
      new MutationObserver(note).observe(document, { subtree: true, childList: true, characterData: true });
    });
    await tab.reload();
    await shows(summary(tab), `“${name}” has 6 samples`);
    await shows(status(tab), /^Finished/);
    assert.match(
      await tab.evaluate(() => [...globalThis.statuses].join(' ')),
      /^ *Making the network… Finished[^.]*\.$/,
    );
  }
});

test('a project opens again after samples came in that are wider than it can hold', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await startProject(page, [], 'Photos');
  const files = { images: idx([2, 5, 4097], Buffer.alloc(2 * 5 * 4097).fill(255, 5 * 4097)), labels: idx([2], [0, 1]) };
  assert.match(await addFiles(page, files), /Added 2 samples/);
  await saved(page);
  await page.reload();
  assert.match(await summary(page).innerText(), /^“0” has 1 sample/);
});

const EXPECTED_OF_VERSION_2 = {
  'Scenes: photos': (page) => shows(page.getByLabel('Validation accuracy'), '100.0%'),
  'Scenes: objects': (page) => shows(page.locator('#marks'), '2 boxes'),
  'Scenes: regions': (page) => shows(page.locator('#marks'), 'Painted: disc, square'),
};

test('files and a store of version 2 open', async (t) => {
  const { page } = await visit(t, { webgl: 'none' }, withStore(2));
  for (const [name, assertWhole] of Object.entries(EXPECTED_OF_VERSION_2)) {
    await page.getByLabel('Project', { exact: true }).selectOption(name);
    await assertWhole(page);
  }
  for (const [name, assertWhole] of Object.entries(EXPECTED_OF_VERSION_2)) {
    await importSampleProject(page, `${name.split(' ')[1]}-v2.convlet`);
    await assertWhole(page);
  }
});

/** A project file as version 1 wrote it, with the stored shapes' settings and these samples of 28 x 28 in grey. */
function version1File(classIds, held, pixels) {
  const stored = Object.values(JSON.parse(readFileSync(samplePath('store-v1.json'), 'utf8')).projects)[0].manifest;
  const classes = LABELS.map((name, at) => ({ id: at + 1, name }));
  const batches = [{ id: 'a', shape: [28, 28, 1], classIds, held }];
  const parts = [
    Buffer.from(JSON.stringify({ ...stored, classes, batches, runs: [], checkpoint: null })),
    Buffer.from(pixels),
  ];
  const checksumOf = (bytes) => bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0;
  const line = `convlet-project 1 ${JSON.stringify(parts.map((part) => [part.length, checksumOf(part)]))}\n`;
  return Buffer.concat([Buffer.from(line), ...parts]);
}

test("version 1's doubled photos are not scored, and its small ones give way to the full photos", async (t) => {
  const files = await classFiles([3, 3]);
  const { inputs, targets } = await readData(folderOf(files), { shape: [28, 28, 1] });
  // The first photo is there twice, and its copy is held back. So is the third photo.
  const pixels = Buffer.concat([inputs.data, inputs.data.subarray(0, 28 * 28)]);
  const file = version1File(
    [...targets, 0].map((index) => index + 1),
    range(7).map((at) => at === 2 || at === 6),
    pixels,
  );
  const { page } = await visit(t, { webgl: 'none' });
  await page.getByLabel('Import project').setInputFiles(asPicked({ 'old.convlet': file }));
  await shows(summary(page), '“disc” has 4 samples, 1 of them');
  await shows(page.locator('#small-copies'), '7 samples have only 28 × 28 pixels');

  assert.match(await addFiles(page, { 'photos.zip': zipSync(files) }), /Added 0 samples\. Replaced 6 small samples/);
  await shows(summary(page), '“disc” has 3 samples, 1 of them');
  assert.equal(await page.locator('#small-copies').count(), 0);
  await page.waitForFunction(() => document.querySelector('#collect .gallery img')?.naturalWidth === 128);
});

test('work is stored where Blobs cannot be, and the storage is asked to persist', async (t) => {
  const { page } = await visit(t, { webgl: 'none' }, (tab) =>
    tab.addInitScript(() => {
      const { put } = IDBObjectStore.prototype;
      IDBObjectStore.prototype.put = function (value, key) {
        JSON.stringify([value], (_, part) => (part instanceof Blob ? this.transaction.abort() : part));
        return put.call(this, value, key);
      };
      navigator.storage.persist = async () => true;
    }),
  );
  await shows(page.locator('#keep'), 'A browser may clear its storage');
  await importSampleProject(page, 'photos-v2.convlet');
  await saved(page);
  await shows(page.locator('#keep'), 'To move it elsewhere');
  await page.reload();
  await EXPECTED_OF_VERSION_2['Scenes: photos'](page);
});

test('a missing or full store is reported on screen, and a reload then asks first', async (t) => {
  const { page, newTab } = await visit(t, { webgl: 'none' }, (tab) =>
    tab.addInitScript(() => Object.defineProperty(window, 'indexedDB', { value: undefined })),
  );
  await page.setViewportSize({ width: 390, height: 700 });
  await shows(page.getByRole('alert'), /not being saved: this browser offers no storage/);
  await importSampleProject(page);
  await assertRecognises(page, 'cross');
  await page.locator('footer').scrollIntoViewIfNeeded();
  const { y, height } = await page.getByRole('alert').boundingBox();
  assert.ok(y > 0 && y + height < 700);
  assert.match(await downloadFrom(page, 'Export it now'), /Shapes\.convlet$/);
  const [question] = await Promise.all([page.waitForEvent('dialog'), page.close({ runBeforeUnload: true })]);
  assert.equal(question.type(), 'beforeunload');
  await question.accept();

  const full = await newTab(async (tab, origin) => {
    const session = await tab.context().newCDPSession(tab);
    await session.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 1_000_000 });
  });
  await shows(full.getByRole('alert'), /storage is full/);
});

test('the arrow keys, Home and End go through the list of projects, and make none', async (t) => {
  const { page } = await visit(t, { webgl: 'none' }, withStore(2));
  const list = page.getByLabel('Project', { exact: true });
  const names = Object.keys(EXPECTED_OF_VERSION_2).sort();
  for (const [keys, place] of [
    [['Home'], 0],
    [['ArrowDown'], 1],
    [['ArrowDown'], 2],
    [['ArrowUp', 'ArrowUp'], 0],
    [['End'], 2],
  ]) {
    for (const key of keys) await list.press(key);
    await page.waitForFunction(
      (name) => document.querySelector('#keep input[type=text]')?.value === name,
      names[place],
    );
    assert.deepEqual(await list.locator('option').allTextContents(), names);
    assert.equal(await list.evaluate((element) => element === document.activeElement), true);
  }
});
