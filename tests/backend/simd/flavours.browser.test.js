// Relaxed SIMD has other tiles and other rounding, and Node 20 cannot run it. A page's main thread also may not block.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { openBrowser } from '../../support/browser.js';
import { quantizedSweeps } from './quantized-sweeps.js';
import { stepSweeps } from './step-sweeps.js';
import { sweeps } from './sweeps.js';

const browser = await openBrowser({ webgl: 'none' });
after(() => browser.close());

let engines;
before(async () => {
  engines = await browser.page.evaluateHandle(async () => {
    const { startThreads } = await import('/tests/backend/simd/check.js');
    const loaded = {};
    for (const flavour of ['simd', 'simd-threads', 'relaxed', 'relaxed-threads']) {
      loaded[flavour] = await (await import(`/dist/probe/${flavour}.engine.js`)).default();
      if (flavour.endsWith('threads')) await startThreads(loaded[flavour], 2);
    }
    return loaded;
  });
});

test('only the flavours with threads start any', async () => {
  assert.deepEqual(
    await engines.evaluate((all) => Object.values(all).map((engine) => engine.startThreads(2))),
    [1, 2, 1, 2],
  );
});

for (const family of ['the table of all back ends', ...Object.keys({ ...sweeps, ...stepSweeps, ...quantizedSweeps })]) {
  test(`all four flavours match the reference on a page's main thread: ${family}`, () =>
    engines.evaluate(async (all, family) => {
      const { cases } = await import('/tests/backend/cases.js');
      const { checkCases } = await import('/tests/backend/simd/check.js');
      const { sweeps } = await import('/tests/backend/simd/sweeps.js');
      const { quantizedSweeps } = await import('/tests/backend/simd/quantized-sweeps.js');
      const { stepSweeps } = await import('/tests/backend/simd/step-sweeps.js');
      await checkCases(all, sweeps[family] ?? stepSweeps[family] ?? quantizedSweeps[family] ?? cases);
    }, family));
}

test('the vectorised functions are accurate in all four flavours', () =>
  engines.evaluate(async (all) => {
    const { checkFunction, functions } = await import('/tests/backend/simd/functions.js');
    for (const engine of Object.values(all))
      for (const name of Object.keys(functions)) await checkFunction(engine, name);
  }));
