// A browser that really has no WebGL2: the default back end says so, and gives the right numbers on wasm.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { testOperators } from '../formats/operator-suite.js';
import { packCase } from '../formats/stored-cases.js';
import { openBrowser } from '../support/browser.js';
import { built } from '../train/expectations.js';
import { scenarios } from '../train/scenarios.js';

const { page, close } = await openBrowser({ webgl: 'none' });
after(close);
await page.evaluate(async () => {
  globalThis.convlet = await import('/dist/index.js');
  await (await import('/tests/formats/keep-engine.js')).keepEngine(globalThis.convlet.load);
});

test("'auto' gives the reason why it takes wasm, and naming WebGL is an error", async () => {
  const { choice, refusal } = await page.evaluate(async () => {
    const { sequential } = globalThis.convlet;
    const { stateful } = await import('/tests/support/models.js');
    return {
      choice: await (await sequential(stateful())).benchmark({ batchSize: 7 }),
      refusal: await sequential(stateful(), { backend: 'webgl' }).catch(({ code, message }) => `${code}: ${message}`),
    };
  });
  assert.deepEqual([choice.backend, choice.basis], ['wasm', 'unavailable']);
  assert.match(choice.reason, /no WebGL2/);
  assert.match(refusal, /^BACKEND_UNAVAILABLE: .*no WebGL2/);
});

for (const [name, scenario] of Object.entries(scenarios)) {
  test(`'auto' without WebGL follows PyTorch: ${name}`, async () => {
    const placement = await page.evaluate(
      async (args) => (await import('/tests/train/replay.js')).replay(globalThis.convlet, ...args),
      [scenario, built[name], 'auto'],
    );
    assert.equal(placement.wasm, 1);
  });
}

testOperators("'auto' without WebGL", (testCase) =>
  page.evaluate(async (packed) => {
    const { judgeCase, unpackCase } = await import('/tests/formats/run-case.js');
    return judgeCase(globalThis.convlet.load, {}, unpackCase(packed));
  }, packCase(testCase)),
);
