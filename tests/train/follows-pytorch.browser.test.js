// The scenarios of follows-pytorch.test.js in Chromium: on WebGL, and on wasm with relaxed SIMD.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { openBrowser } from '../support/browser.js';
import { built, exported, exportedFile, smallExports } from './expectations.js';
import { scenarios } from './scenarios.js';

const { page, close } = await openBrowser();
after(close);

await page.evaluate(async () => {
  globalThis.convlet = await import('/dist/index.js');
  Object.assign(globalThis, await import('/tests/train/replay.js'));
  // While one model has run on WebGL, the context and its shaders are kept.
  globalThis.anchor = await globalThis.convlet.sequential(
    { input: [1], layers: [{ type: 'dense', units: 1 }] },
    { backend: 'webgl' },
  );
  await globalThis.anchor.run({ input: { data: new Float32Array(1), shape: [1, 1] } });
});

for (const backend of ['wasm', 'webgl']) {
  for (const [name, scenario] of Object.entries(scenarios)) {
    test(`${backend}: ${name}`, async () => {
      const placement = await page.evaluate(
        (args) => globalThis.replay(globalThis.convlet, ...args),
        [scenario, built[name], backend],
      );
      assert.equal(placement[backend], 1);
    });
  }
  for (const [name, expected] of Object.entries(exported)) {
    test(`${backend}: fine-tuning an imported network with branches, ${name}`, async () => {
      const placement = await page.evaluate(
        ([file, ...args]) => globalThis.replayImported(globalThis.convlet, Uint8Array.from(file), ...args),
        [[...exportedFile], expected, backend],
      );
      assert.equal(placement[backend], 1);
    });
  }
}

for (const { name, file, expected } of smallExports) {
  test(`webgl: fine-tuning the export "${name}"`, async () => {
    const placement = await page.evaluate(
      ([bytes, ...args]) => globalThis.replayExport(globalThis.convlet, Uint8Array.from(bytes), ...args),
      [[...file], expected, 'webgl'],
    );
    // This one gathers by indices that it computes, which WebGL leaves to wasm.
    if (name === 'one-chosen') assert.ok(placement.webgl > 0.99 && placement.wasm > 0);
    else assert.equal(placement.webgl, 1);
  });
}
