// The project file, the store, and the exported model. The samples in stored/ are never made anew.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { idx } from '../data/files.js';
import { exportAndPredict, runJavaScript } from './snippets.js';
import {
  assertRecognises,
  button,
  downloadFrom,
  fill,
  importSampleProject,
  news,
  radio,
  samplePath,
  saved,
  shows,
  startProject,
  status,
  summary,
  visit,
} from './visitor.js';

test('a version 1 file opens, is exported without what was deleted, and a damaged one changes nothing', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await importSampleProject(page);
  await assertRecognises(page, 'cross');
  await button(page, 'Delete sample 1').click();
  const sound = readFileSync(await downloadFrom(page, 'Export project'));
  assert.ok(sound.length < readFileSync(samplePath('shapes-v1.convlet')).length - 28 * 28);

  const open = (buffer) =>
    page
      .getByLabel('Import project')
      .setInputFiles({ name: 'a.convlet', mimeType: 'application/octet-stream', buffer });
  for (const [buffer, message] of [
    [sound.subarray(0, -100), /a.convlet is damaged: it is cut short/],
    [Buffer.from(sound.map((byte, at) => (at === sound.length - 9 ? ~byte : byte))), /damaged: a checksum/],
    [Buffer.from('convlet-project 2 []\n'), /version 2/],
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
});

test('a version 1 store opens, and two tabs on one project both keep their work', async (t) => {
  const { page, newTab } = await visit(t, { webgl: 'none' }, async (tab, origin) => {
    await tab.goto(`${origin}/tests/support/blank.html`);
    await tab.evaluate(
      async (stores) => {
        const opening = indexedDB.open('convlet-page', 1);
        const revive = (value) =>
          typeof value === 'string' ? new Blob([Uint8Array.from(atob(value), (byte) => byte.charCodeAt(0))]) : value;
        opening.onupgradeneeded = () => {
          for (const [name, entries] of Object.entries(stores)) {
            const store = opening.result.createObjectStore(name);
            for (const [key, value] of Object.entries(entries)) store.put(revive(value), key);
          }
        };
        await new Promise((resolve) => (opening.onsuccess = resolve));
      },
      JSON.parse(readFileSync(samplePath('store-v1.json'), 'utf8')),
    );
  });
  await shows(status(page), /^Finished/);
  await assertRecognises(page, 'circle');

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
  await startProject(page);
  await radio(page, 'Files').check();
  const files = { images: idx([2, 5, 4097], Buffer.alloc(2 * 5 * 4097)), labels: idx([2], [0, 1]) };
  await page
    .getByLabel('Choose files')
    .setInputFiles(
      Object.entries(files).map(([name, buffer]) => ({ name, mimeType: 'application/octet-stream', buffer })),
    );
  await shows(news(page), 'Added 2 samples');
  await saved(page);
  await page.reload();
  assert.match(await summary(page).innerText(), /^“0” has 1 sample/);
});

test('a missing or full store is reported, and the page works on', async (t) => {
  const { page, newTab } = await visit(t, { webgl: 'none' }, (tab) =>
    tab.addInitScript(() => Object.defineProperty(window, 'indexedDB', { value: undefined })),
  );
  await shows(page.getByRole('alert'), /not being saved: this browser offers no storage/);
  await button(page, 'Train').click();
  await shows(status(page), /^Epoch/);
  await page.close();

  const full = await newTab(async (tab, origin) => {
    const session = await tab.context().newCDPSession(tab);
    await session.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 1_000_000 });
  });
  await shows(full.getByRole('alert'), /storage is full/);
});

test("the JavaScript snippet gives the page's prediction", async (t) => {
  const { snippets, assertAgrees } = await exportAndPredict(t);
  await assertAgrees(runJavaScript(snippets.JavaScript));
});
