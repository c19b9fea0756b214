// Tensors past a texture's size, positions past a float's precision, and work past a single draw.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { usePage } from './page.js';

describe('large tensors on WebGL', () => {
  const inPage = usePage();

  it('convolves 1x1024x1024x32 with textures capped at 4096, then 2048', async () => {
    const runs = await inPage(async () => {
      const { engine, TestGraph, slidingWindow, withProbe, runGraph, assertClose, TOLERANCE } = globalThis.webgl;
      const [side, channels, filters] = [1024, 32, 4];
      const convolution = (height, values, pad) => {
        const g = new TestGraph();
        const filter = g.constant([3, 3, channels, filters]);
        const window = slidingWindow([height, side], { kernel: 3, pad });
        return g.output(
          g.node('conv', [g.input([1, height, side, channels], { values }), filter], { window, groups: 1 }),
        );
      };
      const graph = convolution(side, undefined, 1);
      // The reference would take minutes for all of it, so it checks the wasm back end on the top lines.
      const [[expected]] = await runGraph(engine, graph, { backend: 'wasm' });
      const top = convolution(9, graph.inputs[0].subarray(0, 9 * side * channels), 1);
      const [[lines]] = await runGraph(engine, top, { backend: 'reference' });
      const count = 8 * side * filters;
      assertClose(expected.data.subarray(0, count), lines.data.subarray(0, count), TOLERANCE);

      const runs = [];
      for (const maxTextureSize of [4096, 2048]) {
        await withProbe(engine, graph, { backend: 'webgl', maxTextureSize }, async (run, probe) => {
          const before = engine.webglUsage().draws;
          assertClose((await run())[0].data, expected.data, TOLERANCE, `capped at ${maxTextureSize}`);
          runs.push({ fallbackShare: probe.describe().fallbackShare, draws: engine.webglUsage().draws - before });
        });
      }
      return runs;
    });
    assert.deepEqual(
      runs.map(({ fallbackShare }) => fallbackShare),
      [0, 0],
    );
    assert.ok(runs[0].draws > 1, 'so much work is split into several draws');
  });

  it('finds one spike among 4200x4200 values on a flat axis, with textures capped at 2048', async () => {
    const spike = 17_378_479;
    const found = await inPage((spike) => {
      const { engine, TestGraph, withProbe } = globalThis.webgl;
      const values = new Float32Array(4200 * 4200);
      values[spike] = 3;
      const g = new TestGraph();
      const doubled = g.apply('mul', g.input([values.length], { values }), 2);
      const square = g.node('reshape', [doubled], { shape: [4200, 4200] });
      g.output(
        doubled,
        g.node('sum', [square], { axes: [1] }),
        g.node('slice', [doubled], { axis: 0, start: spike - 2, step: 1, count: 4 }),
        g.node('max', [doubled], { axes: [0] }),
      );
      return withProbe(engine, g, { backend: 'webgl', maxTextureSize: 2048 }, async (run, probe) => {
        const spikes = (await run()).map(({ data }) => [data.indexOf(6), data.lastIndexOf(6)]);
        return { spikes, fallbackShare: probe.describe().fallbackShare };
      });
    }, spike);
    const places = [spike, Math.floor(spike / 4200), 2, 0];
    assert.deepEqual(found, { spikes: places.map((place) => [place, place]), fallbackShare: 0 });
  });

  it('sums a filter gradient over a line longer than a shader may loop', () =>
    inPage(async () => {
      const { engine, TestGraph, slidingWindow, assertMatchesReference } = globalThis.webgl;
      const g = new TestGraph();
      const window = slidingWindow([1, 70001], { kernel: [1, 3], pad: [0, 1] });
      const operands = [2, 3].map((channels) => g.input([1, 1, 70001, channels], { low: 0, high: 1 }));
      g.output(g.node('convFilterGradient', operands, { window, groups: 1 }));
      await assertMatchesReference(engine, g, { backend: 'webgl', runs: 1 });
    }));

  it('leaves to another back end a window too long for one shader, and a tensor too large for all layers', async () => {
    const shares = await inPage(async () => {
      const { engine, TestGraph, slidingWindow, withProbe } = globalThis.webgl;
      const share = (build, options) => {
        const g = new TestGraph();
        return withProbe(
          engine,
          g.output(build(g)),
          { backend: 'webgl', mayFallBack: true, ...options },
          (_, probe) => probe.describe().fallbackShare,
        );
      };
      const pool = (side) => (g) =>
        g.node('maxPool', [g.input([1, side, side, 1])], { window: slidingWindow([side, side], { kernel: side }) });
      const negate = (count) => (g) => g.apply('neg', g.input([count]));
      return [
        await share(pool(200)),
        await share(pool(300)),
        await share(negate(4000), { maxTextureSize: 2 }),
        await share(negate(400000), { maxTextureSize: 2 }),
      ];
    });
    assert.deepEqual(shares, [0, 1, 0, 1]);
  });

  it('fails a comparison with the reference if any node has fallen back, however small its share', async () => {
    const comparison = inPage(async () => {
      const { engine, TestGraph, slidingWindow, assertMatchesReference } = globalThis.webgl;
      const g = new TestGraph();
      const window = slidingWindow([300, 300], { kernel: 300 });
      g.output(g.node('maxPool', [g.input([1, 300, 300, 1])], { window }));
      g.output(g.node('matMul', [g.input([4, 4]), g.input([4, 4])]));
      await assertMatchesReference(engine, g, { backend: 'webgl' });
    });
    await assert.rejects(comparison, /Not on webgl: wasm maxPool/);
  });
});
