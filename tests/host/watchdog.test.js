// A GPU that stops answering, and ones that are only slow. The clock is made up: each poll of a busy GPU moves it.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { DeviceRegistry } from '../../build/js/devices/registry.js';
import {
  evaluate,
  infer,
  Machine,
  noticesOf,
  stateOf,
  train,
  TRAINING,
  trialOver,
  undisturbed,
} from './pretend-gpu.js';

const POLL_MS = 100;

/** Naps take no time. */
function quickMachine(t, ratio) {
  t.mock.method(globalThis, 'setTimeout', (callback) => void setImmediate(callback));
  return new Machine(ratio);
}

/** From the `nth` poll of that name on, the context answers none. */
function hangAt(machine, name, nth) {
  let hung;
  machine.isBusy = (call) => {
    if (call === name && --nth === 0) hung = machine.contexts.at(-1);
    const isHung = hung === machine.contexts.at(-1);
    if (isHung) machine.now += POLL_MS;
    return isHung;
  };
}

/** Makes the next job take this many polls, each `pollMs` after the one before. */
function delay(machine, polls, pollMs = POLL_MS, name = 'poll') {
  machine.isBusy = (call) => call === name && polls-- > 0 && Boolean((machine.now += pollMs));
}

async function everything(model) {
  const { losses } = await train(model);
  return [losses, await stateOf(model), await infer(model), await infer(model), await evaluate(model)];
}

describe('a GPU that stops answering', () => {
  const expected = undisturbed(everything);

  for (const [moment, name, nth] of [
    ['while it is compared with wasm', 'pollRead', 1],
    ['in a step', 'collect', 12],
    ['when its weights are read', 'pollCommit', 1],
    ['while it compiles', 'ready', 1],
    ['in an inference', 'poll', 2],
  ]) {
    it(`${moment} is replaced as a lost context is, and no bit changes`, async (t) => {
      const machine = quickMachine(t);
      const model = await machine.open('webgl');
      hangAt(machine, name, nth);
      assert.deepEqual(await everything(model), await expected);
      assert.deepEqual([noticesOf(model), machine.contexts.length], [['contextlost'], 2]);
      assert.match(model.events.find(({ message }) => message).message, /WebGL context was lost: it stopped answering/);
      assert.equal(model.status().backend, 'webgl');
    });
  }

  it('is given up the second time, after a minute in all', async (t) => {
    const machine = quickMachine(t);
    const model = await machine.open('webgl');
    delay(machine, Infinity);
    assert.deepEqual(await infer(model), await undisturbed(infer));
    assert.deepEqual([model.status().backend, Math.round(machine.now / 1000)], ['wasm', 60]);
    assert.match(model.status().choice.reason, /^WebGL stopped answering twice/);
  });

  it('under auto, leaves a fit to wasm until a new context is ready', async (t) => {
    const machine = quickMachine(t, 3);
    const model = await machine.open();
    const between = async (steps) => (await trialOver(model), steps === 6 && hangAt(machine, 'collect', 1));
    const { backends, losses } = await train(model, { epochs: 2, between });
    assert.deepEqual(backends, ['wasm', 'webgl', 'wasm', 'webgl']);
    assert.deepEqual(losses, (await undisturbed((other) => train(other, { epochs: 2 }))).losses);
  });

  it('ends a profile, which cannot move, with an error', async (t) => {
    const machine = quickMachine(t);
    const model = await machine.open('webgl');
    delay(machine, Infinity, POLL_MS, 'collect');
    await assert.rejects(model.profile('webgl', { step: TRAINING }), { code: 'CONTEXT_LOST', message: /stopped/ });
  });

  it('as it opens is unavailable, and is closed if it opens after all', async (t) => {
    const { engine, table } = quickMachine(t);
    let [now, answer, closings] = [0, undefined, 0];
    t.mock.method(performance, 'now', () => (now += POLL_MS));
    const device = { title: 'Abacus', open: () => new Promise((resolve) => (answer = resolve)) };
    const devices = await DeviceRegistry.load(engine, { ...table, abacus: async () => ({ device }) });
    await assert.rejects(devices.open('abacus'), { code: 'BACKEND_UNAVAILABLE', message: /Abacus did not answer/ });
    answer({ close: () => closings++ });
    await new Promise(setImmediate);
    assert.equal(closings, 1);
  });
});

describe('there is no alarm', () => {
  async function assertNoAlarm(model, job = infer) {
    await job(model);
    assert.deepEqual([noticesOf(model), model.status().backend], [[], 'webgl']);
  }

  it('after the computer has slept for hours, or where a hidden tab polls once a minute', async (t) => {
    for (const [polls, pollMs] of [
      [3, 8 * 3600_000],
      [200, 60_000],
    ]) {
      for (const [name, job] of [
        ['poll', infer],
        ['collect', train],
      ]) {
        const machine = quickMachine(t);
        delay(machine, polls, pollMs, name);
        await assertNoAlarm(await machine.open('webgl'), job);
      }
    }
  });

  it('while shaders compile for a minute and a half', async (t) => {
    const machine = quickMachine(t);
    delay(machine, 90_000 / POLL_MS, POLL_MS, 'ready');
    await assertNoAlarm(await machine.open('webgl'));
  });

  it('in a fit whose steps take 20 s each', async (t) => {
    const machine = quickMachine(t);
    let polls = 0;
    machine.isBusy = (call) => call === 'collect' && ++polls % 400 > 0 && Boolean((machine.now += POLL_MS / 2));
    await assertNoAlarm(await machine.open('webgl'), train);
    assert.ok(machine.now > 60_000);
  });

  it("while a software driver spends minutes on another model's large job, though a real GPU may not", async (t) => {
    const notices = [];
    for (const renderer of ['SwiftShader', 'A GPU']) {
      const machine = Object.assign(quickMachine(t), { renderer });
      const [large, small] = [await machine.open('webgl'), await machine.open('webgl')];
      large.sessions.announce('webgl', { flops: 5e9, workingBytes: 0 });
      delay(machine, 200_000 / POLL_MS);
      await infer(small);
      notices.push(noticesOf(small).length);
    }
    assert.deepEqual(notices, [0, 2]);
  });
});
