// What each policy changes in the running of a model. selection.test.js has the change of policy during training.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BATCH, Machine, infer, train, SAMPLES } from './pretend-gpu.js';

async function open(t, machine, policy) {
  const model = await machine.open('webgl');
  t.after(() => model.close());
  await model.setPolicy(policy);
  return model;
}

/** Makes each step stay in flight for a few polls. Gives a record of the most that ever were. */
function delaySteps({ engine: { module } }) {
  const { Trainer } = module;
  const record = { most: 0 };
  module.Trainer = function (...args) {
    const trainer = new Trainer(...args);
    let [inFlight, polls] = [0, 0];
    const changes = {
      inFlight: () => inFlight,
      collect() {
        trainer.collect();
        if (inFlight > 0 && ++polls % 12 === 0) inFlight--;
      },
      submit() {
        const isTaken = trainer.submit();
        if (isTaken) record.most = Math.max(record.most, ++inFlight);
        return isTaken;
      },
    };
    return new Proxy(trainer, { get: (_, name) => changes[name] ?? trainer[name] });
  };
  return record;
}

for (const [policy, queuesAhead, rests, freesWhenIdle] of [
  ['fastest', true, false, true],
  ['lowLatency', false, false, false],
  ['lowPower', true, true, true],
]) {
  test(`${policy} gives a GPU ${queuesAhead ? 'steps ahead' : 'one step at a time'}`, async (t) => {
    const machine = new Machine();
    t.mock.method(performance, 'now', () => machine.now);
    const record = delaySteps(machine);
    await train(await open(t, machine, policy), { epochs: 2 });
    assert.equal(Math.min(record.most, 2), queuesAhead ? 2 : 1);
  });

  test(`${policy} ${rests ? 'rests half as long as it has trained' : 'trains without a rest'}`, async (t) => {
    const machine = new Machine();
    // A step then takes 20 ms, so a rest is longer than any nap between two polls.
    machine.cost.webgl = 20 / BATCH;
    const model = await open(t, machine, policy);
    const timers = t.mock.method(globalThis, 'setTimeout');
    await train(model);
    const pauses = timers.mock.calls.map((call) => call.arguments[1]).filter((ms) => ms > 4);
    assert.deepEqual(pauses, rests ? Array(SAMPLES / BATCH).fill(10) : []);
  });

  test(`${policy} ${freesWhenIdle ? 'frees' : 'keeps'} an idle model's memory, and frees it on request`, async (t) => {
    const model = await open(t, new Machine(), policy);
    await infer(model);
    model.releaseMemory(true);
    assert.equal(model.memory().pooledBytes === 0, freesWhenIdle);
    model.releaseMemory();
    assert.equal(model.memory().pooledBytes, 0);
  });
}
