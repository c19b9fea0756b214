// The page, used as a visitor uses it.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { buildPage } from '../../tools/build/page.js';
import { openBrowser } from '../support/browser.js';
import { distDir } from '../support/package.js';

const site = mkdtempSync(join(tmpdir(), 'convlet-page-'));
before(() => buildPage({ dist: distDir, site }));
after(() => rmSync(site, { recursive: true }));

/** Serves the page under a sub-path. `prepare` sees the tab before it loads. */
async function visit(t, options, prepare) {
  const { page, origin, close } = await openBrowser({ ...options, mounts: { '/some/site/': site } });
  t.after(close);
  page.setDefaultTimeout(60_000);
  const requests = [];
  page.context().on('request', (request) => requests.push(request.url()));
  await prepare?.(page);
  await page.goto(`${origin}/some/site/`);
  return { page, origin, requests };
}

const button = (page, name) => page.getByRole('button', { name, exact: true });
const radio = (page, name) => page.getByRole('radio', { name });
const accuracy = (page) => page.getByLabel('Validation accuracy');
const shows = (locator, text) => locator.filter({ hasText: text }).waitFor();
const status = (page) => page.locator('#status');
const figure = async (locator) => Number(/\d[\d,.]*/.exec(await locator.innerText())[0].replaceAll(',', ''));
const AT_LEAST_80_PERCENT = /^([89]\d|100)\.\d%$/;

test('one click, made at once, passes 80% within a minute with no request to another origin', async (t) => {
  const { page, origin, requests } = await visit(t);
  await button(page, 'Train').click();
  await shows(accuracy(page), AT_LEAST_80_PERCENT);

  assert.ok((await figure(page.getByLabel('Images a second'))) > 0);
  assert.ok((await figure(page.getByLabel('Loss', { exact: true }))) < 1);
  await page.getByRole('img', { name: /^Curve with \d+ points$/ }).waitFor();
  await page.locator('.samples .right').nth(12).waitFor();
  assert.equal(await page.getByRole('button', { name: 'Train' }).count(), 1);

  assert.ok(
    requests.some((url) => url.endsWith('.wasm')),
    "the worker's requests are seen too",
  );
  assert.deepEqual(
    requests.filter((url) => new URL(url).origin !== origin),
    [],
  );
});

test('it shows both speeds, picks the faster, and obeys an override, Stop and Reset', async (t) => {
  const { page } = await visit(t);
  await shows(page.locator('.speed.picked'), 'Picked');
  const [wasm, webgl] = await Promise.all(['wasm', 'webgl'].map((id) => figure(page.locator(`#speed-${id} .rate`))));
  assert.ok(wasm > 0 && webgl > 0);
  assert.equal(await page.locator('.speed.picked').getAttribute('id'), wasm > webgl ? 'speed-wasm' : 'speed-webgl');

  await radio(page, 'WebGL').check();
  await button(page, 'Train').click();
  await shows(status(page), /^Epoch 1 of 6 on WebGL/);
  await radio(page, 'WebAssembly').check();
  await shows(status(page), /^Epoch [2-6] of 6 on WebAssembly/);

  await button(page, 'Stop').click();
  await shows(status(page), /^Stopped/);
  const stoppedIn = await figure(status(page));
  await button(page, 'Train').click();
  await shows(status(page), /^Epoch/);
  assert.ok((await figure(status(page))) >= stoppedIn, 'it goes on from where it stopped');
  await button(page, 'Stop').click();

  await button(page, 'Reset').click();
  await shows(status(page), /^Ready/);
  assert.doesNotMatch(await accuracy(page).innerText(), /\d/);
  await button(page, 'Train').click();
  await shows(status(page), /^Epoch \d of 6 on WebAssembly/);
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('without WebGL and without isolation it says so, and still passes 80%', async (t) => {
  const { page } = await visit(t, { webgl: 'none', isolated: false });
  await shows(page.locator('#speed-webgl'), 'Not timed');
  await shows(page.locator('#speed-wasm'), /Picked.*1 thread$/);

  await radio(page, 'WebGL').click();
  await shows(page.getByRole('alert'), /WebGL/);
  assert.equal(await radio(page, 'Automatic').isChecked(), true);

  await button(page, 'Train').click();
  await shows(accuracy(page), AT_LEAST_80_PERCENT);
});

test('data that fails to load is reported, and the next click tries again', async (t) => {
  const labels = '**/train-labels-*';
  const { page } = await visit(t, { webgl: 'none' }, (tab) =>
    tab.route(labels, (route) => route.fulfill({ status: 503 })),
  );
  await shows(page.getByRole('alert'), /train-labels.*503/);
  await page.unroute(labels);
  await button(page, 'Train').click();
  await shows(status(page), /^Epoch/);
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('nothing is wider than a phone', async (t) => {
  const { page } = await visit(t, { webgl: 'none' }, (tab) => tab.setViewportSize({ width: 390, height: 844 }));
  await page.locator('.samples li').first().waitFor();
  await page.locator('.speed.picked').waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});
