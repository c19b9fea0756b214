// What `quantize` writes passes ONNX's checker, and ONNX Runtime runs it on its own integer kernels.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ensurePython } from '../../tools/setup/python.js';
import { kept, load, sequential } from '../support/disposal.js';
import { colouredNoise, floats } from '../support/models.js';
import { assertClose } from '../support/numbers.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { noise, oldFile, trainedClassifier } from './models.js';

const python = await ensurePython();
const script = fileURLToPath(new URL('run_with_onnxruntime.py', import.meta.url));
const [path, inputPath] = ['model.onnx', 'input.json'].map((name) => join(temporaryFolder(), name));

/** Gives the operators that ONNX Runtime made of it. */
async function assertSameInOnnxRuntime(model, inputs) {
  const small = await kept(model.quantize({ inputs }, { maxError: Infinity }));
  await small.save({ path });
  writeFileSync(inputPath, JSON.stringify({ ...inputs, data: [...inputs.data] }));
  const { output, operators } = JSON.parse(execFileSync(python, [script, path, inputPath]));
  assertClose((await small.predict(inputs)).data, output, 0.005);
  return operators;
}

test('a layer list', async () => {
  const { data, shape } = colouredNoise(12).inputs;
  const inputs = floats(
    Array.from(data, (byte) => byte / 255),
    shape,
  );
  const operators = await assertSameInOnnxRuntime(await trainedClassifier(sequential), inputs);
  assert.deepEqual(
    operators.filter((name) => /Conv|Gemm|MatMul/.test(name)),
    ['QLinearConv', 'QLinearConv', 'QGemm', 'QGemm'],
  );
});

for (const opset of [9, 11]) {
  test(`a file of opset ${opset}`, async () =>
    void (await assertSameInOnnxRuntime(await load(oldFile(opset)), noise([8, 2, 6, 6]))));
}
