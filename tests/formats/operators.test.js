// The ONNX operators on wasm, and that the engine, the docs and the test cases all have the same ones.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { importPackage } from '../support/package.js';
import { keepEngine } from './keep-engine.js';
import { readModel } from './onnx-file.js';
import { testOperators } from './operator-suite.js';
import { judgeCase } from './run-case.js';
import { conformanceCases, documentedOperators, runtimeCases, skipWithoutOnnxTests } from './stored-cases.js';

const { load } = await importPackage();
await keepEngine(load);

testOperators('wasm', (testCase) => judgeCase(load, { backend: 'wasm' }, testCase));

test('the docs list exactly the operators that have a row in the engine', () => {
  const folder = new URL('../../src/formats/onnx/operators/', import.meta.url);
  const tables = readdirSync(folder).map(
    (file) => readFileSync(new URL(file, folder), 'utf8').split(/k\w+Operators =/)[1] ?? '',
  );
  assert.deepEqual(
    documentedOperators().sort(),
    tables
      .join()
      .match(/(?<=[{(]")[A-Z]\w+(?=")/g)
      .sort(),
  );
});

test('every operator has a test case', { skip: skipWithoutOnnxTests() }, () => {
  const tested = new Set(
    [...runtimeCases(), ...conformanceCases('node')].flatMap(({ model }) => readModel(model).operators),
  );
  assert.deepEqual(
    documentedOperators().filter((name) => !tested.has(name)),
    [],
  );
});
