// How much working memory the wasm back end plans, and what it does when there is not enough.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadEngine } from '../../support/engine.js';
import { assertMatchesReference, runGraph, slidingWindow, TestGraph, withProbe } from '../../support/graph.js';

const engine = await loadEngine();
const describe = (graph) => withProbe(engine, graph, { backend: 'wasm', threads: 2 }, (run, probe) => probe.describe());

test('a U-Net needs little more working memory than its live tensors', async () => {
  const graph = new TestGraph();
  const convolve = (x, size, inputs, outputs) => {
    const window = slidingWindow([size, size], { kernel: 3, pad: 1 });
    return graph.apply(
      'max',
      graph.node('conv', [x, graph.constant([3, 3, inputs, outputs])], { window, groups: 1 }),
      0,
    );
  };
  function level(x, size, inputs, width) {
    const skip = convolve(convolve(x, size, inputs, width), size, width, width);
    if (size === 32) return skip;
    const window = slidingWindow([size, size], { kernel: 2, stride: 2 });
    const below = level(graph.node('maxPool', [skip], { window }), size / 2, width, 2 * width);
    const nearest = Array.from({ length: size }, (_, i) => [[i >> 1, 1]]);
    const above = graph.resample(graph.resample(below, 1, nearest), 2, nearest);
    return convolve(graph.node('concat', [skip, above], { axis: 3 }), size, 3 * width, width);
  }
  graph.output(level(graph.input([1, 128, 128, 3]), 128, 3, 16));
  const { workingBytes, peakLiveBytes } = await describe(graph);
  assert.ok(workingBytes <= 1.3 * peakLiveBytes, `${workingBytes} bytes for ${peakLiveBytes} live`);
});

test('scratch does not grow with the area of an image', async () => {
  const scratch = async (size, options) => {
    const graph = new TestGraph();
    const window = slidingWindow([size, size], options);
    const x = graph.node('broadcast', [graph.input([16])], { shape: [1, size, size, 16] });
    const y = graph.node('conv', [x, graph.variable([...window.kernel, 16, 16])], { window, groups: 1 });
    const { workingBytes, peakLiveBytes } = await describe(
      graph.output(graph.node('convFilterGradient', [x, y], { window, groups: 1 })),
    );
    return workingBytes - peakLiveBytes;
  };
  for (const options of [
    { kernel: 3, pad: 1 },
    { kernel: 7, pad: 3 },
    { kernel: 3, stride: 2, dilation: 40, pad: 40 },
  ]) {
    const [small, large] = [await scratch(200, options), await scratch(2000, options)];
    assert.ok(large < 1.5 * small, `${JSON.stringify(options)}: ${small} bytes, then ${large}`);
  }
});

test('a graph that is too large for memory gives OUT_OF_MEMORY, and the engine goes on', async () => {
  const huge = new TestGraph();
  const parts = [1, 2, 3].map((n) => huge.random(n, [5e8], n));
  huge.output(huge.node('sum', [huge.apply('select', ...parts)], { axes: [0] }));
  await assert.rejects(runGraph(engine, huge, { backend: 'wasm' }), /OUT_OF_MEMORY: .* smaller batch/);
  const small = new TestGraph();
  await assertMatchesReference(engine, small.output(small.apply('exp', small.input([5]))), { backend: 'wasm' });
});
