// The ONNX operators on wasm, and that the engine and the docs have the same ones.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LIBRARY_NAMES } from '../../build/js/engine/library-names.js';
import { OPERATORS } from '../../build/js/operators/table.js';
import { importPackage } from '../support/package.js';
import { keepEngine } from './keep-engine.js';
import { testOperators } from './operator-suite.js';
import { judgeCase, savedAgain } from './run-case.js';
import { documentedOperators, libraryCases } from './stored-cases.js';

const { capabilities, inspect, load } = await importPackage();
await keepEngine(load);

testOperators('wasm', (testCase) => judgeCase(load, { backend: 'wasm' }, testCase));

test('rare operators and subgraphs are supported to inspect, and stay what they are in a saved file', async () => {
  for (const testCase of libraryCases()) {
    const saved = await savedAgain(load, testCase.model);
    const [before, after] = [await inspect(testCase.model), await inspect(saved)];
    assert.deepEqual(before.unsupported, [], testCase.name);
    assert.deepEqual(after.operators, before.operators, testCase.name);
    assert.equal(await judgeCase(load, { backend: 'wasm' }, { ...testCase, model: saved }), 'passed', testCase.name);
  }
});

test('the docs list exactly the operators that have a row in the engine or in the library', async () => {
  const { engine, library } = documentedOperators();
  assert.deepEqual(Object.keys(OPERATORS).sort(), LIBRARY_NAMES.toSorted());
  assert.deepEqual(library.toSorted(), LIBRARY_NAMES.toSorted());
  assert.deepEqual([...engine, ...library].sort(), (await capabilities()).wasm.operators);
});
