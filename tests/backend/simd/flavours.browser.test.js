// Relaxed SIMD has other tiles and other rounding, and Node 20 cannot run it. A page's main thread also may not block.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../../support/browser.js';

const browser = await openBrowser({ webgl: 'none' });
after(() => browser.close());

for (const flavour of ['simd', 'simd-threads', 'relaxed', 'relaxed-threads']) {
  test(`the ${flavour} flavour passes every sweep on a page's main thread`, async () => {
    const page = await browser.newPage();
    const threads = await page.evaluate(async (flavour) => {
      const { cases } = await import('/tests/backend/cases.js');
      const { checkCases, startThreads } = await import('/tests/backend/simd/check.js');
      const { checkFunction, functions } = await import('/tests/backend/simd/functions.js');
      const { sweeps } = await import('/tests/backend/simd/sweeps.js');
      const engine = await (await import(`/dist/${flavour}.engine.js`)).default();
      if (flavour.endsWith('threads')) await startThreads(engine, 2);
      await checkCases(engine, [cases, ...Object.values(sweeps)].flat(), 2);
      for (const name of Object.keys(functions)) await checkFunction(engine, name);
      return engine.startThreads(2);
    }, flavour);
    assert.equal(threads, flavour.endsWith('threads') ? 2 : 1);
    await page.close();
  });
}
