// What `npm run test:engines -- --quick` runs in each browser: a part of the training and operator tests, on each back
// end. Most of the time goes into compiling shaders, so it has few networks.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { isAcceptable } from '../formats/operator-suite.js';
import { packCase, runtimeCases } from '../formats/stored-cases.js';
import { openBrowser } from '../support/browser.js';
import { built } from '../train/expectations.js';
import { scenarios } from '../train/scenarios.js';

const NETWORKS = ['lenet with Adam', 'conv2d, grouped, strided and dilated'];
const operatorCases = runtimeCases().filter((_, index) => index % 8 === 0);

const { page, close } = await openBrowser();
after(close);
await page.evaluate(async () => {
  globalThis.convlet = await import('/dist/index.js');
  await (await import('/tests/formats/keep-engine.js')).keepEngine(globalThis.convlet.load);
});

for (const backend of process.env.CONVLET_WEBGL === 'none' ? ['auto'] : ['wasm', 'webgl']) {
  for (const name of NETWORKS) {
    test(`${backend} follows PyTorch: ${name}`, async () => {
      const placement = await page.evaluate(
        async (args) => (await import('/tests/train/replay.js')).replay(globalThis.convlet, ...args),
        [scenarios[name], built[name], backend],
      );
      assert.equal(placement[backend === 'auto' ? 'wasm' : backend], 1);
    });
  }

  test(`${backend} gives ONNX Runtime's results in ${operatorCases.length} cases`, async () => {
    for (const testCase of operatorCases) {
      const verdict = await page.evaluate(
        async ([backend, packed]) => {
          const { judgeCase, unpackCase } = await import('/tests/formats/run-case.js');
          return judgeCase(globalThis.convlet.load, { backend }, unpackCase(packed));
        },
        [backend, packCase(testCase)],
      );
      assert.ok(isAcceptable(verdict, testCase), `${testCase.name}: ${verdict}`);
    }
  });
}
