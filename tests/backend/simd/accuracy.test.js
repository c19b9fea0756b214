// Where the wasm kernels could lose precision or a NaN: functions, long sums, and convolutions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadEngine } from '../../support/engine.js';
import { assertMatchesReference, runGraph, slidingWindow, TestGraph } from '../../support/graph.js';
import { checkFunction, functions } from './functions.js';

const engine = await loadEngine();

for (const name of Object.keys(functions)) {
  test(`${name} is within one part in a million, and right at infinities and NaN`, () => checkFunction(engine, name));
}

test('a sum of 30 million equal terms does not stall or drift', async () => {
  const graph = new TestGraph();
  const terms = graph.node('broadcast', [graph.input([], { values: [0.1] })], { shape: [3e7] });
  graph.output(graph.node('sum', [terms], { axes: [0] }));
  const [[{ data }]] = await runGraph(engine, graph, { backend: 'wasm' });
  assert.ok(Math.abs(data[0] / 3e6 - 1) < 2e-6, `the sum is ${data[0]}`);
});

test('products over a million positive terms stay accurate', () => {
  const graph = new TestGraph();
  const positive = (shape) => graph.input(shape, { low: 0.5, high: 1 });
  const window = slidingWindow([500, 500], { kernel: 1 });
  graph.output(
    graph.node('matMul', [positive([1, 1e6]), positive([1e6, 1])]),
    graph.node('convFilterGradient', [positive([4, 500, 500, 1]), positive([4, 500, 500, 1])], { window, groups: 1 }),
  );
  return assertMatchesReference(engine, graph, { backend: 'wasm', runs: 1, tolerance: 5e-6 });
});

for (const [method, options] of Object.entries({ direct: { kernel: 2 }, Winograd: { kernel: 3 } })) {
  test(`a NaN passes through a ${method} convolution and its ReLU, and stays in its own sample`, async () => {
    const graph = new TestGraph();
    const window = slidingWindow([14, 14], options);
    const y = graph.node('conv', [graph.input([2, 14, 14, 16]), graph.constant([...window.kernel, 16, 16])], {
      window,
      groups: 1,
    });
    graph.output(graph.apply('max', y, 0)).inputs[0][0] = NaN;
    const [[{ data }]] = await runGraph(engine, graph, { backend: 'wasm' });
    assert.ok(data.subarray(0, 16).every(Number.isNaN));
    assert.ok(data.subarray(data.length / 2).every(Number.isFinite));
  });
}
