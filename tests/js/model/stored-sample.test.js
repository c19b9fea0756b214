// A file in each format version that was ever released must open whole. Never rewrite a sample; add one.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { load } from '../../support/disposal.js';
import { colouredNoise, part } from '../../support/models.js';
import { assertClose } from '../../support/numbers.js';

const sample = (name) => readFileSync(new URL(`../../samples/${name}`, import.meta.url));

test('a saved model of version 1 opens, predicts and trains on as it did', async () => {
  // The logits are ONNX Runtime's. The losses are those of the run that wrote the file, had it not been stopped.
  const { logits, nextLosses } = JSON.parse(sample('model-v1.json'));
  const model = await load(sample('model-v1.onnx'));
  assert.deepEqual([model.labels, model.seed, model.metadata], [['10', '2', '猫'], 42, { note: 'a sample' }]);
  assert.deepEqual(model.trained, { epochs: 2, steps: 10 });
  const data = colouredNoise(30);
  assertClose((await model.activations(part(data, 0, 1).inputs, ['dense_6'])).dense_6.data, logits, 1e-5);
  const { stepLosses } = await model.fit(data, { batchSize: 6, augment: { shift: 0.2, flip: true } });
  assertClose(stepLosses, nextLosses, 1e-5);
});

test('a saved model of version 2 opens, predicts, and ends its early stopping as it would have', async () => {
  // The values are ONNX Runtime's. The rest is from the run that wrote the file, had it not been stopped.
  const { values, nextLosses, bestValues } = JSON.parse(sample('model-v2.json'));
  const model = await load(sample('model-v2.onnx'));
  assert.deepEqual(
    [model.task, model.trained, model.metadata],
    ['values', { epochs: 2, steps: 8 }, { note: 'a sample' }],
  );
  const { inputs, targets } = colouredNoise(30);
  const first = part({ inputs, targets }, 0, 1).inputs;
  assertClose((await model.predict(first)).data, values, 1e-5);
  const options = { epochs: 7, batchSize: 6, validationSplit: 0.2, earlyStopping: { patience: 2, minDelta: 1e9 } };
  const { stepLosses } = await model.fit({ inputs, targets: targets.map((target) => 1000 + 500 * target) }, options);
  assertClose(stepLosses, nextLosses, 1e-5);
  assertClose((await model.predict(first)).data, bestValues, 1e-5);
});
