// A task reads a model's output as what it stands for.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importPackage } from '../support/package.js';
import { constantOutputs } from './exports.js';
import { paint, pixelAt } from './synthetic.js';

const { sequential } = await importPackage();
const { loadBackgroundRemover, loadClassifier, loadUpscaler } = await importPackage('tasks');
const image = paint(8, 8, () => [9, 9, 9, 255]);

async function runOnce(load, file, options) {
  const task = await load(file, { threads: 1, ...options });
  return task.run(image).finally(() => task.dispose());
}

async function probabilitiesOf(values, task) {
  const file = constantOutputs(8, [{ shape: [1, values.length], values }]);
  const ranking = await runOnce(loadClassifier, file, { preprocessing: { scale: 1 }, ...(task && { task }) });
  return ranking.map(({ probability }) => probability.toFixed(3));
}

test('logits are of one class or of tags, and probabilities are kept', async () => {
  const logits = [Math.log(3), 0, Math.log(4)];
  assert.deepEqual(await probabilitiesOf(logits), ['0.500', '0.375', '0.125']);
  assert.deepEqual(await probabilitiesOf(logits, 'tags'), ['0.800', '0.750', '0.500']);
  assert.deepEqual(await probabilitiesOf([0.1, 0.9, 0]), ['0.900', '0.100', '0.000']);
});

/** The file of a model whose every output is `value`, after it has seen `targets` once. */
async function trainedFile(layers, value, targets, loss) {
  const description = { input: [8, 8, 3], layers: [...layers, { type: 'rescaling', scale: 0, offset: value }] };
  const model = await sequential({ ...description, preprocessing: 'signed' }, { backend: 'wasm', threads: 1 });
  const inputs = { data: new Uint8Array(2 * 8 * 8 * 3).fill(200), shape: [2, 8, 8, 3] };
  await model.fit({ inputs, targets }, { epochs: 1, loss });
  return model.save().finally(() => model.dispose());
}

test('a regression is no classifier', async () => {
  const targets = { data: Float32Array.of(40, 2, 41, 3), shape: [2, 2] };
  const file = await trainedFile([{ type: 'flatten' }, { type: 'dense', units: 2 }], 42, targets, 'mse');
  await assert.rejects(runOnce(loadClassifier, file), { code: 'UNSUPPORTED', message: /values/ });
});

test('a model that learnt from pictures gives their scale back', async () => {
  const file = (channels, value, loss) => {
    const data = new Uint8Array(2 * 8 * 8 * channels).map((_, at) => (at % 2) * 255);
    const layers = [{ type: 'conv2d', filters: channels, kernelSize: 1 }];
    return trainedFile(layers, value, { data, shape: [2, 8, 8, channels] }, loss);
  };
  // From -1 to 1, 0.5 is three quarters of the way; so is the sigmoid of log 3.
  for (const [value, loss] of [
    [0.5, 'mse'],
    [Math.log(3), 'binaryCrossEntropy'],
  ]) {
    assert.deepEqual(pixelAt(await runOnce(loadBackgroundRemover, await file(1, value, loss)), 0, 0), [9, 9, 9, 191]);
    assert.deepEqual(pixelAt(await runOnce(loadUpscaler, await file(3, value, loss)), 0, 0), [191, 191, 191, 255]);
  }
});
