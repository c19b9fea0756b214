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
