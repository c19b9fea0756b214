// TFLite files give LiteRT's results on WebGL.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { forGpus, OPERATOR_CASES, PUBLISHED_CASES } from './cases.js';

const { page, close } = await openBrowser();
after(close);

await page.evaluate(async () => {
  const { load } = await import('/dist/index.js');
  await (await import('/tests/formats/keep-engine.js')).keepEngine(load, 'webgl');
});

const runOn = (backend, request) =>
  page.evaluate(
    async ([options, given]) => {
      const { load } = await import('/dist/index.js');
      return (await import('/tests/tflite/run-case.js')).runCase(load, options, given);
    },
    [{ backend }, request],
  );

for (const { name, request, check } of forGpus(OPERATOR_CASES)) {
  test(`${name}, on webgl`, async () => check((await runOn('webgl', request)).outputs));
}

for (const { name, request, check } of forGpus(PUBLISHED_CASES)) {
  test(`${name}, on webgl`, { skip: skipWithoutFixtures() }, async (t) => {
    const { outputs, placement } = await runOn('webgl', await request());
    t.diagnostic(check(outputs));
    assert.ok(placement.webgl >= 0.99, `only ${placement.webgl} of the FLOPs ran on WebGL`);
  });
}
