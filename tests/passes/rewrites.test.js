// The passes keep a graph's results, and leave the nodes that they are meant to.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { cases, graphOf } from '../backend/cases.js';
import { inputGradient, pooledBlock } from '../backend/choices.js';
import { loadEngine } from '../support/engine.js';
import { assertMatchesReference, slidingWindow, TestGraph, withProbe } from '../support/graph.js';

const engine = await loadEngine();
const reference = { backend: 'reference', runs: 2 };

async function describe(graph) {
  await assertMatchesReference(engine, graph, reference);
  return withProbe(engine, graph, reference, (_, probe) => probe.describe());
}

// A 3x3 convolution of a 6x6 NCHW image, as an importer writes it.
function planarConv(g, x, ci, co) {
  const image = g.node('transpose', [x], { permutation: [0, 2, 3, 1] });
  const window = slidingWindow([6, 6], { kernel: 3, pad: 1 });
  const result = g.node('conv', [image, g.constant([3, 3, ci, co])], { window, groups: 1 });
  return g.node('transpose', [result], { permutation: [0, 3, 1, 2] });
}

test('every primitive case gives the same results after the passes', async () => {
  for (const item of cases) await assertMatchesReference(engine, graphOf(item), reference);
});

test('a branching NCHW graph keeps transposes only at its borders', async () => {
  const g = new TestGraph();
  const x = g.input([2, 3, 6, 6]);
  const a = g.apply('max', planarConv(g, x, 3, 5), 0);
  const gate = g.apply('sigmoid', g.node('sum', [a], { axes: [2, 3] }));
  const joined = g.node('concat', [g.apply('mul', a, gate), planarConv(g, x, 3, 2)], { axis: 1 });
  const sliced = g.node('slice', [joined], { axis: 1, start: 1, step: 2, count: 3 });
  const { ops } = await describe(g.output(g.apply('add', planarConv(g, sliced, 3, 3), x)));
  assert.deepEqual([ops[0], ops.at(-1)], ['transpose', 'transpose']);
  assert.equal(ops.filter((op) => op === 'transpose').length, 2);
});

test('a comparison that passes through booleans fuses with the select that reads it', async () => {
  const g = new TestGraph();
  const [a, b] = [g.input([4, 5]), g.input([4, 5])];
  const condition = g.cast(g.apply('less', a, b), 'bool');
  assert.deepEqual((await describe(g.output(g.apply('select', g.cast(condition, 'float32'), a, b)))).ops, ['map']);
});

test('bytes that are transposed before their cast need no transpose in front of a convolution', async () => {
  const g = new TestGraph();
  const pixels = g.input([1, 6, 6, 3], { type: 'uint8', low: 0, high: 256 });
  const x = g.cast(g.node('transpose', [pixels], { permutation: [0, 3, 1, 2] }), 'float32');
  assert.deepEqual((await describe(g.output(planarConv(g, x, 3, 5)))).ops, ['cast', 'conv', 'transpose']);
});

test('the arena counts each value in the bytes of its type', async () => {
  for (const [type, size] of Object.entries({ int8: 1, int32: 4, int64: 8 })) {
    const g = new TestGraph();
    const { peakLiveBytes } = await describe(g.output(g.apply('neg', g.input([640], { type, low: -99, high: 99 }))));
    assert.equal(peakLiveBytes, 2 * 640 * size);
  }
});

test('a constant scale, a shift and a ReLU all end up in the convolution', async () => {
  const g = new TestGraph();
  const scaled = g.apply(
    'mul',
    g.apply('add', planarConv(g, g.input([1, 3, 6, 6]), 3, 5), g.constant([5, 1, 1])),
    g.constant([5, 1, 1]),
  );
  const { ops } = await describe(g.output(g.apply('max', g.apply('add', scaled, g.constant([5, 1, 1])), 0)));
  assert.deepEqual(ops, ['transpose', 'conv', 'transpose']);
});

test('a constant scale moves into the filter, and leaves only a bias', async () => {
  const g = new TestGraph();
  const scaled = g.apply('mul', planarConv(g, g.input([1, 3, 6, 6]), 3, 5), g.constant([5, 1, 1]));
  g.output(g.apply('add', scaled, g.constant([5, 1, 1])));
  const choices = (passes) => withProbe(engine, g, { backend: 'wasm', passes }, (_, probe) => probe.describe().choices);
  assert.ok((await choices(true)).includes('wasm conv direct bias prepacked'));
  assert.ok((await choices(false)).includes('wasm conv direct prepacked'));
});

test('what depends on constants alone leaves no node', async () => {
  const g = new TestGraph();
  const weights = g.node('matMul', [g.apply('exp', g.constant([4, 3])), g.constant([3, 5])]);
  assert.deepEqual((await describe(g.output(g.node('matMul', [g.input([2, 4]), weights])))).ops, ['matMul']);
});

test('a product reads a transposed operand as it lies, and a transpose of axes of size 1 moves nothing', async () => {
  const g = new TestGraph();
  const product = g.node('matMul', [g.node('transpose', [g.input([4, 2])], { permutation: [1, 0] }), g.input([4, 5])]);
  g.output(product, g.node('transpose', [g.input([1, 3, 1, 5])], { permutation: [2, 1, 3, 0] }));
  assert.deepEqual((await describe(g)).ops, ['matMul', 'reshape']);
});

