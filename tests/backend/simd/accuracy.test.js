// Where the wasm kernels could lose precision or a NaN: functions, long sums, and convolutions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadEngine } from '../../support/engine.js';
import { assertMatchesReference, runGraph, slidingWindow, TestGraph, withProbe } from '../../support/graph.js';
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

// Winograd's transforms mix the pixels of a tile, which must not show in the windows that miss the value.
for (const [method, options] of [
  ['direct', { kernel: 2 }],
  ['winograd', { kernel: 3, pad: 1 }],
  ['winograd', { kernel: 5, pad: 2 }],
  ['winograd', { kernel: 3, dilation: 2, pad: 2 }],
]) {
  test(`a NaN, an infinity or a huge value stays in its own windows: ${method} ${JSON.stringify(options)}`, async () => {
    const window = slidingWindow([14, 14], options);
    for (const value of [NaN, Infinity, -Infinity, -3.4e38, 1e20, -1e9]) {
      const graph = new TestGraph();
      const [x, dy] = [graph.input([2, 14, 14, 16]), graph.input([2, ...window.output, 18])];
      const filter = graph.constant([...window.kernel, 16, 18], { low: -0.5, high: 0.5 });
      const y = graph.apply('add', graph.node('conv', [x, filter], { window, groups: 1 }), graph.constant([18]));
      graph.output(graph.apply('max', y, 0), graph.node('convInputGradient', [dy, filter], { window, groups: 1 }));
      for (const data of graph.inputs) data[0] = data[1507] = data[data.length - 1] = value;

      const [expected] = await runGraph(engine, graph, { backend: 'reference', passes: false });
      const actual = await withProbe(engine, graph, { backend: 'wasm', poison: true }, (run, probe) => {
        for (const choice of probe.describe().choices) assert.match(choice, new RegExp(method));
        return run();
      });
      expected.forEach(({ data }, output) =>
        data.forEach((want, at) => {
          const got = actual[output].data[at];
          // A window that holds the value rounds relative to it. The others sum to less than 100.
          const margin = Math.abs(want) < 100 ? 1e-4 : 1e-6 * Math.abs(value);
          const isRight = Number.isFinite(want) ? Math.abs(got - want) <= margin : Object.is(got, want);
          if (!isRight) assert.fail(`Beside ${value}, output ${output}[${at}] is ${got}, not ${want}`);
        }),
      );
    }
  });
}
