// A TFLite file that is saved as ONNX passes ONNX's checker, and gives LiteRT's results in ONNX Runtime.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ensurePython } from '../../tools/setup/python.js';
import { folderOf } from '../data/files.js';
import { keepEngine } from '../formats/keep-engine.js';
import { skipWithoutFixtures } from '../support/fixtures.js';
import { importPackage } from '../support/package.js';
import { OPERATOR_CASES, PUBLISHED_CASES } from './cases.js';

const [python, { load }] = [await ensurePython(), await importPackage()];
const script = fileURLToPath(new URL('run_with_onnxruntime.py', import.meta.url));
await keepEngine(load);

async function checkConverted(context, cases) {
  const [folder, requests] = [folderOf(), []];
  for (const [index, { request }] of cases.entries()) {
    const { file, ...rest } = typeof request === 'function' ? await request() : request;
    const path = join(folder, `${index}.onnx`);
    const model = await load(Buffer.from(file, 'base64'), { backend: 'wasm' });
    await model.save({ path });
    await model.dispose();
    requests.push({ path, ...rest });
  }
  const results = JSON.parse(execFileSync(python, [script], { input: JSON.stringify(requests), maxBuffer: 2 ** 26 }));
  for (const [index, { name, check }] of cases.entries()) {
    await context.test(name, (t) => {
      assert.ifError(results[index].error);
      const error = check(results[index].outputs);
      if (error) t.diagnostic(error);
    });
  }
}

test('small files', (t) => checkConverted(t, OPERATOR_CASES));

test('published files', { skip: skipWithoutFixtures() }, (t) => checkConverted(t, PUBLISHED_CASES));