test('element-wise work joins a product, an input gradient or a reduction, and reads past a broadcast', async () => {
  const opsOf = async (build) => (await describe(graphOf({ build }))).ops;
  const spread = (g) => g.node('broadcast', [g.input([5])], { shape: [3, 5] });
  assert.deepEqual(await opsOf((g) => g.apply('tanh', g.node('matMul', [g.input([3, 4]), g.input([4, 5])]))), [
    'matMul',
  ]);
  assert.deepEqual(await opsOf((g) => g.apply('tanh', inputGradient({ size: 4 })(g))), ['convInputGradient']);
  assert.deepEqual(await opsOf((g) => g.node('sum', [g.apply('exp', g.input([3, 5]))], { axes: [0] })), ['reduce']);
  assert.deepEqual(await opsOf((g) => g.apply('add', g.input([2, 3, 5]), spread(g))), ['map']);
});

test('the updates of an optimiser are one node', async () => {
  const update = cases.find(({ name }) => name === 'an update with three results');
  assert.deepEqual((await describe(graphOf(update))).ops, ['map']);
});

test('in training a pool moves ahead of the bias and the ReLU', async () => {
  const { ops } = await describe(graphOf({ build: pooledBlock({ size: 4 }) }));
  assert.deepEqual(ops, ['conv', 'maxPool', 'map', 'maxPoolGradient', 'convFilterGradient']);
});

test('a concatenation is made only where its readers cannot take its parts for less', async () => {
  const pointwise = (g, x, size, co) =>
    g.node('conv', [x, g.constant([1, 1, 16, co])], { window: slidingWindow([size, size], { kernel: 1 }), groups: 1 });
  const pool = (g, x) => g.node('maxPool', [x], { window: slidingWindow([6, 6], { kernel: 2, stride: 2 }) });
  const opsWith = async (read) => {
    const g = new TestGraph();
    const joined = g.node('concat', [g.input([2, 6, 6, 5]), g.input([2, 6, 6, 11])], { axis: 3 });
    return (await describe(g.output(...read(g, joined)))).ops.join(' ');
  };
  assert.equal(await opsWith((g, x) => [pointwise(g, x, 6, 8)]), 'conv conv');
  assert.equal(await opsWith((g, x) => [pointwise(g, pool(g, x), 3, 4)]), 'maxPool maxPool conv conv');
  assert.equal(await opsWith((g, x) => [pointwise(g, pool(g, x), 3, 9)]), 'maxPool maxPool concat conv');
  assert.equal(await opsWith((g, x) => [pointwise(g, x, 6, 9)]), 'concat conv');
  assert.equal(await opsWith((g, x) => [pointwise(g, x, 6, 4), x]), 'concat conv');
});

test('a centred tensor is never stored, and a repeated reduction is taken once', async () => {
  const g = new TestGraph();
  const x = g.input([7, 5]);
  const total = () => g.node('sum', [x], { axes: [0] });
  const centred = g.apply('sub', x, g.apply('detach', total()));
  const squares = g.node('sum', [g.apply('mul', centred, centred)], { axes: [0] });
  g.output(g.apply('div', centred, squares), total(), g.node('max', [x], { axes: [0] }));
  assert.deepEqual((await describe(g)).ops, ['reduce', 'reduce', 'map', 'reduce']);
});

test('a chain too long for one node is cut into several', async () => {
  const g = new TestGraph();
  let sum = g.input([3, 5]);
  for (let i = 0; i < 20; i++) sum = g.apply('add', g.apply('tanh', sum), g.input([5]));
  assert.deepEqual((await describe(g.output(sum))).ops, ['map', 'map', 'map']);
});

test('a chain of layers needs the memory of two', async () => {
  const g = new TestGraph();
  let x = g.input([32, 32]);
  for (let i = 0; i < 6; i++) x = g.node('matMul', [x, g.constant([32, 32])]);
  assert.equal((await describe(g.output(x))).peakLiveBytes, 2 * 32 * 32 * 4);
});

test('a transpose sinks through any reshape without changing the result', async () => {
  const layouts = fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 2, maxLength: 6 }).chain((factors) => {
    const cuts = fc.array(fc.boolean(), { minLength: factors.length, maxLength: factors.length });
    return fc.tuple(fc.constant(factors), cuts, cuts, fc.array(fc.nat(), { minLength: 6, maxLength: 6 }));
  });
  const merge = (factors, cuts) =>
    factors.reduce(
      (shape, size, i) => (i === 0 || cuts[i] ? [...shape, size] : shape.with(-1, shape.at(-1) * size)),
      [],
    );
  const property = fc.asyncProperty(layouts, async ([factors, fromCuts, toCuts, keys]) => {
    const from = merge(factors, fromCuts);
    const permutation = from.map((_, axis) => axis).sort((a, b) => keys[a] - keys[b]);
    const g = new TestGraph();
    const x = g.input(from.map((_, axis) => from[permutation.indexOf(axis)]));
    g.output(g.node('reshape', [g.node('transpose', [x], { permutation })], { shape: merge(factors, toCuts) }));
    await assertMatchesReference(engine, g, reference);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
