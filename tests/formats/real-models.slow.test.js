// Published models give ONNX Runtime's outputs on wasm.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { measureModel } from './run-case.js';
import { REAL_MODELS, realModelCase } from './stored-cases.js';

const { load } = await importPackage();

for (const model of REAL_MODELS) {
  test(`${model.name} matches ONNX Runtime on wasm`, { skip: skipWithoutFixtures() }, async (t) => {
    const { errors } = await measureModel(load, { backend: 'wasm' }, realModelCase(model));
    t.diagnostic(`errors, as a share of the range: ${errors.map((error) => error.toExponential(1))}`);
    assert.ok(errors.length > 0 && errors.every((error) => error <= model.tolerance));
  });
}
