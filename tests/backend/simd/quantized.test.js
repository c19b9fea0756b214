// The integer kernels against the reference's float arithmetic, in the flavour that Node 20 runs.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { loadEngine } from '../../support/engine.js';
import { slidingWindow, withProbe } from '../../support/graph.js';
import { graphOf } from '../cases.js';
import { checkCases, startThreads } from './check.js';
import { convolution, quantizedProducts, quantizedSweeps, rounded } from './quantized-sweeps.js';

const engine = await loadEngine();
await startThreads(engine, 2);
after(() => engine.stopThreads());

const choicesOf = (build) =>
  withProbe(engine, graphOf({ build }), { backend: 'wasm' }, (_, probe) => probe.describe().choices);

for (const [family, cases] of Object.entries(quantizedSweeps)) {
  test(`wasm matches the reference, with the same bits on one thread and two: ${family}`, () =>
    checkCases({ 'simd-threads': engine }, cases));
}

test('every product of those sweeps runs on an integer kernel', async () => {
  for (const { name, build } of Object.values(quantizedProducts).flat()) {
    const products = (await choicesOf(build)).filter((choice) => /conv|matMul/.test(choice));
    assert.match(
      products.join('; '),
      /^wasm conv (words|depthwise)( winograd| requantized| table| bias| rest)*$/,
      name,
    );
  }
});

test('the bias, the bounds, requantising and a whole activation are part of the kernel', async () => {
  const kernels = (ending) => choicesOf((g) => convolution(g, { ending }));
  assert.deepEqual(await kernels('clipped'), ['wasm cast', 'wasm conv words requantized']);
  assert.deepEqual(await kernels('table'), ['wasm cast', 'wasm conv words requantized table']);
  assert.deepEqual(await kernels('epilogue'), ['wasm cast', 'wasm conv words rest']);
});

test('a computed scale and a bias are applied as the sums are stored, if all pixels share them', async () => {
  const product = async (options) => (await choicesOf((g) => convolution(g, { input: 'computed', ...options }))).at(-1);
  assert.equal(await product({ scale: 'single' }), 'wasm conv words bias');
  assert.equal(await product({ scale: 'channel', isRectified: true }), 'wasm conv words bias rest');
  assert.equal(await product({ scale: 'pixel' }), 'wasm conv words rest');
});

test("Winograd's method is chosen for wide 3x3 filters, unless a word or a sum could overflow", async () => {
  const method = async (options) =>
    (await choicesOf((g) => convolution(g, { size: [12, 16], ci: 16, co: 16, ...options })))[1];
  assert.equal(await method({}), 'wasm conv words winograd requantized');
  for (const options of [{ stride: 2 }, { ci: 8 }, { weights: 'huge' }, { ci: 120, weights: 'extreme' }]) {
    assert.equal(await method(options), 'wasm conv words requantized', JSON.stringify(options));
  }
});

test('weights that are no multiples of a step stay floats', async () => {
  const window = slidingWindow([6, 6], { kernel: 1 });
  const build = (g) =>
    g.node('conv', [rounded(g, g.input([1, 6, 6, 8]), 0.01, 100), g.constant([1, 1, 8, 8])], { window, groups: 1 });
  assert.match((await choicesOf(build)).at(-1), /conv direct/);
  await checkCases({ 'simd-threads': engine }, [{ name: 'float weights', build }]);
});
