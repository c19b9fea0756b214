// A GPU that fails at every point of a pass. The pretend GPU computes as wasm does, so recovery must be bit-exact.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ConvletError } from '../../build/js/errors.js';
import {
  Device,
  EVALUATION,
  infer,
  noticesOf,
  runPass,
  stateOf,
  TRAINING,
  trialOver,
  undisturbed,
} from './pretend-gpu.js';

/** A first fit; one with another optimiser, which saves, predicts and evaluates on the way; and both again at rest. */
async function everything(model) {
  const results = [];
  const record = ({ losses, epochs }) => results.push(losses, epochs);
  const look = async () => {
    results.push(await infer(model), await stateOf(model));
    record(await runPass(model, { settings: EVALUATION }));
  };
  record(await runPass(model));
  const settings = {
    ...TRAINING,
    optimizer: { type: 'rmsprop', learningRate: 0.01, momentum: 0.9, rho: 0.9, epsilon: 1e-8 },
  };
  record(await runPass(model, { settings, epochs: 2, resets: true, between: (steps) => steps === 6 && look() }));
  await look();
  return results;
}

describe('after a lost context', () => {
  const expected = undisturbed(everything);

  it('gives the same losses, each once, and the same weights, at whichever call it was lost', async () => {
    for (let at = 0; ; at += 5) {
      const device = new Device();
      const model = await device.open('webgl');
      let count = 0;
      device.beforeGpuCall = () => count++ === at && device.lose();
      assert.deepEqual(await everything(model), await expected, `lost at call ${at}`);
      if (count <= at) return assert.ok(at > 100);
      assert.deepEqual([noticesOf(model), model.status().backend], [['contextlost'], 'webgl']);
      model.close();
    }
  });

  it('saves the step that was reached, also if the replay is lost too', async () => {
    const savedAtSix = async (model, before) => {
      let saved;
      const between = async (steps) => steps === 6 && (before?.(), (saved = await stateOf(model)));
      await runPass(model, { between });
      return saved;
    };
    const device = new Device();
    const model = await device.open('webgl');
    const saved = await savedAtSix(model, () => (device.lose(), device.loseAt('submit', 4)));
    assert.deepEqual(saved, await undisturbed(savedAtSix));
    assert.deepEqual(noticesOf(model), ['contextlost', 'contextlost']);
  });

  it('goes on on wasm if there is no new context, though WebGL was named', async () => {
    const device = new Device();
    const model = await device.open('webgl');
    device.hasContexts = false;
    device.loseAt('submit', 5);
    assert.deepEqual(await everything(model), await expected);
    assert.equal(model.status().backend, 'wasm');
    assert.match(model.status().choice.reason, /no context/);
  });

  it('settles on wasm after three losses, until WebGL is named again', async () => {
    const device = new Device();
    const model = await device.open('webgl');
    device.beforeGpuCall = (call) => call === 'pollCommit' && device.lose();
    assert.deepEqual(await everything(model), await expected);
    assert.deepEqual([noticesOf(model).length, device.contexts.length, model.status().backend], [3, 3, 'wasm']);
    assert.match(model.status().choice.reason, /lost 3 times/);

    device.beforeGpuCall = () => {};
    await model.setBackend('webgl');
    assert.deepEqual((await runPass(model)).backends, ['webgl']);
  });

  it('under auto, works on wasm until the new context is ready', async () => {
    const device = new Device(3);
    const model = await device.open();
    const between = async (steps) => (
      await trialOver(model),
      steps === 6 && device.contexts.length === 1 && device.lose()
    );
    const { backends, losses } = await runPass(model, { epochs: 2, between });
    assert.deepEqual(backends, ['wasm', 'webgl', 'wasm', 'webgl']);
    assert.deepEqual(losses, (await undisturbed((other) => runPass(other, { epochs: 2 }))).losses);
  });

  it('tries a trial again', async () => {
    const device = new Device(3);
    const model = await device.open();
    device.loseAt('submit');
    const { backends } = await runPass(model, { between: () => trialOver(model) });
    assert.deepEqual([backends, noticesOf(model)], [['wasm', 'webgl'], ['contextlost']]);
  });
});

describe('after another failure of the GPU', () => {
  const failAt = (device, name, nth, code) => {
    device.beforeGpuCall = (call) => {
      if (call === name && --nth <= 0) throw new ConvletError(code, 'The GPU said no.');
    };
  };

  it('falls back to wasm when a texture cannot be had', async () => {
    const device = new Device();
    const model = await device.open('webgl');
    failAt(device, 'ready', 1, 'OUT_OF_MEMORY');
    assert.deepEqual(await infer(model), await undisturbed(infer));
    assert.match(model.status().choice.reason, /fell back.*The GPU said no/);

    failAt(device, 'submit', 5, 'OUT_OF_MEMORY');
    const { losses, backends } = await runPass(model);
    assert.deepEqual([losses, backends], [(await undisturbed(runPass)).losses, ['webgl', 'wasm']]);
  });

  it('reports a shader that a named WebGL refuses, and stays usable', async () => {
    const device = new Device();
    const model = await device.open('webgl');
    failAt(device, 'submit', 1, 'BACKEND_UNAVAILABLE');
    await assert.rejects(runPass(model), { code: 'BACKEND_UNAVAILABLE' });
    await model.endPass('training');
    await model.setBackend('wasm');
    assert.deepEqual((await runPass(model)).losses, (await undisturbed(runPass)).losses);
  });
});
