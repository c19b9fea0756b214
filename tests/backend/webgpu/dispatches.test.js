// What the executor asks of a device: for a step, for long work, for each tiling, and in half precision.
import assert from 'node:assert/strict';
import { afterEach, before, describe, it } from 'node:test';
import { loadEngine } from '../../support/engine.js';
import { runGraph, TestGraph, withProbe } from '../../support/graph.js';
import { assertClose } from '../../support/numbers.js';
import { importPackage } from '../../support/package.js';
import { uNet } from '../webgl/networks.js';
import { dawn, driver, gpu, skip } from './dawn.js';
import { checkCase, openExecutor } from './probe.js';
import { tiledCases } from './sweeps.js';

const backend = 'webgpu';
const [engine, bundle] = [await loadEngine(), await importPackage('webgpu')];

/** Gives the text of the shaders that are compiled from now on. */
function recordShaders() {
  const texts = [];
  driver.around.createShaderModule = (call, descriptor) => (texts.push(descriptor.code), call(descriptor));
  return texts;
}

describe('WebGPU', { skip }, () => {
  let executor;
  before(async () => {
    executor = await openExecutor(engine, gpu, bundle);
  });
  afterEach(() => {
    driver.around = {};
    engine.webgpuExecutor = executor;
  });

  it('repeats a step in one submission, with one wait and no allocation, and frees all its buffers', async () => {
    const graph = new TestGraph();
    const weights = graph.variable([5, 3]);
    const product = graph.node('matMul', [graph.input([2, 5]), weights]);
    graph.update(weights, graph.apply('mul', weights, graph.input([])));
    graph.output(product, graph.node('sum', [product], { axes: [0, 1] }));
    await withProbe(engine, graph, { backend }, async (run) => {
      await run();
      await run();
      const [before, heapBytes] = [{ ...driver.counts }, engine.heapBytes()];
      for (let step = 0; step < 10; step++) await run();
      const made = (method) => driver.counts[method] - before[method];
      const kept = ['createBuffer', 'createBindGroup', 'createShaderModule', 'createComputePipelineAsync'];
      assert.deepEqual([...kept, 'submit', 'mapAsync'].map(made), [0, 0, 0, 0, 10, 10]);
      assert.equal(engine.heapBytes(), heapBytes);
      assert.ok(bundle.usage.bufferBytes > 0);
    });
    assert.deepEqual(bundle.usage, { buffers: 0, bufferBytes: 0 });
  });

  it('cuts long work into short dispatches and submissions', async () => {
    const size = 2560;
    const graph = new TestGraph();
    const matrix = graph.node('broadcast', [graph.input([size])], { shape: [size, size] });
    graph.output(
      graph.node('slice', [graph.node('matMul', [matrix, matrix])], { axis: 0, start: 0, step: 1, count: 1 }),
    );
    const submissions = [[]];
    // The work is only counted.
    driver.around.dispatchWorkgroups = (_, groups) => submissions.at(-1).push(groups);
    driver.around.submit = (call, commands) => (submissions.push([]), call(commands));
    await runGraph(engine, graph, { backend });

    // The broadcast and the slice have a quad for each of a workgroup's 64 invocations; the product has 8 x 8 results.
    const [first, last] = [size ** 2 / 256, size / 256];
    let done = 0;
    const multiplyAdds = submissions.map((dispatches) =>
      dispatches.map((groups) => ((done += groups) > first && groups !== last ? groups * 64 * 64 * size : 0)),
    );
    const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
    assert.equal(sum(multiplyAdds.flat()), size ** 3);
    assert.ok(multiplyAdds.flat().every((count) => count <= 2 ** 31));
    assert.ok(multiplyAdds.every((counts) => sum(counts) <= 2 ** 32));
  });

  for (const { name } of tiledCases) {
    it(`gives the same bits with every tiling: ${name}`, async () => {
      const texts = recordShaders();
      const { traits } = await openExecutor(engine, gpu, bundle);
      traits.invocations = 2 ** 30;
      const plain = await checkCase(engine, name, { runs: 1 });
      for (const [tiling, number] of Object.entries(bundle.Tiling)) {
        const known = texts.length;
        Object.assign(traits, { invocations: 1, tiling: number });
        assert.deepEqual(await checkCase(engine, name, { runs: 1 }), plain, tiling);
        assert.ok(texts.length > known, `${tiling} has no shader of its own`);
        assert.equal(texts.join().includes('workgroupBarrier'), tiling === 'shared');
      }
    });
  }

  describe('times its tilings', () => {
    /** Nothing is computed, and a run takes `times[tiling]` on a pretend clock, which also ticks when read. */
    async function choose(t, times, spoils, tickMs = 0) {
      const fresh = await openExecutor(engine, gpu, bundle);
      let now = 0;
      t.mock.method(performance, 'now', () => (now += tickMs));
      driver.around.submit = (call, commands) => ((now += times[fresh.traits.tiling]), call(commands));
      driver.around.createShaderModule = (call, { code }) => {
        const isSpoilt = fresh.traits.tiling === spoils && code.includes('fn multiply_add');
        const body = code.includes('fn multiply_add') ? `store_result0(0, 4, vec4f(${Number(isSpoilt)})); return;` : '';
        return call({ code: code.replace(/fn run\(.*\{/, `$& ${body}`) });
      };
      const explain = (error) => new Error(engine.getExceptionMessage(error)[1]);
      return bundle.fastestTiling({ module: engine, explain }, backend, fresh).finally(() => fresh.close());
    }
    const { wide, shared } = bundle.Tiling;

    it('and takes the fastest', async (t) => assert.equal(await choose(t, [40, 30, 20]), shared));
    it('but none that gives other bits', async (t) => assert.equal(await choose(t, [40, 30, 20], shared), wide));
    it('and gives up on a device that stops answering', async (t) => {
      driver.around.mapAsync = () => new Promise(() => {});
      await assert.rejects(choose(t, [40], undefined, 100), /CONTEXT_LOST.*it stopped answering/);
    });
  });

  it('divides whole numbers exactly, on a driver whose quotients fall short', async () => {
    await openExecutor(engine, gpu, bundle);
    let isAltered = false;
    driver.around.createShaderModule = (call, { code }) =>
      call({ code: code.replace('= a / b;', () => ((isAltered = true), '= a / b * 0.9999998;')) });
    const wholes = Array.from({ length: 200 }, (_, i) => i - 100);
    const graph = new TestGraph();
    const multiples = graph.input([200], { values: wholes.map((whole) => 7 * whole) });
    graph.output(graph.apply('floor', graph.apply('div', multiples, graph.input([], { values: [7] }))));
    const [[{ data }]] = await runGraph(engine, graph, { backend });
    assert.deepEqual([[...data], isAltered], [wholes, true]);
  });

  describe('in half precision', () => {
    it('overflows to an infinity, on a driver that would give the largest half', async () => {
      await openExecutor(engine, gpu, bundle);
      const saturating = `fn saturate_pair(v: vec2f) -> u32 {
        return pack2x16float(select(clamp(v, vec2f(-65504), vec2f(65504)), v, is_infinite(v.xyxy).xy));
      }`;
      driver.around.createShaderModule = (call, { code }) =>
        call({
          code:
            code.replaceAll(' pack2x16float(', ' saturate_pair(').replaceAll('(pack2x16float(', '(saturate_pair(') +
            saturating,
        });
      const graph = new TestGraph();
      const doubled = graph.apply('mul', graph.input([1, 2, 2], { values: [4e4, -4e4, 32752, 1] }), 2);
      graph.output(graph.node('transpose', [doubled], { permutation: [0, 2, 1] }));
      const [[{ data }]] = await runGraph(engine, graph, { backend, halfPrecision: true, passes: false });
      assert.deepEqual([...data], [Infinity, 65504, -Infinity, 2]);
    });

    const network = uNet(8, 4);
    const measure = (options) =>
      withProbe(engine, network, { backend, ...options }, async (run, probe) => ({
        bytes: probe.describe().workingBytes,
        values: (await run())[0].data,
      }));

    it('needs less memory, and gives nearly the same', async () => {
      const [full, half] = [await measure({}), await measure({ halfPrecision: true, poison: true })];
      assertClose(half.values, full.values, 5e-3);
      assert.notDeepEqual(half.values, full.values);
      assert.ok(half.bytes < 0.6 * full.bytes, `${half.bytes} of ${full.bytes} bytes`);
    });

    // Dawn's null back end has every feature, and checks each shader and command. It computes nothing, which the executor
    // notices only if there was no other error.
    it('uses shader-f16 where the device has it, and only then', async () => {
      const nullGpu = dawn.create(['backend=null']);
      async function shadersWith(options) {
        const withHalves = await openExecutor(engine, nullGpu, bundle);
        const texts = recordShaders();
        await assert.rejects(measure(options), /it skipped some work/);
        withHalves.close();
        return texts.join();
      }
      assert.doesNotMatch(await shadersWith({}), /f16|pack2x16/);
      const texts = await shadersWith({ halfPrecision: true });
      assert.match(texts, /enable f16;[^]*array<vec4h>/);
      assert.doesNotMatch(texts, /pack2x16/);
    });
  });
});
