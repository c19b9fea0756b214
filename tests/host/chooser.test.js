// The choice of a back end under `auto`, on devices whose speeds a fake clock sets.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { BATCH, Machine, heapBytes, infer, train, stateOf, TRAINING, trialOver, undisturbed } from './pretend-gpu.js';

const near = (actual, expected) => assert.ok(Math.abs(actual / expected - 1) < 1e-6, `${actual} is not ${expected}`);

async function trainedOnce(machine, options) {
  const model = await machine.open();
  const outcome = await train(model, { between: () => trialOver(model), ...options });
  return { model, ...outcome, choice: model.status().choice };
}

describe('the chooser', () => {
  for (const [ratio, backend] of [
    [0.79, 'wasm'],
    [1.2, 'wasm'],
    [1.49, 'wasm'],
    [1.51, 'webgl'],
    [20, 'webgl'],
  ]) {
    it(`ends on ${backend} when WebGL has ${ratio} times the speed of wasm`, async () => {
      const { choice, backends } = await trainedOnce(new Machine(ratio));
      assert.deepEqual(backends, backend === 'wasm' ? ['wasm'] : ['wasm', 'webgl']);
      assert.deepEqual([choice.backend, choice.basis, choice.mode], [backend, 'measured', 'training']);
      near(choice.ratio, ratio);
      assert.equal(choice.isPredicted.webgl, false);
      near(choice.imagesPerSecond.wasm, 1000);
      near(choice.milliseconds.webgl, BATCH / ratio);
      assert.equal(/too close/.test(choice.reason), ratio >= 0.8 && ratio <= 1.5);
    });
  }

  for (const [ratio, backend] of [
    [1.2, 'webgl'],
    [0.81, 'webgl'],
    [0.79, 'wasm'],
  ]) {
    it(`chooses ${backend} when a rerun finds that WebGL, in use, is down to ${ratio}`, async () => {
      const machine = new Machine(3);
      const { model } = await trainedOnce(machine);
      machine.cost.webgl = 1 / ratio;
      assert.equal((await model.benchmark({ step: TRAINING })).backend, backend);
      assert.deepEqual((await train(model)).backends, [backend]);
    });
  }

  it('moves in mid-epoch without changing a bit of the result', async () => {
    const expected = await undisturbed(async (model) => [(await train(model)).losses, await stateOf(model)]);
    const { model, losses, backends } = await trainedOnce(new Machine(3));
    assert.deepEqual(backends, ['wasm', 'webgl']);
    assert.deepEqual([losses, await stateOf(model)], expected);
  });

  it('trains on wasm, undisturbed, for as long as shaders compile', async () => {
    const expected = await undisturbed(async (model) => (await train(model, { epochs: 3 })).losses);
    const machine = Object.assign(new Machine(3), { shadersReady: false });
    const model = await machine.open();
    const { losses, backends } = await train(model, { epochs: 3 });
    assert.deepEqual([losses, backends, model.status().choice.basis], [expected, ['wasm'], 'pending']);
    machine.shadersReady = true;
    await trialOver(model);
    assert.deepEqual((await train(model)).backends, ['webgl']);
  });

  it('answers on wasm whenever the shaders of the chosen WebGL are not ready', async () => {
    const machine = new Machine(3);
    const model = await machine.open();
    const where = async () => (await infer(model), await trialOver(model), model.status().backend);
    assert.deepEqual([await where(), await where()], ['wasm', 'webgl']);
    machine.shadersReady = false;
    assert.equal(await where(), 'wasm');
  });

  it('decides training, inference and each batch size apart', async () => {
    const machine = new Machine(3);
    const { model } = await trainedOnce(machine);
    const choiceFor = async (count) => (await infer(model, count), await trialOver(model), model.status().choice);
    assert.equal((await choiceFor(8)).backend, 'webgl');
    machine.cost.webgl = 2;
    const { backend, mode, batchSize } = await choiceFor(1);
    assert.deepEqual([backend, mode, batchSize], ['wasm', 'inference', 1]);
    assert.equal((await choiceFor(8)).backend, 'webgl');
    assert.deepEqual((await train(model)).backends, ['webgl']);
  });

  it('gives a hopeless GPU none of the model, and predicts its figure', async () => {
    const machine = new Machine(0.05);
    const { choice } = await trainedOnce(machine);
    assert.deepEqual([choice.backend, choice.basis, machine.jobs.webgl], ['wasm', 'predicted', 0]);
    near(choice.ratio, 0.05);
    assert.deepEqual([choice.isPredicted.wasm, choice.isPredicted.webgl], [false, true]);
  });

  it('repeats a long job on neither back end unless WebGL may win', async () => {
    const machine = Object.assign(new Machine(), {
      cost: { wasm: 2000, webgl: 4000 },
      probeCost: { wasm: 1, webgl: 2 },
    });
    const model = await machine.open();
    await infer(model);
    await trialOver(model);
    assert.deepEqual(machine.jobs, { wasm: 1, webgl: 0 });
    near(model.status().choice.milliseconds.webgl, 4000);
  });

  it('drops a WebGL that probes well but is very slow at the model', async () => {
    const machine = Object.assign(new Machine(), { probeCost: { wasm: 1, webgl: 1 } });
    const model = await machine.open();
    const { Inference } = machine.engine.module;
    machine.engine.module.Inference = function (session, request) {
      const inference = new Inference(session, request);
      const hangs = session.place.backend === 'webgl' && request.wanted.length === 0;
      return new Proxy(inference, {
        get: (_, name) => (hangs && name === 'poll' ? () => !(machine.now += 1000) : inference[name]),
      });
    };
    await infer(model);
    await trialOver(model);
    assert.match(model.status().choice.reason, /too slow to finish/);
    assert.equal(machine.jobs.webgl, 1);
  });

  it('measures both when asked to, however slow WebGL is', async () => {
    const model = await new Machine(0.05).open();
    const before = await stateOf(model);
    const { basis, ratio } = await model.benchmark({ step: TRAINING });
    assert.equal(basis, 'measured');
    near(ratio, 0.05);
    assert.deepEqual(await stateOf(model), before);
  });

  it('remembers figures for the same model on the same GPU only', async () => {
    const machine = new Machine(3);
    await trainedOnce(machine);
    machine.cost.webgl = 2;
    const { choice, backends } = await trainedOnce(machine);
    assert.deepEqual([choice.basis, backends], ['remembered', ['wasm', 'webgl']]);

    const other = await machine.open('auto', [
      { type: 'flatten', name: 'drop', inputs: ['input'], attributes: {} },
      { type: 'dense', name: 'dense', inputs: ['drop'], attributes: { units: 3 } },
    ]);
    await train(other, { between: () => trialOver(other) });
    assert.equal(other.status().choice.basis, 'measured');

    machine.renderer = 'Another GPU';
    assert.equal((await trainedOnce(machine)).choice.basis, 'measured');
  });

  it('takes no notice of a cached entry in another form', async () => {
    for (const entry of [null, 'fast', { wasm: 1 }, { wasm: 1, webgl: -1 }, { wasm: '1', webgl: '0.1' }]) {
      const machine = new Machine(0.5);
      machine.timings.get = async () => entry;
      const { choice } = await trainedOnce(machine);
      assert.deepEqual([choice.backend, choice.basis], ['wasm', 'measured']);
    }
  });

  it('looks again when the speed stays low, but not after a short dip', async () => {
    const machine = Object.assign(new Machine(), { cost: { wasm: 300, webgl: 100 } });
    const model = await machine.open();
    const work = async (jobs) => {
      for (let job = 0; job < jobs; job++) await infer(model).then(() => trialOver(model));
      return model.status().backend;
    };
    assert.equal(await work(30), 'webgl');
    machine.cost.webgl = 500;
    assert.equal(await work(12), 'webgl');
    machine.cost.webgl = 100;
    assert.equal(await work(40), 'webgl');
    machine.cost.webgl = 500;
    assert.equal(await work(30), 'wasm');
  });

  it('refuses a GPU that gives wrong answers, and says why', async () => {
    const machine = Object.assign(new Machine(3), { wrongAnswer: 'it gave 2048 in place of 2049' });
    const { choice, backends } = await trainedOnce(machine);
    assert.deepEqual([backends, choice.basis], [['wasm'], 'unavailable']);
    assert.match(choice.reason, /known answers: it gave 2048/);
    await assert.rejects(machine.open('webgl'), { code: 'BACKEND_UNAVAILABLE' });
  });

  it('frees a trial that is under way when the model is closed', async () => {
    const round = async () => {
      const machine = Object.assign(new Machine(3), { shadersReady: false });
      const model = await machine.open();
      const compiling = new Promise((resolve) => (machine.beforeGpuCall = () => machine.jobs.wasm > 10 && resolve()));
      await infer(model);
      await compiling;
      const over = trialOver(model);
      model.close();
      await over;
      return heapBytes();
    };
    const first = await round();
    assert.equal(await round(), first);
  });
});

describe('a change by hand during training', () => {
  const expected = undisturbed(async (model) => [(await train(model)).losses, await stateOf(model)]);

  it('moves to a named back end and back', async () => {
    const model = await new Machine().open('wasm');
    const between = (steps) => model.setBackend(steps >= 4 && steps < 8 ? 'webgl' : 'wasm');
    const { losses, backends } = await train(model, { between });
    assert.deepEqual([backends, losses, await stateOf(model)], [['wasm', 'webgl', 'wasm'], ...(await expected)]);
  });

  it('takes two threads and the low-power GPU under lowPower', async () => {
    const machine = new Machine();
    const model = await machine.open('webgl');
    const { losses } = await train(model, { between: () => model.setPolicy('lowPower') });
    assert.deepEqual([losses, await stateOf(model)], await expected);
    assert.deepEqual([...new Set(machine.sessions.map(({ threads }) => threads))], [4, 2]);
    assert.equal(machine.contexts.at(-1).lowPower, true);
  });
});
