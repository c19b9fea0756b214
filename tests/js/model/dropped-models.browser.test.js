// Models that are dropped without `dispose`, where the engine is in a worker.
import { after, test } from 'node:test';
import { openBrowser } from '../../support/browser.js';
import { droppedCases } from './dropped-models.js';

const { page, close } = await openBrowser({ args: ['--js-flags=--expose-gc'] });
after(close);
await page.evaluate(async () => {
  const [convlet, tasks, live] = await Promise.all(
    ['index', 'tasks', 'live'].map((name) => import(`/dist/${name}.js`)),
  );
  globalThis.rig = { entries: { convlet, tasks, live }, ...(await import('/tests/js/model/dropped-models.js')) };
});

for (const backend of ['wasm', 'webgl']) {
  for (const name of Object.keys(droppedCases)) {
    test(`${backend}: ${name}`, () =>
      page.evaluate(
        ([name, backend]) => globalThis.rig.droppedCases[name](globalThis.rig.entries, backend),
        [name, backend],
      ));
  }
}

test('a loop that drops models stays within bounds by itself', () =>
  page.evaluate(() => globalThis.rig.assertLoopIsBounded(globalThis.rig.entries.convlet)));

test('the worker ends with the last dropped model', { timeout: 60_000 }, async (t) => {
  await page.evaluate(async () => {
    await globalThis.rig.entries.convlet.sequential({ input: [1], layers: [{ type: 'dense', units: 1 }] });
  });
  while (page.workers().length > 0 && !t.signal.aborted) await page.evaluate(() => globalThis.gc());
});
