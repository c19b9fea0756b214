// Whatever goes wrong on the device, a call gives the right result or an error. It never gives zeros.
import assert from 'node:assert/strict';
import { afterEach, describe, it } from 'node:test';
import { declare, INT64, node, tensor, writeModel } from '../../formats/onnx-file.js';
import { failure, load, sequential } from '../../support/disposal.js';
import { floats } from '../../support/models.js';
import { assertClose, randomFloats, seededRandom } from '../../support/numbers.js';
import { importPackage } from '../../support/package.js';
import { dawn, driver, skip } from './dawn.js';
import { LOW_LIMITS } from './driver.js';

const convlet = await importPackage();
const backend = 'webgpu';

// It needs few shaders, and every new device compiles them again.
const NETWORK = { input: [4], seed: 3, layers: [{ type: 'dense', units: 4 }] };
const SAMPLES = 64;
const inputs = floats(randomFloats(seededRandom(1), 4 * SAMPLES), [SAMPLES, 4]);
const DATA = { inputs, targets: floats(randomFloats(seededRandom(2), 4 * SAMPLES), [SAMPLES, 4]) };
const RECIPE = { batchSize: 4, loss: 'mse', optimizer: { type: 'adam', learningRate: 0.05 } };

const outputOf = async (model) => (await model.run({ input: inputs })).output.data;
const onWasm = async () => outputOf(await sequential(NETWORK, { backend: 'wasm' }));

/** Calls `use(model, losses)` with a new model, which has the device to itself. */
async function withModel(use, description = NETWORK, options) {
  const model = await convlet.sequential(description, { backend, ...options });
  const losses = [];
  model.addEventListener('contextlost', ({ detail }) => losses.push(detail.message));
  return use(model, losses).finally(() => model.dispose());
}

/** Has `act(call, ...args)` take the place of the `nth` call of that method from now. */
function atCall(method, nth, act) {
  driver.around[method] = (call, ...args) => (--nth === 0 ? act(call, ...args) : call(...args));
}

const loseAt = (method, nth) =>
  atCall(method, nth, (call, ...args) => (driver.devices.at(-1).destroy(), call(...args)));

