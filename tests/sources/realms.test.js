// Jest runs a test in a vm context, whose buffers are no instances of the outer classes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { idx, plain, range } from '../data/files.js';
import { importPackage } from '../support/package.js';

const { inspect, load } = await importPackage();
const { readData } = await importPackage('data');

const foreign = (bytes) => runInNewContext('Uint8Array.from(bytes)', { bytes });
const FORMS = [foreign, (bytes) => foreign(bytes).buffer];

test('a model is read from the bytes of another context', async () => {
  const file = readFileSync(new URL('../samples/model-v1.onnx', import.meta.url));
  for (const form of FORMS) {
    assert.deepEqual(await inspect(form(file)), await inspect(file));
    const [model, same] = [await load(form(file)), await load(file)];
    assert.deepEqual(await model.getWeights(), await same.getWeights());
    await Promise.all([model.dispose(), same.dispose()]);
  }
});

test('data is read from the bytes of another context', async () => {
  for (const form of FORMS) {
    const { bytes, targets } = plain(await readData([idx([2, 2, 2], range(8)), idx([2], [1, 0])].map(form)));
    assert.deepEqual({ bytes, targets }, { bytes: range(8), targets: [1, 0] });
  }
});
