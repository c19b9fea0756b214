// Seeding, saving, loading and exact resumption.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { failure, load, sequential } from '../../support/disposal.js';
import { colouredNoise, part, stateful } from '../../support/models.js';
import { temporaryFolder } from '../../support/temporary-folder.js';

const data = colouredNoise(30);
const sample = part(data, 0, 1).inputs;
const augment = { shift: 0.2, flip: true, rotate: 10, scale: 0.1, brightness: 0.2 };
const tenSteps = { epochs: 2, batchSize: 6, augment };

test('one seed gives the same weights on one thread and on two', async () => {
  const input = [24, 24, 3];
  const layers = [
    { type: 'conv2d', filters: 32, kernelSize: 3 },
    { type: 'conv2d', filters: 32, kernelSize: 3 },
    ...stateful().layers,
  ];
  const runs = [];
  for (const threads of [1, 2, 2]) {
    const model = await sequential(stateful({ input, layers }), { threads });
    await model.fit(colouredNoise(30, { input }), { ...tenSteps, batchSize: 16 });
    assert.equal(model.threads, threads);
    runs.push(await model.getWeights());
  }
  assert.deepEqual(runs[1], runs[0]);
  assert.deepEqual(runs[2], runs[0]);
});

test('ten steps, a save, a new process and ten more are bit-equal to twenty', async () => {
  const folder = temporaryFolder();
  const path = join(folder, 'model.onnx');
  const start = {
    ...tenSteps,
    optimizer: { type: 'adam', learningRate: 0.01 },
    schedule: { type: 'oneCycle', epochs: 4 },
    loss: { type: 'crossEntropy', labelSmoothing: 0.1 },
  };
  const [half, whole] = await Promise.all([sequential(stateful()), sequential(stateful())]);
  await half.fit(data, start);
  await half.save({ path });
  await whole.fit(data, { ...start, epochs: 4 });

  const support = (name) => JSON.stringify(new URL(`../../support/${name}.js`, import.meta.url));
  const program = `import { importPackage } from ${support('package')}; import { colouredNoise } from ${support('models')};
    const model = await (await importPackage()).load(process.argv[1]);
    await model.fit(colouredNoise(30), ${JSON.stringify(tenSteps)});
    await model.save({ path: process.argv[1] });
    await model.dispose();`;
  await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program, path]);
  const resumed = await load(path);
  assert.deepEqual(resumed.trained, { epochs: 4, steps: 20 });
  assert.deepEqual(await resumed.getWeights(), await whole.getWeights());
  assert.deepEqual(await readdir(folder), ['model.onnx']);
});

test('labels, notes, the seed and frozen layers come back as they were', async () => {
  const labels = ['10', '2', 'zebra', '猫'];
  const layers = stateful().layers.with(-1, { type: 'dense', units: 4, name: '__proto__' });
  const model = await sequential(stateful({ labels, layers }));
  await model.setTrainable(false, ['conv2d_0']);
  const again = await load(await model.save({ metadata: { author: 'ü' } }));
  assert.deepEqual([again.labels, again.metadata, again.seed], [labels, { author: 'ü' }, 42]);
  assert.deepEqual(await again.summary(), await model.summary());
  assert.deepEqual(await again.classify(sample), await model.classify(sample));
});

test("load's seed counts only for a file that has none", async () => {
  const bytes = await (await sequential(stateful())).save();
  assert.equal((await load(bytes, { seed: 7 })).seed, 42);
  assert.equal((await load(bytes, { seed: 7, plain: true })).seed, 7);
});

test('without the training state the file is smaller, predicts the same, and starts counting anew', async () => {
  const model = await sequential(stateful());
  await model.fit(data, tenSteps);
  const [full, lean] = [await model.save(), await model.save({ trainingState: false })];
  const { trainableParameters } = await model.summary();
  assert.ok(full.length - lean.length > 2 * 4 * trainableParameters);
  const again = await load(lean);
  assert.deepEqual(again.trained, { epochs: 0, steps: 0 });
  assert.deepEqual(await again.classify(sample), await model.classify(sample));
});

test('an altered weight fails the checksum, and the error names the way to load it anyway', async () => {
  const model = await sequential(stateful({ labels: ['a', 'b', 'c'] }));
  await model.setWeights({ 'dense_6/bias': { data: Float32Array.of(1.5, 2.5, 3.5), shape: [3] } });
  const bytes = Buffer.from(await model.save());
  bytes.writeFloatLE(9, bytes.indexOf(Buffer.from(Float32Array.of(1.5, 2.5, 3.5).buffer)));
  await assert.rejects(load(bytes), failure('CHECKSUM_MISMATCH', /plain: true/));
  const plain = await load(bytes, { plain: true });
  assert.equal(plain.labels, null);
  assert.deepEqual([...(await plain.getWeights())['dense_6/bias'].data], [9, 2.5, 3.5]);
});

test('a saved model that is cut short anywhere is refused', async () => {
  const bytes = await (await sequential(stateful())).save();
  for (let length = 0; length < bytes.length; length++) {
    await assert.rejects(
      load(bytes.subarray(0, length)),
      { name: 'ConvletError' },
      `cut at ${length} of ${bytes.length}`,
    );
  }
});

test('a file of a newer format version says so', async () => {
  const bytes = Buffer.from(await (await sequential(stateful())).save());
  // The key, then the value's tag and length, then the version.
  bytes.write('3', bytes.indexOf('convlet.format') + 'convlet.format'.length + 2);
  await assert.rejects(load(bytes), failure('UNSUPPORTED', /format version 3.*Update Convlet/));
});

test('a failed write names the path, and loses nothing', async () => {
  const folder = temporaryFolder();
  const model = await sequential(stateful());
  await assert.rejects(model.save({ path: join(folder, 'missing', 'a.onnx') }), failure('IO_ERROR', /missing/));
  const bytes = await model.save({ path: join(folder, 'a.onnx') });
  assert.deepEqual(new Uint8Array(await readFile(join(folder, 'a.onnx'))), bytes);
});
