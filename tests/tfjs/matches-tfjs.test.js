// TF.js models give what TF.js or Keras gives, also after they have been saved as ONNX.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { folderOf } from '../data/files.js';
import { keepEngine } from '../formats/keep-engine.js';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { assertLikeTfjs, assertSameOutputs, CASES, runInOrder } from './cases.js';
import { filesOf, recorded, tensorOf, upscalerFolder } from './models.js';
import { photoInput, PUBLISHED, publishedPath } from './published.js';

const { load } = await importPackage();
await keepEngine(load);

async function open(t, source, options) {
  const model = await load(source, { threads: 1, ...options });
  t.after(() => model.dispose());
  return model;
}

async function assertGives(model, input, expected) {
  const { output } = await model.run({ input });
  assert.deepEqual(output.shape, expected.shape);
  assertClose(output.data, expected.data, 1e-5);
}

for (const { name, files, inputs, outputs } of CASES) {
  test(name, async (t) => {
    const model = await open(t, files);
    assertSameOutputs(await runInOrder(model, inputs), outputs);
    assertSameOutputs(await runInOrder(await open(t, await model.save()), inputs), outputs);
    for (const [at, { shape }] of model.outputs.entries()) {
      assert.deepEqual(
        shape.map((size, axis) => size ?? outputs[at].shape[axis]),
        outputs[at].shape,
      );
    }
  });
}

for (const name of Object.keys(PUBLISHED)) {
  test(`the published ${name}`, { skip: skipWithoutFixtures() }, async (t) => {
    const outputs = await runInOrder(await open(t, publishedPath(name)), [await photoInput(name)]);
    t.diagnostic(`error, as a share of the norm: ${assertLikeTfjs(name, outputs).toExponential(1)}`);
  });
}

test("the converter's output for Keras 3 gives Keras's values", { skip: skipWithoutFixtures() }, async (t) => {
  // Its values depend on Keras's back end, which a .keras file does not name.
  const ambiguous = fixturePath('small/keras3/deconv-keras');
  await assert.rejects(open(t, ambiguous), { code: 'UNSUPPORTED', message: /add "backend"/ });
  const files = Object.fromEntries(readdirSync(ambiguous).map((name) => [name, readFileSync(join(ambiguous, name))]));
  const settled = folderOf({
    ...files,
    'model.json': String(files['model.json']).replace('"keras_version"', '"backend": "torch", $&'),
  });

  const all = readdirSync(fixturePath('small/keras3')).map((name) => fixturePath('small/keras3', name));
  for (const folder of all.with(all.indexOf(ambiguous), settled)) {
    const { x, y } = JSON.parse(readFileSync(join(folder, 'io.json'), 'utf8'));
    const input = { data: Float32Array.from(x), shape: [x.length / (8 * 8 * 3), 8, 8, 3] };
    const { output } = await (await open(t, folder)).run({ input });
    assertClose(output.data, y, 1e-5, folder);
  }
});

test('the npm upscaler, at a size of its own', async (t) => {
  const model = await open(t, upscalerFolder(2));
  assert.deepEqual(model.inputs[0].shape, [null, null, null, 3]);
  await assertGives(model, tensorOf(recorded.upscaler.input), tensorOf(recorded.upscaler.output));
});

test("training moves statistics by Keras's momentum, and adds no weight that a layer lacked", async (t) => {
  const recording = recorded.cases.normalisation;
  const model = await open(t, filesOf(recording));
  const before = await model.getWeights();
  const count = (role) => Object.keys(before).filter((name) => name.endsWith(role)).length;
  assert.deepEqual([count('/gamma'), count('/beta'), count('/movingMean')], [3, 4, 4]);

  // The first batch norm sees 6 * 0.5 - 1 = 2 everywhere, and has a momentum of 0.75.
  const inputs = { data: new Float32Array(120).fill(6), shape: [2, 4, 3, 5] };
  await model.fit({ inputs, targets: tensorOf(recording.outputs[0]) }, { epochs: 1, batchSize: 2, loss: 'mse' });
  const name = Object.keys(before).find((key) => key.endsWith('/movingMean'));
  assertClose(
    (await model.getWeights())[name].data,
    before[name].data.map((mean) => 0.75 * mean + 0.25 * 2),
    1e-6,
  );
});

for (const name of ['convolutions', 'shapes', 'merges', 'custom upscaler layers', 'channels first', 'one axis']) {
  test(`a step of training changes every weight of "${name}"`, async (t) => {
    const recording = recorded.cases[name];
    const model = await open(t, filesOf(recording), { seed: 1 });
    const [inputs, targets] = [recording.inputs[0], recording.outputs[0]].map(tensorOf);
    const before = await model.getWeights();
    await model.fit(
      { inputs, targets: { ...targets, data: targets.data.map((value) => value + 0.5) } },
      { epochs: 1, loss: 'mse' },
    );
    for (const [key, { data }] of Object.entries(await model.getWeights()))
      assert.notDeepEqual(data, before[key].data, key);
  });
}

test('a Keras 2.1 model in the old form reads digits', { skip: skipWithoutFixtures() }, async (t) => {
  const labels = [...'0123456789'];
  const model = await open(t, fixturePath('models/tfjs_mnist_cnn'), { preprocessing: { scale: 1 / 255 }, labels });
  const digits = gunzipSync(readFileSync(fixturePath('data/mnist/t10k-images-idx3-ubyte.gz'))).subarray(16);
  // The tensor's raw data end the file.
  const expected = readFileSync(fixturePath('models/tfjs_mnist_cnn/test_data_set_0/output_0.pb')).subarray(-400);
  const input = { data: Float32Array.from(digits.subarray(0, 7840), (byte) => byte / 255), shape: [10, 28, 28, 1] };
  await assertGives(model, input, { data: new Float32Array(new Uint8Array(expected).buffer), shape: [10, 10] });
  assert.equal((await model.classify({ data: digits.subarray(0, 784), shape: [28, 28, 1] }))[0].label, '7');
});
