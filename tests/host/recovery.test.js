// A GPU that fails at every point of a fit. The pretend GPU computes as wasm does, so recovery must be bit-exact.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ConvletError } from '../../build/js/errors.js';
import {
  Machine,
  evaluate,
  infer,
  noticesOf,
  train,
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
    results.push(await evaluate(model));
  };
  record(await train(model));
  const settings = {
    ...TRAINING,
    optimizer: { type: 'rmsprop', learningRate: 0.01, momentum: 0.9, rho: 0.9, epsilon: 1e-8 },
  };
  record(await train(model, { settings, epochs: 2, resetsOptimizer: true, between: (steps) => steps === 6 && look() }));
  await look();
  return results;
}

describe('after a lost context', () => {
  const expected = undisturbed(everything);

  it('gives the same losses, each once, and the same weights, at whichever call it was lost', async () => {
    for (let at = 0; ; at += 5) {
      const machine = new Machine();
      const model = await machine.open('webgl');
      let count = 0;
      machine.beforeGpuCall = () => count++ === at && machine.lose();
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
      await train(model, { between });
      return saved;
    };
    const machine = new Machine();
    const model = await machine.open('webgl');
    const saved = await savedAtSix(model, () => (machine.lose(), machine.loseAt('submit', 4)));
    assert.deepEqual(saved, await undisturbed(savedAtSix));
    assert.deepEqual(noticesOf(model), ['contextlost', 'contextlost']);
  });

  it('gives the same validation figures, also if the fit moves or is evaluated meanwhile', async () => {
    const validated = async (model, disturb) => {
      let steps = 0;
      return (await train(model, { epochs: 2, whileValidating: () => disturb?.(++steps) })).epochs;
    };
    const machine = new Machine();
    const model = await machine.open('webgl');
    const disturbances = {
      2: () => machine.lose(),
      4: () => model.setBackend('wasm'),
      6: () => evaluate(model),
      12: () => model.setPolicy('lowLatency'),
    };
    const epochs = await validated(model, (step) => disturbances[step]?.());
    assert.deepEqual(epochs, await undisturbed(validated));
    assert.ok(epochs.every(({ validationLoss }) => validationLoss > 0));
    assert.deepEqual([noticesOf(model), model.status().policy], [['contextlost'], 'lowLatency']);
  });

  it('goes on on wasm if there is no new context, though WebGL was named', async () => {
    const machine = new Machine();
    const model = await machine.open('webgl');
    machine.hasContexts = false;
    machine.loseAt('submit', 5);
    assert.deepEqual(await everything(model), await expected);
    assert.equal(model.status().backend, 'wasm');
    assert.match(model.status().choice.reason, /no context/);
  });

  it('settles on wasm after three losses, until WebGL is named again', async () => {
    const machine = new Machine();
    const model = await machine.open('webgl');
    machine.beforeGpuCall = (call) => call === 'pollCommit' && machine.lose();
    assert.deepEqual(await everything(model), await expected);
    assert.deepEqual([noticesOf(model).length, machine.contexts.length, model.status().backend], [3, 3, 'wasm']);
    assert.match(model.status().choice.reason, /lost 3 times/);

    machine.beforeGpuCall = () => {};
    await model.setBackend('webgl');
    assert.deepEqual((await train(model)).backends, ['webgl']);
  });

  it('under auto, works on wasm until the new context is ready', async () => {
    const machine = new Machine(3);
    const model = await machine.open();
    const between = async (steps) => (
      await trialOver(model),
      steps === 6 && machine.contexts.length === 1 && machine.lose()
    );
    const { backends, losses } = await train(model, { epochs: 2, between });
    assert.deepEqual(backends, ['wasm', 'webgl', 'wasm', 'webgl']);
    assert.deepEqual(losses, (await undisturbed((other) => train(other, { epochs: 2 }))).losses);
  });

  it('tries a trial again', async () => {
    const machine = new Machine(3);
    const model = await machine.open();
    machine.loseAt('submit');
    const { backends } = await train(model, { between: () => trialOver(model) });
    assert.deepEqual([backends, noticesOf(model)], [['wasm', 'webgl'], ['contextlost']]);
  });
});

describe('after another failure of the GPU', () => {
  const failAt = (machine, name, nth, code) => {
    machine.beforeGpuCall = (call) => {
      if (call === name && --nth <= 0) throw new ConvletError(code, 'The GPU said no.');
    };
  };

  it('falls back to wasm when a texture cannot be had', async () => {
    const machine = new Machine();
    const model = await machine.open('webgl');
    failAt(machine, 'ready', 1, 'OUT_OF_MEMORY');
    assert.deepEqual(await infer(model), await undisturbed(infer));
    assert.match(model.status().choice.reason, /fell back.*The GPU said no/);

    failAt(machine, 'submit', 5, 'OUT_OF_MEMORY');
    const { losses, backends } = await train(model);
    assert.deepEqual([losses, backends], [(await undisturbed(train)).losses, ['webgl', 'wasm']]);
  });

  it('reports a shader that a named WebGL refuses, and stays usable', async () => {
    const machine = new Machine();
    const model = await machine.open('webgl');
    failAt(machine, 'submit', 1, 'BACKEND_UNAVAILABLE');
    await assert.rejects(train(model), { code: 'BACKEND_UNAVAILABLE' });
    await model.setBackend('wasm');
    assert.deepEqual((await train(model)).losses, (await undisturbed(train)).losses);
  });
});
