// TF.js models that were converted pass ONNX's checker, and give in ONNX Runtime what they give in TF.js or Keras.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ensurePython } from '../../tools/setup/python.js';
import { convletJson } from '../cli/convlet.js';
import { load } from '../support/disposal.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { assertLikeTfjs, assertSameOutputs, CASES } from './cases.js';
import { FOREMOST, photoInput, publishedPath } from './published.js';

const python = await ensurePython();
const script = fileURLToPath(new URL('run_with_onnxruntime.py', import.meta.url));
const folder = temporaryFolder();

/** Each job is `{ name, path, inputs, check(outputs) }`. */
async function checkInOnnxRuntime(t, jobs) {
  const plain = jobs.map(({ path, inputs }) => ({
    path,
    inputs: inputs.map(({ data, shape }) => ({ data: [...data], shape })),
  }));
  const results = JSON.parse(execFileSync(python, [script], { input: JSON.stringify(plain), maxBuffer: 2 ** 28 }));
  for (const [at, { name, check }] of jobs.entries()) {
    await t.test(name, () => {
      assert.equal(results[at].error, undefined);
      check(results[at].outputs);
    });
  }
}

test('small models, saved', async (t) => {
  const jobs = [];
  for (const [at, { name, files, inputs, outputs }] of CASES.entries()) {
    const path = join(folder, `${at}.onnx`);
    await (await load(files, { threads: 1 })).save({ path });
    jobs.push({ name, path, inputs, check: (actual) => assertSameOutputs(actual, outputs) });
  }
  await checkInOnnxRuntime(t, jobs);
});

test('published models, through convlet convert', { skip: skipWithoutFixtures() }, async (t) => {
  const jobs = [];
  for (const name of [...FOREMOST, 'handtrack']) {
    const { output: path } = await convletJson(folder, ['convert', publishedPath(name), join(folder, `${name}.onnx`)]);
    jobs.push({ name, path, inputs: [await photoInput(name)], check: (actual) => assertLikeTfjs(name, actual) });
  }
  await checkInOnnxRuntime(t, jobs);
});
