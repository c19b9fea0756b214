// Calls at awkward moments each have a defined outcome.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { failure, sequential } from '../../support/disposal.js';
import { colouredNoise, part, stateful } from '../../support/models.js';
import { distDir } from '../../support/package.js';

const data = colouredNoise(30);
const sample = part(data, 0, 1).inputs;
const options = { epochs: 3, batchSize: 4 };
const undisturbed = (await (await sequential(stateful())).fit(data, options)).stepLosses;

// Its one epoch takes many turns, so that calls and reports come in the middle.
const long = colouredNoise(9000);
const stepByStep = { batchSize: 1 };
const longUndisturbed = (await (await sequential(stateful())).fit(long, stepByStep)).stepLosses;

test('after dispose every call is refused, and dispose may be repeated', async () => {
  const model = await sequential(stateful());
  const earlier = model.classify(sample);
  await model.dispose();
  assert.equal((await earlier).length, 3);
  const calls = {
    activations: [sample],
    classify: [sample],
    evaluate: [data],
    fit: [data],
    run: [{ input: { data: Float32Array.from(sample.data), shape: sample.shape } }],
    setBackend: ['wasm'],
    setMemoryLimits: [{}],
    setPolicy: ['lowPower'],
    setTrainable: [false],
    setWeights: [{}],
    withHead: [{ at: 'flatten_4', layers: [{ type: 'dense', units: 2 }] }],
  };
  const members = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(model)));
  const methods = members.filter(([name, { value }]) => value && !['constructor', 'dispose'].includes(name));
  assert.ok(methods.length > Object.keys(calls).length);
  for (const [name] of methods) {
    await assert.rejects(model[name](...(calls[name] ?? [])), failure('DISPOSED', /disposed/), name);
  }
  await model.dispose();
});

test('a second fit, new weights or freezing during a fit are refused, and the first goes on', async () => {
  const model = await sequential(stateful());
  const first = model.fit(data, options);
  await assert.rejects(model.fit(data), failure('BUSY', /fit cannot run while/));
  await assert.rejects(model.setWeights({}), failure('BUSY', /setWeights/));
  await assert.rejects(model.setTrainable(false), failure('BUSY', /setTrainable/));
  assert.deepEqual((await first).stepLosses, undisturbed);
});

test('predicting and saving during a fit see its present weights, and do not disturb it', async () => {
  const model = await sequential(stateful());
  const seen = [];
  async function onProgress({ result }) {
    if (result)
      seen.push((await Promise.all([model.classify(sample), model.evaluate(data), model.save()]))[0][0].probability);
  }
  assert.deepEqual((await model.fit(data, { ...options, onProgress })).stepLosses, undisturbed);
  assert.equal(new Set(seen).size, 3);
  assert.ok(Math.abs(seen[2] - (await model.classify(sample))[0].probability) < 1e-5);
});

test('run in the middle of an epoch sees the weights change, and does not disturb the fit', async () => {
  const model = await sequential(stateful());
  const input = { data: Float32Array.from(sample.data), shape: sample.shape };
  const fitting = model.fit(long, stepByStep);
  const scores = new Set();
  while (scores.size < 3 && model.trained.steps < 9000) scores.add((await model.run({ input })).output.data[0]);
  assert.deepEqual([scores.size, model.trained.epochs], [3, 0]);
  assert.deepEqual((await fitting).stepLosses, longUndisturbed);
});

test('a callback that throws in the middle of an epoch ends the fit, and the next one finishes that epoch', async () => {
  const model = await sequential(stateful());
  const thrown = new Error('mine');
  const onProgress = () => {
    throw thrown;
  };
  const rejection = assert.rejects(model.fit(long, { ...stepByStep, onProgress }), (error) => error === thrown);
  // Any call ends the turn under way, which brings the first report forward.
  while (model.trained.steps === 0) await model.memory();
  await rejection;
  const { epochs, steps } = model.trained;
  assert.equal(epochs, 0);
  assert.deepEqual((await model.fit(long, stepByStep)).stepLosses, longUndisturbed.slice(steps));
});

test('dispose during a fit ends it with an error', async () => {
  const model = await sequential(stateful());
  await assert.rejects(
    model.fit(data, { epochs: 1e6, onProgress: () => void model.dispose() }),
    failure('DISPOSED', /disposed/),
  );
});

test("a callback that rejects at an epoch's end ends the fit with its error", async () => {
  const model = await sequential(stateful());
  const thrown = new Error('mine');
  await assert.rejects(
    model.fit(data, { ...options, onProgress: ({ result }) => result && Promise.reject(thrown) }),
    (error) => error === thrown,
  );
  assert.deepEqual((await model.fit(data, { ...options, epochs: 2 })).stepLosses, undisturbed.slice(8));
});

test('twenty models train at once, each as it would alone', async () => {
  const models = await Promise.all(Array.from({ length: 20 }, () => sequential(stateful())));
  for (const { stepLosses } of await Promise.all(models.map((model) => model.fit(data, options))))
    assert.deepEqual(stepLosses, undisturbed);
});

test('thousands of errors from the engine do not wear it out', async () => {
  await sequential(stateful());
  const description = { input: [4], layers: [{ type: 'maxPool2d' }] };
  for (let i = 0; i < 6000; i++) await assert.rejects(sequential(description), { code: 'SHAPE_MISMATCH' });
  assert.deepEqual((await (await sequential(stateful())).fit(data, options)).stepLosses, undisturbed);
});

test('a program that is done exits by itself, even without dispose', async () => {
  const program = `const { sequential } = await import(${JSON.stringify(pathToFileURL(join(distDir, 'index.js')))});
    const model = await sequential({ input: [1], layers: [{ type: 'dense', units: 2 }] }, { threads: 2 });
    await model.fit({ inputs: { data: new Float32Array(2), shape: [2, 1] }, targets: [0, 1] });
    console.log(model.threads);`;
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], {
    timeout: 120_000,
  });
  assert.deepEqual([stdout, stderr], ['2\n', '']);
});
