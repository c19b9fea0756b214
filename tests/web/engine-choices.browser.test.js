// The choices of back end, policy and precision: shown as they are, and remembered.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { button, news, radio, shows, status, visit } from './visitor.js';

const chosenIn = (select) => select.evaluate(({ selectedOptions }) => selectedOptions[0].text);

async function assertPicked(page, title) {
  await shows(page.locator('#backend-in-use'), title);
  assert.deepEqual(await page.locator('.speed.picked strong').allInnerTexts(), [`${title} Picked`]);
}

test('the panel follows a switch by hand, also in a pause, and the choices outlast a reload', async (t) => {
  const { page } = await visit(t, { webgpu: true });
  await radio(page, 'WebAssembly').check();
  await button(page, 'Train').click();
  await shows(status(page), /^Epoch \d+ of \d+ on WebAssembly/);
  await button(page, 'Pause').click();
  await shows(status(page), /^Paused/);
  await assertPicked(page, 'WebAssembly');
  await radio(page, 'WebGPU').check();
  await assertPicked(page, 'WebGPU');
  assert.equal((await page.locator('#reason').innerText()).trim(), 'You chose WebGPU.');
  await page.waitForFunction(() => localStorage.getItem('convlet-engine-options').includes('webgpu'));
  await assertPicked(page, 'WebGPU');
  await shows(page.locator('.facts div'), /^WebGPU adapter.*\(\w+\)/);
  await page.getByLabel('Policy').selectOption('Low power');
  await page.getByLabel('Precision on a GPU').selectOption('Half (float16)');

  await page.reload();
  // The timings start once the remembered back end has been taken up.
  await shows(page.locator('#speed-wasm'), /Timing|images\/s/);
  await assertPicked(page, 'WebGPU');
  assert.equal(await radio(page, 'WebGPU').isChecked(), true);
  assert.equal(await chosenIn(page.getByLabel('Policy')), 'Low power');
  assert.equal(await chosenIn(page.getByLabel('Precision on a GPU')), 'Half (float16)');
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('a remembered back end that is gone, and choices that make no sense, do no harm', async (t) => {
  const { page } = await visit(t, { webgl: 'none' }, (tab) =>
    tab.addInitScript(() => {
      localStorage['convlet-engine-options'] ??= JSON.stringify({ backend: 'webgl', policy: 'toString', precision: 8 });
    }),
  );
  await shows(news(page), /back end that you chose last time cannot be used/);
  await shows(page.locator('#speed-webgl'), /WebGL cannot be used: this browser has no WebGL2/);
  await shows(page.locator('#speed-webgpu'), /WebGPU cannot be used/);
  await assertPicked(page, 'WebAssembly');
  assert.equal(await radio(page, 'Automatic').isChecked(), true);
  assert.deepEqual(await page.evaluate(() => JSON.parse(localStorage['convlet-engine-options'])), {
    backend: 'auto',
    policy: 'fastest',
    precision: 'float32',
  });
  assert.equal(await page.getByRole('alert').count(), 0);
});

/** The package, but for a check that skips its timings. */
const WITHOUT_TIMINGS = `import { checkBackends as check } from './index.js?whole';
export * from './index.js?whole';
export const checkBackends = (options) => check({ ...options, seconds: 0 });`;

test('one button checks the back ends, and gives the results to copy', async (t) => {
  const { page } = await visit(t, { webgl: 'none' }, (tab) =>
    tab.route('**/convlet/index.js', (route) =>
      route.fulfill({ contentType: 'text/javascript', body: WITHOUT_TIMINGS }),
    ),
  );
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await button(page, 'Check the back ends').click();
  await shows(page.locator('#backend-check'), /WebAssembly gives the right results\..* WebGL cannot be used here\./);
  await button(page, 'Copy the results').click();
  await shows(news(page), 'clipboard');
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(copied, /Convlet/);
  assert.equal(copied, await page.getByLabel('The results of the check').textContent());
});
