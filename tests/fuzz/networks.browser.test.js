// Random networks give the reference's values and gradients on WebGL, and on wasm with relaxed SIMD.
import { after } from 'node:test';
import fc from 'fast-check';
import { openBrowser } from '../support/browser.js';
import { fuzz } from './effort.js';

const { page, close } = await openBrowser();
after(close);

await page.evaluate(async () => {
  const { compareNetwork } = await import('/tests/fuzz/compare-network.js');
  const { TestGraph } = await import('/tests/support/graph.js');
  const engine = await (await import('/dist/probe/relaxed.engine.js')).default();
  // This keeps the context, and the shaders that networks share.
  globalThis.held = new engine.GraphProbe(new TestGraph().description, { backend: 'webgl' });
  globalThis.compare = (network) => compareNetwork(engine, [{ backend: 'wasm' }, { backend: 'webgl' }], network);
});

// A software driver takes seconds to compile one network's shaders.
for (const [verb, trains, runs] of [
  ['trains', true, 6],
  ['predicts', false, 3],
]) {
  fuzz(
    `a random network ${verb} on WebGL and with relaxed SIMD as on the reference`,
    fc.noBias(fc.nat()),
    (seed) => page.evaluate((network) => globalThis.compare(network), { seed, trains }),
    { runs, shrinks: false },
  );
}
