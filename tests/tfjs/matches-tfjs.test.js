// TF.js layers models give what TF.js gives, also after they have been saved as ONNX.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { fixturePath, skipWithoutFixtures } from '../support/fixtures.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { filesOf, recorded, tensorOf, upscalerFolder } from './models.js';

const { load } = await importPackage();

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

for (const [name, recording] of Object.entries(recorded.cases)) {
  test(name, async (t) => {
    const [input, output] = [recording.input, recording.output].map(tensorOf);
    const model = await open(t, filesOf(recording));
    await assertGives(model, input, output);
    await assertGives(await open(t, await model.save()), input, output);
  });
}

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
  await model.fit({ inputs, targets: tensorOf(recording.output) }, { epochs: 1, batchSize: 2, loss: 'mse' });
  const name = Object.keys(before).find((key) => key.endsWith('/movingMean'));
  assertClose(
    (await model.getWeights())[name].data,
    before[name].data.map((mean) => 0.75 * mean + 0.25 * 2),
    1e-6,
  );
});

for (const name of ['convolutions', 'shapes', 'merges', 'custom upscaler layers']) {
  test(`a step of training changes every weight of "${name}"`, async (t) => {
    const recording = recorded.cases[name];
    const model = await open(t, filesOf(recording), { seed: 1 });
    const [inputs, targets] = [recording.input, recording.output].map(tensorOf);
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
