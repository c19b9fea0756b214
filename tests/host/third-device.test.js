// A device that the package does not have, added by one entry in the table of devices.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { DEVICE_NAMES } from '../../build/js/devices/table.js';
import { ConvletError } from '../../build/js/errors.js';
import { BATCH, infer, Machine, noticesOf, stateOf, train, TRAINING, trialOver, undisturbed } from './pretend-gpu.js';

/** The speeds are multiples of wasm's. */
function withThirdDevice({ webgl, abacus }) {
  const machine = Object.assign(new Machine(webgl), { hasAbacus: true, openAbacuses: 0 });
  machine.cost.abacus = 1 / abacus;
  machine.jobs.abacus = 0;
  const device = {
    title: 'Abacus',
    async open() {
      if (!machine.hasAbacus) throw new ConvletError('BACKEND_UNAVAILABLE', 'The abacus is gone.');
      const context = machine.context('abacus');
      machine.openAbacuses++;
      return { fingerprint: 'oak', isLost: () => context.isLost, close: () => machine.openAbacuses-- };
    },
  };
  machine.table = { ...machine.table, abacus: async () => ({ device }) };
  return machine;
}

const rounded = (figures) => Object.fromEntries(Object.entries(figures).map(([name, ms]) => [name, +ms.toFixed(6)]));

describe('a third device', () => {
  it('is timed, chosen, lost and replaced, and changes no bit of the result', async () => {
    const machine = withThirdDevice({ webgl: 2, abacus: 8 });
    const model = await machine.open();
    let whileChosen;
    async function between(steps) {
      await trialOver(model);
      if (steps !== 6) return;
      whileChosen = model.status();
      machine.hasAbacus = false;
      machine.lose('abacus');
    }
    const { backends, losses } = await train(model, { epochs: 2, between });

    const { choice, placement } = whileChosen;
    assert.deepEqual(rounded(choice.milliseconds), { wasm: BATCH, webgl: BATCH / 2, abacus: BATCH / 8 });
    assert.deepEqual([choice.basis, choice.reason], ['measured', 'Abacus was 4.0 times as fast as WebGL.']);
    assert.deepEqual(placement, { wasm: 0, webgl: 0, abacus: 1 });
    assert.deepEqual([backends, noticesOf(model)], [['wasm', 'abacus', 'wasm', 'webgl'], ['contextlost']]);
    assert.match(model.events.find(({ message }) => message).message, /The Abacus context was lost/);
    assert.match(model.status().choice.reason, /^WebGL was 2.0 times as fast as WebAssembly.* The abacus is gone.$/);
    assert.equal(machine.openAbacuses, 0);
    const expected = await undisturbed(async (other) => [
      (await train(other, { epochs: 2 })).losses,
      await stateOf(other),
    ]);
    assert.deepEqual([losses, await stateOf(model)], expected);
  });

  it('takes the work from another GPU only if it is clearly faster', async () => {
    const machine = withThirdDevice({ webgl: 4, abacus: 2 });
    const model = await machine.open();
    const chosenAt = async (speed) => {
      machine.cost.abacus = 1 / speed;
      return (await model.benchmark({ step: TRAINING })).backend;
    };
    assert.deepEqual([await chosenAt(2), await chosenAt(5.9), await chosenAt(6.1)], ['webgl', 'webgl', 'abacus']);
    model.close();
    assert.equal(machine.openAbacuses, 0);
  });

  it('leaves a workload that it fails at to the next fastest', async () => {
    const machine = withThirdDevice({ webgl: 2, abacus: 8 });
    const model = await machine.open();
    const where = async () => (await infer(model), await trialOver(model), model.status().backend);
    assert.deepEqual([await where(), await where()], ['wasm', 'abacus']);
    machine.beforeGpuCall = (_, backend) => {
      if (backend === 'abacus') throw new ConvletError('OUT_OF_MEMORY', 'Too few beads.');
    };
    assert.deepEqual([await where(), await where()], ['wasm', 'webgl']);
    assert.match(model.status().choice.reason, /Too few beads/);
  });

  it('is the choice only if it is the fastest of the three, by the margins', async () => {
    const chosen = [];
    for (const [webgl, abacus] of [
      [0.5, 0.05],
      [1.4, 1.3],
      [1.4, 1.6],
      [1.6, 0.05],
      [8, 9],
      [9, 8],
    ]) {
      const model = await withThirdDevice({ webgl, abacus }).open();
      chosen.push((await train(model, { between: () => trialOver(model) })).backends.at(-1));
    }
    assert.deepEqual(chosen, ['wasm', 'wasm', 'abacus', 'webgl', 'abacus', 'webgl']);
  });

  it('is found by a loop of inferences that awaits nothing else', async () => {
    const model = await withThirdDevice({ webgl: 2, abacus: 8 }).open();
    for (let count = 0; count < 50_000 && model.status().backend === 'wasm'; count++) await infer(model);
    assert.equal(model.status().backend, 'abacus');
  });

  it('is passed over for the next fastest if its results are wrong', async () => {
    const machine = withThirdDevice({ webgl: 2, abacus: 8 });
    machine.distortResults = (results, backend) => (backend === 'abacus' && results[0].data.reverse(), results);
    const model = await machine.open();
    const where = async () => (await infer(model), await trialOver(model), model.status().backend);
    assert.deepEqual([await where(), await where()], ['wasm', 'webgl']);
    assert.match(model.status().choice.reason, /^WebGL was 2.0 times as fast.* Abacus was turned down/);
  });

  it('can be named, and gets advice on its batch size', async () => {
    const model = await withThirdDevice({ webgl: 2, abacus: 0.5 }).open('abacus');
    assert.deepEqual((await train(model)).backends, ['abacus']);
    const { abacus } = await model.batchSizes({ step: TRAINING }, true);
    assert.deepEqual([abacus.batchSize, Math.round(abacus.imagesPerSecond)], [BATCH, 500]);
  });
});

it("only a device's own file, the table and the public types spell its name", () => {
  const sources = new URL('../../src/js/', import.meta.url);
  const files = readdirSync(sources, { recursive: true })
    .map((path) => path.replaceAll('\\', '/'))
    .filter((path) => path.endsWith('.ts') && !path.startsWith('types/'));
  const codeOf = (path) => readFileSync(new URL(path, sources), 'utf8').replace(/\/\*[^]*?\*\/|(^|\s)\/\/.*/g, '');
  for (const name of DEVICE_NAMES) {
    // As a string, a key or a property, but not as the end of a file's name or of a media type.
    const spelling = new RegExp(`'${name}'|(?<![./])\\b${name}:|\\.${name}\\b(?!')`);
    const found = files.filter((path) => spelling.test(codeOf(path)));
    assert.deepEqual(found.sort(), ['devices/table.ts', `devices/${name}.ts`].sort());
  }
});
