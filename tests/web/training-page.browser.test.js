// The page, used as a visitor uses it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertNoAxeFinding, button, figure, fill, news, radio, shows, status, trainToEnd, visit } from './visitor.js';

const accuracy = (page) => page.getByLabel('Validation accuracy');
const AT_LEAST_80_PERCENT = /^([89]\d|100)\.\d%$/;

test('one click, made at once, passes 80% within a minute with no request to another origin', async (t) => {
  const { page, origin, requests } = await visit(t);
  await button(page, 'Train').click();
  await shows(accuracy(page), AT_LEAST_80_PERCENT);

  assert.ok((await figure(page.getByLabel('Images a second'))) > 0);
  assert.ok((await figure(page.getByLabel('Loss', { exact: true }))) < 1);
  await page.getByRole('img', { name: /^Curve with \d+ points$/ }).waitFor();
  await page.locator('.samples .wrong').nth(12).waitFor();
  await page.getByRole('button', { name: /^\d+: Trouser taken for Trouser$/ }).click();
  await shows(page.locator('.samples h3'), /^Trouser taken for Trouser: \d+ images$/);
  assert.equal(await page.locator('.samples .wrong').count(), 0);
  for (const name of ['Filters of 3. Convolution', 'Maps of 6. Dense', 'Map of the pixels that drove the answer']) {
    await page.getByRole('img', { name }).waitFor();
  }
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

test('it shows both speeds, picks the faster, and obeys an override, Pause and Reset', async (t) => {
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

  await button(page, 'Pause').click();
  await shows(status(page), /^Paused/);
  const stoppedIn = await figure(status(page));
  await button(page, 'Continue').click();
  await shows(status(page), /^Epoch/);
  assert.ok((await figure(status(page))) >= stoppedIn, 'it goes on from where it stopped');
  await button(page, 'Pause').click();

  await button(page, 'Reset').click();
  await shows(status(page), /^Ready/);
  await shows(page.getByRole('list', { name: 'Earlier runs' }), /Run 1: .*LeNet/);
  assert.doesNotMatch(await accuracy(page).innerText(), /\d/);
  await button(page, 'Train').click();
  await shows(status(page), /^Epoch \d of 6 on WebAssembly/);
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('a lost context shows as a notice, and training goes on', async (t) => {
  const { page, browser } = await visit(t);
  await radio(page, 'WebGL').check();
  await button(page, 'Train').click();
  await shows(status(page), /^Epoch 1 of 6 on WebGL/);
  await (await browser.newBrowserCDPSession()).send('Browser.crashGpuProcess');
  await shows(news(page), /WebGL/);
  await radio(page, 'WebAssembly').check();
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

test('the status panel tells of the device, profiles, advises, and copies its report', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await shows(page.locator('.facts div'), /^WebGL versionNone/);
  await shows(page.locator('.facts div'), /^Presentation delay[\d.,]+ ms/);
  await page.getByLabel('Policy').selectOption('Low power');
  await fill(page.getByLabel('Most frames a second'), '5');
  await button(page, 'Profile and advise').click();
  await shows(page.getByRole('list', { name: /by layer/ }), /conv2d_2[\d.,]+ ms/);
  await shows(page.getByRole('list', { name: 'Advice' }), /On WebAssembly, batches of \d+/);
  await button(page, 'Copy the report').click();
  await shows(news(page), /clipboard/);
  const report = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
  assert.deepEqual([report.options.policy, report.liveView.maxFps, report.choice.backend], ['lowPower', 5, 'wasm']);
  assert.ok(report.memory.heapBytes > 0);
});

test('it fits a phone and a desktop, and has no axe finding in light or dark', async (t) => {
  const { page } = await visit(t, { webgl: 'none' });
  await fill(page.getByLabel('Epochs'), '1');
  await trainToEnd(page);
  await page.locator('.confusion').waitFor();
  await button(page, 'Convolution').first().click();
  await assertNoAxeFinding(page);
  await button(page, 'Start your own').click();
  await assertNoAxeFinding(page);
  await button(page, 'Cancel').click();
  await page.getByRole('link', { name: 'Photo tools' }).click();
  await page.getByRole('heading', { name: 'Photo tools' }).waitFor();
  await assertNoAxeFinding(page);
});
