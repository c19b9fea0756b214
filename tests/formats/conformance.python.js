// ONNX's newest node tests on wasm, and saved files with rare operators in ONNX Runtime.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { ensurePython } from '../../tools/setup/python.js';
import { importPackage } from '../support/package.js';
import { isExpanded, nodeTests, PAGE, runNodeTests, withResults, withVerdict } from './conformance.js';
import { keepEngine } from './keep-engine.js';
import { readModel } from './onnx-file.js';
import { withRuntimeOutputs } from './onnxruntime.js';
import { judgeCase, savedAgain } from './run-case.js';
import { documentedOperators, libraryCases, runtimeCases } from './stored-cases.js';

const python = await ensurePython();
const { load } = await importPackage();
await keepEngine(load);
const { version, cases } = nodeTests(python);
const results = await runNodeTests(load, cases);

const names = (list) => list.map(({ name }) => name);

test('at least 90% of the node tests pass, and none ends in another error than a refusal that names its operator', () => {
  const plain = results.filter((result) => !isExpanded(result));
  assert.ok(plain.length >= 963);
  assert.ok(withVerdict(plain, 'passed').length >= 0.9 * plain.length);
  assert.deepEqual(
    withVerdict(results, 'failed').map(({ name, verdict }) => `${name} ${verdict}`),
    [],
  );
  assert.deepEqual(names(withVerdict(results, 'refused').filter(({ operator }) => !operator)), []);
});

test('a result differs from what a node test expects only where ONNX Runtime gives that same result', async () => {
  for (const testCase of withRuntimeOutputs(python, withVerdict(results, 'wrong'))) {
    assert.equal(await judgeCase(load, { backend: 'wasm' }, testCase), 'passed', testCase.name);
  }
});

test('docs/operators.md has the results of this run; `node tools/operator-page.js` writes them', () => {
  const page = readFileSync(PAGE, 'utf8');
  assert.match(page, /\| Of an operator \| \d+/);
  assert.equal(page, withResults(page, version, results));
});

test("every operator of ONNX's own domain has a case that passes", () => {
  const passing = [...withVerdict(results, 'passed'), ...runtimeCases(), ...libraryCases()];
  const tested = new Set(passing.flatMap(({ model }) => readModel(model).operators));
  const listed = Object.values(documentedOperators()).flat();
  assert.deepEqual(
    listed.filter((name) => !name.includes('.') && !tested.has(name)),
    [],
  );
});

test("saved files with rare operators and subgraphs pass ONNX's checker, and give the same in ONNX Runtime", async () => {
  const saved = [];
  for (const testCase of libraryCases()) {
    const checks = !testCase.name.startsWith('SimplifiedLayerNormalization');
    saved.push({ ...testCase, model: await savedAgain(load, testCase.model), checks });
  }
  for (const testCase of withRuntimeOutputs(python, saved)) {
    assert.equal(await judgeCase(load, { backend: 'wasm' }, testCase), 'passed', testCase.name);
  }
});
