// The built backbones' files pass ONNX's checker and run in ONNX Runtime, in float32 and in float16.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import sharp from 'sharp';
import { ensurePython } from '../../tools/setup/python.js';
import { skipWithoutBackbones } from '../support/backbones.js';
import { kept, load } from '../support/disposal.js';
import { assertClose } from '../support/numbers.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { cases, patterns, sampled } from './backbones.js';

const { loadBackbone } = await importPackage('tasks');
const python = await ensurePython();
const script = fileURLToPath(new URL('../js/model/predict_with_onnxruntime.py', import.meta.url));

for (const expected of cases.filter(({ shape }) => shape[0] === 2)) {
  const { name, size } = expected;
  test(name, { skip: skipWithoutBackbones() }, async () => {
    const folder = temporaryFolder();
    const images = patterns(2, size);
    const files = [0, 1].map((index) => join(folder, `${index}.png`));
    for (const [index, file] of files.entries()) {
      const raw = { height: size[0], width: size[1], channels: 3 };
      await sharp(images.data.subarray((index * images.data.length) / 2), { raw }).toFile(file);
    }
    const path = join(folder, 'model.onnx');
    const inOnnxRuntime = () =>
      JSON.parse(execFileSync(python, [script, path, ...files], { maxBuffer: 2 ** 24 })).flat(2);

    const model = await kept(loadBackbone(name, { size }));
    const full = await model.save({ path });
    assertClose(sampled({ data: inOnnxRuntime() }, expected), expected.values, 1e-4);

    const half = await model.save({ path, precision: 'float16' });
    assert.ok(half.length < 0.54 * full.length, `${half.length} of ${full.length} bytes`);
    const data = inOnnxRuntime();
    assertClose(sampled({ data }, expected), expected.values, 2e-2);
    assertClose((await (await load(half)).predict(images)).data, data, 1e-4);
  });
}
