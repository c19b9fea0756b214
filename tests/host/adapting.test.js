// Capabilities, estimates, advice and progressive models, under Node.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { classifyRenderer } from '../../build/js/devices/webgl.js';
import { hintsFrom } from '../../build/js/calls/hints.js';
import { ProgressiveModel } from '../../build/js/calls/progressive-model.js';
import { importPackage } from '../support/package.js';

const { capabilities, presets, progressive, sequential } = await importPackage();

const tiny = (options) => sequential({ input: [8, 8, 1], layers: presets.tiny(3) }, { threads: 1, ...options });

describe('capabilities', () => {
  it('says that Node has wasm and why it has no WebGL', async () => {
    const { wasm, webgl, worker, webgpu } = await capabilities();
    assert.deepEqual([wasm.available, wasm.simd, webgl.available, worker, webgpu], [true, true, false, false, false]);
    assert.ok(wasm.operators.includes('Conv') && wasm.opsets.oldest <= 17 && wasm.opsets.newest >= 17);
    assert.match(webgl.reason, /Node has no WebGL2/);
  });

  it('tells the class of a device from its renderer', () => {
    const classes = {
      'ANGLE (NVIDIA, NVIDIA GeForce RTX 3060 Direct3D11 vs_5_0 ps_5_0, D3D11)': 'discrete',
      'ANGLE (AMD, AMD Radeon RX 6700 XT Direct3D11)': 'discrete',
      'ANGLE (Intel, Intel(R) Arc(TM) A770 Graphics)': 'discrete',
      'ANGLE (AMD, AMD Radeon(TM) Graphics Direct3D11)': 'integrated',
      'ANGLE (Intel, Intel(R) UHD Graphics 620)': 'integrated',
      'ANGLE (Apple, ANGLE Metal Renderer: Apple M2, Unspecified Version)': 'integrated',
      'Adreno (TM) 730': 'mobile',
      'Mali-G78': 'mobile',
      'llvmpipe (LLVM 15.0.6, 256 bits)': 'software',
      'Apple GPU': 'unknown',
    };
    assert.deepEqual(Object.keys(classes).map(classifyRenderer), Object.values(classes));
  });
});

describe('a model', () => {
  it('measures the latency of an inference', async () => {
    const model = await tiny();
    const { mode, batchSize, milliseconds, imagesPerSecond, reason } = await model.benchmark({ mode: 'inference' });
    assert.deepEqual([mode, batchSize, milliseconds.webgl], ['inference', 1, null]);
    assert.equal(imagesPerSecond.wasm, 1000 / milliseconds.wasm);
    assert.match(reason, /Node has no WebGL2/);
    await model.dispose();
  });

  it('is unchanged by advice and by warming up', async () => {
    const model = await tiny({ policy: 'lowLatency' });
    const before = await model.save();
    await model.warmUp();
    await model.warmUp({ mode: 'training' });
    const { batchSizes, hints } = await model.advise();
    assert.ok([8, 16, 32, 64, 128, 256].includes(batchSizes.wasm.batchSize));
    assert.equal(batchSizes.webgl, null);
    assert.ok(hints.length > 0 && hints.every(({ layer, message }) => message.includes(layer)));
    assert.deepEqual([await model.save(), model.policy], [before, 'lowLatency']);
    await assert.rejects(model.setPolicy('cheap'), { code: 'INVALID_OPTION' });
    await model.dispose();
  });

  it('gets a hint for each costly layer, by what holds it back', () => {
    const phase = (ms = 0, flops = 0) => ({ ms, flops, bytes: 0, draws: 0 });
    const layer = (type, ms, flops) => ({
      name: type,
      type,
      forward: phase(ms, flops),
      backward: phase(),
      update: phase(),
    });
    const layers = [layer('flatten', 1, 0), layer('maxPool2d', 20, 0), layer('dense', 30, 1), layer('conv2d', 49, 100)];
    const [conv, dense, pool, ...rest] = hintsFrom({ backend: 'wasm', ms: 100, layers }).map(({ message }) => message);
    assert.match(conv, /"conv2d" takes 49%.*fewer filters/);
    assert.match(dense, /"dense" takes 30%.*larger batch/);
    assert.match(pool, /moves memory/);
    assert.deepEqual(rest, []);
  });
});

describe('a progressive model', () => {
  /** Candidates whose runs advance a fake clock by these times; an Error stands for one that cannot load. */
  function pretend(...latencies) {
    const world = { now: 0, loaded: [], disposed: [] };
    const arrival = new Promise((resolve) => (world.letHeavyOnesLoad = resolve));
    const makers = latencies.map((ms, index) => async () => {
      if (world.loaded.length > 0) await arrival;
      if (ms instanceof Error) throw ms;
      world.loaded.push(index);
      return {
        inputs: [{ name: 'input', shape: [null, 2] }],
        warmUp: async () => {},
        run: async () => ((world.now += ms), index),
        dispose: async () => void world.disposed.push(index),
      };
    });
    return Object.assign(world, { opening: ProgressiveModel.open(makers, { frameBudgetMs: 30 }, () => world.now) });
  }
  const states = ({ candidates }) => candidates.map(({ state }) => state);

  it('answers with the lightest at once, and ends on the heaviest that fits', async () => {
    const world = pretend(5, 12, new Error('404'), 30, 31, 100);
    const progressed = await world.opening;
    const swaps = [];
    progressed.addEventListener('modelchange', () => swaps.push(progressed.index));
    assert.equal(await progressed.run({}), 0);
    world.letHeavyOnesLoad();
    assert.deepEqual(await progressed.settled, { meetsBudget: true });
    assert.deepEqual([swaps, await progressed.run({}), world.disposed], [[1, 3], 3, [0, 1, 4]]);
    assert.deepEqual(states(progressed), ['skipped', 'fits', 'failed', 'fits', 'tooSlow', 'skipped']);
  });

  it('keeps the lightest that runs, and says so, when none meets the budget', async () => {
    const world = pretend(new Error('Unsupported.'), 40, 80);
    world.letHeavyOnesLoad();
    const progressed = await world.opening;
    assert.deepEqual([await progressed.settled, progressed.index], [{ meetsBudget: false }, 1]);
    assert.deepEqual(states(progressed), ['failed', 'tooSlow', 'tooSlow']);
  });

  it('disposes a candidate that arrives after the whole was disposed', async () => {
    const world = pretend(5, 6, 7);
    const progressed = await world.opening;
    await progressed.dispose();
    world.letHeavyOnesLoad();
    await progressed.settled;
    assert.deepEqual([world.loaded, [...new Set(world.disposed)], progressed.index], [[0, 1], [0, 1], 0]);
  });

  it('swaps real models, and rejects with every reason when none can run', async () => {
    const progressed = await progressive([tiny, tiny], { frameBudgetMs: 1e6 });
    await progressed.settled;
    const predictions = await progressed.classify({ data: new Uint8Array(64), shape: [8, 8, 1] });
    assert.deepEqual([progressed.index, predictions.length], [1, 3]);
    await progressed.dispose();

    const error = await progressive([() => tiny({ backend: 'webgl' })], { frameBudgetMs: 30 }).catch(
      (thrown) => thrown,
    );
    assert.equal(error.code, 'BACKEND_UNAVAILABLE');
    assert.match(error.cause.errors[0].message, /Node has no WebGL2/);
  });
});
