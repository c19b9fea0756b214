// WebGPU under Node, on a driver with one rewritten shader, and on one that stops answering.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { convlet } from '../cli/convlet.js';
import { colouredNoise, stateful } from '../support/models.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { skipWithoutWebgpu } from '../support/webgpu.js';
import { spoilShader } from './wrong-driver.js';

const { checkBackends, sequential } = await importPackage();

async function work(backend, description = stateful()) {
  const model = await sequential(description, { backend, threads: 1 });
  const notices = [];
  model.addEventListener('contextlost', ({ detail }) => notices.push(detail.message));
  const data = colouredNoise(8);
  const scores = (await model.predict(data.inputs)).data;
  const backends = [model.backend];
  const { stepLosses } = await model.fit(data, { batchSize: 4 });
  const outcome = { scores, stepLosses, backends: [...backends, model.backend], reason: model.choice?.reason, notices };
  await model.dispose();
  return outcome;
}

/** Runs the command line on a driver whose max pool has a wrong gradient. */
function onWrongDriver(args) {
  const before = { ...process.env };
  process.env.NODE_OPTIONS = `--import=${new URL('wrong-driver.js', import.meta.url)}`;
  process.env.WRONG_SHADER = 'max_pool_gradient';
  const finished = convlet(temporaryFolder(), args);
  process.env.NODE_OPTIONS = before.NODE_OPTIONS ?? '';
  delete process.env.WRONG_SHADER;
  return finished;
}

describe('on WebGPU', { skip: skipWithoutWebgpu() }, () => {
  describe('a driver that fails at its known answers', () => {
    async function assertFails(t, reason, createShaderModule) {
      const { prototype } = (await import('webgpu')).globals.GPUDevice;
      const original = prototype.createShaderModule;
      t.after(() => (prototype.createShaderModule = original));
      prototype.createShaderModule = function (descriptor) {
        return original.call(this, createShaderModule(this, descriptor));
      };
      const { isWrong, backends } = await checkBackends({ backends: ['webgpu'], seconds: 0 });
      assert.deepEqual([isWrong, backends[0].state], [true, 'failed'], backends[0].reason);
      assert.match(backends[0].reason, reason);
    }

    it('by refusing a shader has failed the check, which names it', (t) =>
      assertFails(t, /no_such_name[^]*The driver is \w/, (_, { code }) => ({
        code: `${code} const broken = no_such_name;`,
      })));

    it('by being lost each time has failed the check too', (t) =>
      assertFails(t, /was lost/, (device, descriptor) => (device.destroy(), descriptor)));
  });

  it('an average pool that is 2% off gives no result', async (t) => {
    t.after(await spoilShader('resample'));
    const layers = [
      { type: 'averagePool2d', poolSize: 3, strides: 2 },
      { type: 'flatten' },
      { type: 'dense', units: 3 },
    ];
    const { reason, ...outcome } = await work('webgpu', stateful({ layers }));
    assert.deepEqual({ ...outcome, reason: undefined }, await work('wasm', stateful({ layers })));
    assert.match(reason, /^WebGPU was turned down.* the tensor "output" is off by up to [\d.]+%/);
  });

  it("a max pool's gradient that is 2% off takes no step, though its inference was right", async (t) => {
    t.after(await spoilShader('max_pool_gradient'));
    const { backends, stepLosses, reason } = await work('webgpu');
    assert.deepEqual([backends, stepLosses], [['webgpu', 'wasm'], (await work('wasm')).stepLosses]);
    assert.match(reason, /^WebGPU was turned down.* (gradient|update) of "(conv2d_0|batchNorm_1)\//);
  });

  it('a read-back that never arrives moves the work to a new device', async (t) => {
    const model = await sequential({ input: [2], layers: [{ type: 'dense', units: 2 }] }, { backend: 'webgpu' });
    t.after(() => model.dispose());
    const run = () => model.run({ input: { data: Float32Array.of(1, 2), shape: [1, 2] } });
    const expected = await run();
    // The clock races until the loss, so that the test need not wait.
    let [skippedMs, isRacing] = [0, true];
    const now = performance.now.bind(performance);
    t.mock.method(performance, 'now', () => now() + (skippedMs += isRacing ? 100 : 0));
    const notices = [];
    model.addEventListener('contextlost', ({ detail }) => (notices.push(detail.message), (isRacing = false)));
    const { prototype } = (await import('webgpu')).globals.GPUBuffer;
    const { mapAsync } = prototype;
    prototype.mapAsync = () => ((prototype.mapAsync = mapAsync), new Promise(() => {}));
    assert.deepEqual([await run(), model.placement.webgpu, notices.length], [expected, 1, 1]);
    assert.match(notices[0], /WebGPU context was lost: it stopped answering/);
  });

  it('convlet check finds the cases that a wrong shader spoils, and only those, and exits with 3', async () => {
    const { code, stdout } = await onWrongDriver(['check', '--backend=webgpu', '--seconds=0', '--json']);
    const { backends, text } = JSON.parse(stdout);
    const spoilt = backends[0].cases.filter(({ difference }) => difference).map(({ name, mode }) => `${name}, ${mode}`);
    assert.deepEqual([code, backends[0].state, spoilt], [3, 'wrong', ['classifier, training']], text);
    assert.equal(/software driver/.test(text), /swiftshader/i.test(backends[0].driver));
  });

  it('convlet check finds a max pool that loses its NaNs', async (t) => {
    t.after(await spoilShader('max_pool'));
    const [{ state, cases }] = (await checkBackends({ backends: ['webgpu'], seconds: 0 })).backends;
    const spoilt = cases.filter(({ difference }) => difference).map(({ name }) => name);
    assert.deepEqual([state, spoilt], ['wrong', ['special values']]);
  });

  it('convlet train says why it left the GPU that was named', async () => {
    const { code, stderr } = await onWrongDriver('train --backend=webgpu -p tiny -e 1 -b 8 --threads 1'.split(' '));
    assert.equal(code, 0, stderr);
    assert.equal(stderr.match(/^warning: WebGPU was turned down/gm)?.length, 1, stderr);
  });
});