describe('WebGPU', { skip }, () => {
  afterEach(() => Object.assign(driver, { around: {}, limits: undefined }));

  describe('loses its device, and gives the bits of an undisturbed run', () => {
    /** `at(moment)` is called before each. */
    const work = (at) =>
      withModel(async (model, losses) => {
        at('compiling');
        const first = await model.fit(DATA, RECIPE);
        at('training');
        const second = await model.fit(DATA, RECIPE);
        const fitting = model.fit(DATA, RECIPE);
        // Each call cuts the training's turn short, so this ends within the epoch.
        while (model.trained.steps === (2 * SAMPLES) / RECIPE.batchSize) await model.memory();
        at('saving');
        const saved = await convlet.load(await model.save(), { backend });
        await fitting;
        if (saved.trained.epochs < 3) await saved.fit(DATA, RECIPE);
        const resumed = await saved.getWeights();
        await saved.dispose();
        await outputOf(model);
        at('reading back');
        const results = [first.stepLosses, second.stepLosses, await outputOf(model), await model.getWeights(), resumed];
        return { results, losses, placement: model.placement };
      });

    // A snapshot of the weights and their moments is the one read that needs a buffer of this size.
    const SNAPSHOT_BYTES = 3 * 4 * (4 * 4 + 4) + 4;
    function loseAtSnapshot() {
      driver.around.mapAsync = (call, mode, offset, size) => {
        if (size === SNAPSHOT_BYTES) ((driver.around = {}), driver.devices.at(-1).destroy());
        return call(mode, offset, size);
      };
    }

    let undisturbed;
    for (const [moment, setTrap] of Object.entries({
      compiling: () => loseAt('createComputePipelineAsync', 2),
      training: () => loseAt('submit', 8),
      saving: loseAtSnapshot,
      'reading back': () => loseAt('mapAsync', 1),
    })) {
      it(`while ${moment}`, async () => {
        undisturbed ??= await work(() => {});
        const { results, losses, placement } = await work((now) => now === moment && setTrap());
        assert.deepEqual([undisturbed.losses.length, losses.length, placement.webgpu], [0, 1, 1]);
        assert.deepEqual(results, undisturbed.results);
        assert.deepEqual(results[4], results[3]);
      });
    }
  });

  it('that drops a submission without a word is taken as lost, and the stale values are not used', () =>
    withModel(async (model, losses) => {
      await model.run({ input: floats(new Float32Array(4 * SAMPLES), [SAMPLES, 4]) });
      atCall('submit', 1, () => {});
      assertClose(await outputOf(model), await onWasm(), 1e-5);
      assert.equal(losses.length, 1);
    }));

  it('that reports an error outside every scope is taken as lost', () =>
    withModel(async (model, losses) => {
      await outputOf(model);
      driver.devices.at(-1).createBuffer({ size: 16, usage: 0 });
      await driver.devices.at(-1).queue.onSubmittedWorkDone();
      assertClose(await outputOf(model), await onWasm(), 1e-5);
      assert.equal(losses.length, 1);
    }));

  it('passes on a validation error, and works again at the next call', () =>
    withModel(async (model) => {
      await outputOf(model);
      atCall('dispatchWorkgroups', 1, (call) => call(2 ** 30));
      await assert.rejects(outputOf(model), failure('BACKEND_UNAVAILABLE', /WebGPU reported an error: .*workgroup/i));
      assertClose(await outputOf(model), await onWasm(), 1e-5);
      assert.equal(model.placement.webgpu, 1);
    }));

  it("passes on the compiler's reason for refusing a shader", () =>
    withModel(async (model) => {
      driver.around.createShaderModule = (call, { code }) => call({ code: `${code} const broken = no_such_name;` });
      await assert.rejects(outputOf(model), failure('BACKEND_UNAVAILABLE', /no_such_name/));
    }));

  it("on a vendor's GPU times its tilings first, and works though that has failed", async (t) => {
    const { requestAdapter } = dawn.globals.GPU.prototype;
    t.mock.method(dawn.globals.GPU.prototype, 'requestAdapter', async function (options) {
      return Object.defineProperty(await requestAdapter.call(this, options), 'info', { value: { vendor: 'nvidia' } });
    });
    let refused;
    atCall('createShaderModule', 1, (call, { code }) => ((refused = code), call({ code: 'no shader' })));
    await withModel(async (model) => {
      assert.match(refused, /fn multiply_add/);
      assertClose(await outputOf(model), await onWasm(), 1e-5);
      assert.equal(model.placement.webgpu, 1);
    });
  });

  it('that runs out of memory leaves the work to wasm, and says so', () =>
    withModel(async (model, losses) => {
      // As the specification has it: the buffer is invalid, and the innermost scope, which is for memory, is told.
      atCall('createBuffer', 1, (call, descriptor) => {
        atCall('popErrorScope', 1, (pop) => pop().then(() => ({ message: 'No room.' })));
        return call({ ...descriptor, usage: 0 });
      });
      assertClose(await outputOf(model), await onWasm(), 1e-5);
      assert.deepEqual([model.placement.wasm, losses], [1, []]);
      assert.match(model.choice.reason, /The GPU ran out of memory/);
    }));

  it('leaves a model whose weights pass the binding limit to wasm', async () => {
    driver.limits = { ...LOW_LIMITS, maxStorageBufferBindingSize: 2 ** 12 };
    const wide = { ...NETWORK, layers: [{ type: 'dense', units: 300 }, ...NETWORK.layers] };
    const expected = await (await sequential(wide, { backend: 'wasm' })).fit(DATA, RECIPE);
    await withModel(async (model) => {
      assert.deepEqual((await model.fit(DATA, RECIPE)).stepLosses, expected.stepLosses);
      assert.match(model.choice.reason, /Weights of 1200 values do not fit/);
    }, wide);
  });

  it('trains with activations that pass the binding limit, which it leaves to wasm', async () => {
    driver.limits = { ...LOW_LIMITS, maxStorageBufferBindingSize: 2 ** 12 };
    const wide = { ...NETWORK, layers: [{ type: 'dense', units: 40, activation: 'relu' }, ...NETWORK.layers] };
    const recipe = { ...RECIPE, batchSize: 32, epochs: 2 };
    const expected = await (await sequential(wide, { backend: 'wasm' })).fit(DATA, recipe);
    await withModel(async (model) => {
      assertClose((await model.fit(DATA, recipe)).stepLosses, expected.stepLosses, 1e-5);
      assert.ok(model.placement.webgpu > 0 && model.placement.wasm > 0);
    }, wide);
  });

  it('finds a NaN, names its layer, and keeps the last good weights', async (t) => {
    t.mock.method(console, 'info', () => {});
    const layers = [{ type: 'dense', name: 'first', units: 4, activation: 'relu' }, ...NETWORK.layers];
    async function diverge(model) {
      await model.fit(DATA, RECIPE);
      await model.setWeights({
        'first/kernel': floats(
          Array.from({ length: 16 }, (_, i) => (i < 8 ? 3e38 : -3e38)),
          [4, 4],
        ),
      });
      const before = await model.getWeights();
      const large = {
        ...DATA,
        inputs: floats(
          inputs.data.map(() => 10),
          inputs.shape,
        ),
      };
      await assert.rejects(model.fit(large, RECIPE), failure('DIVERGED', /became NaN.*"first"/));
      assert.deepEqual([await model.getWeights(), model.placement.webgpu], [before, 1]);
    }
    await withModel(diverge, { ...NETWORK, layers }, { debug: true });
  });

  it('refuses an index out of range and a division by zero, and goes on working', async () => {
    const file = writeModel({
      inputs: [declare('x', [2]), declare('divisor', [2])],
      initializers: [tensor('table', [3], [10, 20, 30])],
      nodes: [
        node('Cast', ['x'], ['whole'], { to: INT64 }),
        node('Cast', ['divisor'], ['by'], { to: INT64 }),
        node('Div', ['whole', 'by'], ['index']),
        node('Gather', ['table', 'index'], ['y']),
      ],
      outputs: [declare('y', [2])],
    });
    const model = await load(file, { backend });
    const lookUp = async (x, by = [1, 1]) => [...(await model.run({ x: floats(x), divisor: floats(by) })).y.data];
    assert.deepEqual(await lookUp([-3, 5], [1, 2]), [10, 30]);
    await assert.rejects(lookUp([0, 3]), failure('INVALID_DATA', /index 3, but its axis has 3 entries/));
    await assert.rejects(lookUp([-4, 0]), failure('INVALID_DATA', /index -4/));
    await assert.rejects(lookUp([2 ** 32, 0]), failure('INVALID_DATA', /index 4294967296/));
    await assert.rejects(lookUp([0, 0], [1, 0]), failure('INVALID_DATA', /divided by zero/));
    assert.deepEqual([await lookUp([1, 0]), model.placement.webgpu], [[20, 10], 1]);
  });
});
