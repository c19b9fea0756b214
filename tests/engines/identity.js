// `npm run test:engines` runs this beside each engine's tests, so that they cannot pass on another engine unnoticed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ENGINES } from '../../tools/engines/table.js';
import { openBrowser } from '../support/browser.js';
import { importPackage } from '../support/package.js';

const name = process.env.CONVLET_ENGINE;
const expected = ENGINES[name];

async function describeBrowser(t) {
  const { page, close } = await openBrowser();
  t.after(close);
  return page.evaluate(async () => ({
    agent: navigator.userAgent,
    ...(await (await import('/dist/index.js')).capabilities()),
  }));
}

const describeNode = async () => ({
  agent: `Node ${process.versions.node}`,
  ...(await (await importPackage()).capabilities()),
});

test(`the tests run on ${name}`, async (t) => {
  const { agent, wasm, webgl, worker } = await (expected.browser ? describeBrowser(t) : describeNode());
  assert.match(agent, expected.agent);
  t.diagnostic(`${expected.agent.exec(agent)[0]}; WebGL: ${webgl.reason ?? webgl.renderer}`);
  t.diagnostic(`relaxed SIMD: ${wasm.relaxedSimd}; threads: ${wasm.threadsReason ?? wasm.threads}; worker: ${worker}`);
  assert.doesNotMatch(wasm.threadsReason ?? '', /COOP/, 'the server sends those headers');
  assert.deepEqual([wasm.available, webgl.available], [true, expected.renderer !== null]);
  if (expected.renderer) assert.match(webgl.renderer, expected.renderer);
});
