// TFLite files give LiteRT's results on WebGPU.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { keepEngine } from '../formats/keep-engine.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { skipWithoutWebgpu } from '../support/webgpu.js';
import { forGpus, OPERATOR_CASES, PUBLISHED_CASES } from './cases.js';
import { runCase } from './run-case.js';

const { load } = await importPackage();
const OPTIONS = { backend: 'webgpu', threads: 1 };
const skip = skipWithoutWebgpu();
before(() => keepEngine(load));

for (const { name, request, check } of forGpus(OPERATOR_CASES)) {
  test(name, { skip }, async () => check((await runCase(load, OPTIONS, request)).outputs));
}

for (const { name, request, check } of forGpus(PUBLISHED_CASES)) {
  test(name, { skip: skip || skipWithoutFixtures() }, async (t) => {
    const { outputs, placement } = await runCase(load, OPTIONS, await request());
    t.diagnostic(check(outputs));
    assert.ok(placement.webgpu >= 0.99, `only ${placement.webgpu} of the FLOPs ran on WebGPU`);
  });
}
