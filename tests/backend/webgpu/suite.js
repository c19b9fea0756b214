// What WebGPU must pass wherever it runs: the kernel sweeps, ONNX's tests, PyTorch's trajectories and published models.
//
// A software driver takes a quarter of an hour for all of it in all four settings. So each setting runs a share of the
// cases, unless CONVLET_WEBGPU_TESTS is `all`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { INTEGER_CHECKS } from '../../formats/integer-models.js';
import {
  conformanceCases,
  libraryCases,
  packCase,
  REAL_MODELS,
  realModelCase,
  runtimeCases,
  skipWithoutOnnxTests,
} from '../../formats/stored-cases.js';
import { skipWithoutFixtures } from '../../support/fixtures.js';
import { built, exported, exportedFile, smallExports } from '../../train/expectations.js';
import { scenarios } from '../../train/scenarios.js';
import { FILES } from '../../train/two-outputs/replay.js';
import { LOW_LIMITS } from './driver.js';
import { allCases } from './probe.js';

const runsAll = process.env.CONVLET_WEBGPU_TESTS === 'all';

const passesLowLimit = ({ inputs }) => inputs.some(({ length }) => length > LOW_LIMITS.maxStorageBufferBindingSize);

const readTwoOutputs = (name) => readFileSync(new URL(`../../train/two-outputs/${name}`, import.meta.url));

function trajectories() {
  const twoOutputs = JSON.parse(readTwoOutputs('pytorch.json'));
  return [
    ...Object.entries(scenarios).map(([name, scenario]) => [name, 'built', scenario, built[name]]),
    ...Object.entries(exported).map(([name, expected]) => [
      `branches, ${name}`,
      'imported',
      [...exportedFile],
      expected,
    ]),
    ...smallExports.map(({ name, file, expected }) => [`the export "${name}"`, 'exported', [...file], expected]),
    ...FILES.map((name) => [`two outputs, ${name}`, 'twoOutputs', [...readTwoOutputs(`${name}.onnx`)], twoOutputs]),
  ];
}

/**
 * `check(name, ...args)` calls one of checks.js. Unless all cases run, each of `every` takes one in that many, and
 * `models` names those that run.
 */
export function testWebgpu(check, { hasLowLimits, every, models }) {
  const share = (cases, stride) => cases.filter((_, index) => runsAll || index % stride === stride >> 1);

  it(`has ${hasLowLimits ? 'lowered' : 'its own'} limits`, async () => {
    const [probed, { bindingBytes, storageBuffers, workgroups }] = await check('limits');
    assert.equal(probed, bindingBytes);
    if (!hasLowLimits) return assert.ok(bindingBytes >= 2 ** 27 && workgroups >= 65535);
    assert.deepEqual([storageBuffers, bindingBytes, workgroups], Object.values(LOW_LIMITS));
  });

  describe('kernels match the reference, on poisoned buffers', () => {
    for (const { name } of share(allCases, every.kernel)) it(name, () => check('kernel', name));
  });

  // Which cases wasm may refuse or dispute is a matter for tests/formats/operators.test.js.
  async function assertDoesWhatWasmDoes(t, allOfSet) {
    const cases = share(allOfSet, every.operator);
    const failures = [];
    let passes = 0;
    for (const testCase of cases) {
      const verdict = await check('operator', packCase(testCase), 'webgpu');
      if (hasLowLimits && passesLowLimit(testCase)) assert.match(verdict, /^fell back/, testCase.name);
      else if (verdict === 'passed') passes++;
      else if (!/^(refused|wrong)/.test(verdict)) failures.push([testCase.name, verdict]);
      else if (!(await check('operator', packCase(testCase), 'wasm')).startsWith(verdict.split(':')[0])) {
        failures.push([testCase.name, verdict]);
      }
    }
    t.diagnostic(`${passes} of ${cases.length} pass, wholly on WebGPU`);
    assert.deepEqual(failures, []);
    assert.ok(passes > 0);
  }

  it("operators give ONNX Runtime's results", (t) => assertDoesWhatWasmDoes(t, [...runtimeCases(), ...libraryCases()]));
  it("ONNX's own tests pass if they do on wasm", { skip: skipWithoutOnnxTests() }, (t) =>
    assertDoesWhatWasmDoes(t, ['node', 'pytorch-converted', 'pytorch-operator'].flatMap(conformanceCases)),
  );
  for (const [name, [, expected]] of Object.entries(INTEGER_CHECKS)) {
    it(name, async () => assert.deepEqual(await check('integers', name), expected));
  }

  describe('training follows PyTorch', () => {
    for (const [name, kind, ...args] of share(trajectories(), every.trajectory)) {
      it(name, async () => {
        const placement = await check(kind, ...args);
        // That replay asserts its placement itself.
        if (kind !== 'twoOutputs') assert.equal(placement.webgpu, 1);
      });
    }
  });

  for (const model of REAL_MODELS.filter(({ name }) => runsAll || models.includes(name))) {
    it(`${model.name} matches ONNX Runtime`, { skip: skipWithoutFixtures() }, async (t) => {
      const { errors, placement } = await check('model', packCase(realModelCase(model)));
      t.diagnostic(`${placement.webgpu} on WebGPU; errors over the range: ${errors.map((e) => e.toExponential(1))}`);
      assert.ok(errors.length > 0 && errors.every((error) => error <= model.tolerance));
      // All other models have tensors beyond the lowered binding.
      if (hasLowLimits && model.name !== 'mnist_8') assert.ok(placement.wasm > 0 && placement.webgpu > 0);
      else assert.equal(placement.webgpu, 1);
    });
  }
}
