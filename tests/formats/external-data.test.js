// ONNX weights in files beside the model are found, and no path leads out of the model's folder.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startServer } from '../../tools/server/static-server.js';
import { importPackage } from '../support/package.js';
import { temporaryFolder } from '../support/temporary-folder.js';
import { declare, externalTensor, node, writeModel } from './onnx-file.js';

const { load } = await importPackage();
const WASM = { backend: 'wasm' };

const root = temporaryFolder();
const folder = join(root, 'model');
mkdirSync(join(folder, 'parts'), { recursive: true });
for (const path of [join(root, 'outside.bin'), join(folder, 'parts/the weights.bin')]) {
  writeFileSync(path, Float32Array.of(9, 2, 3, 10, 20));
}

function modelWith(location, offset = 12) {
  return writeModel({
    inputs: [declare('x', [2])],
    initializers: [externalTensor('scale', location, 4), externalTensor('shift', location, offset)],
    nodes: [node('Mul', ['x', 'scale'], ['scaled']), node('Add', ['scaled', 'shift'], ['y'])],
    outputs: [declare('y', [2])],
  });
}

function stored(location, offset) {
  const path = join(folder, 'model.onnx');
  writeFileSync(path, modelWith(location, offset));
  return path;
}

async function assertComputes(source) {
  const model = await load(source, WASM);
  try {
    const { y } = await model.run({ x: { data: Float32Array.of(1, 2), shape: [2] } });
    assert.deepEqual([...y.data], [12, 26]);
    return await model.save();
  } finally {
    await model.dispose();
  }
}

test('weights are read from a file beside the model, and saved inside it', async () => {
  await assertComputes(await assertComputes(stored('parts/the weights.bin')));
});

test("weights are fetched from beside the model's URL", async () => {
  stored('parts/the weights.bin');
  const server = await startServer({ mounts: { '/model/': folder } });
  await assertComputes(`${server.origin}/model/model.onnx`).finally(() => server.close());
});

test("a path that could leave the model's folder is refused", async () => {
  const locations = [
    '../outside.bin',
    'parts/../../outside.bin',
    join(root, 'outside.bin'),
    '..\\outside.bin',
    '%2e%2e/outside.bin',
    `file://${root}/outside.bin`,
    '.\t./outside.bin',
    '',
  ];
  for (const location of locations) {
    await assert.rejects(
      load(stored(location), WASM),
      { code: 'INVALID_MODEL', message: /inside the model's folder/ },
      location,
    );
  }
});

test('a file that is too short, missing or out of reach is named', async () => {
  for (const offset of [16, 2n ** 32n, 2n ** 64n - 4n]) {
    await assert.rejects(load(stored('parts/the weights.bin', offset), WASM), {
      code: 'INVALID_MODEL',
      message: /the weights\.bin" is truncated/,
    });
  }
  await assert.rejects(load(stored('absent.bin'), WASM), { code: 'IO_ERROR', message: /absent\.bin/ });
  await assert.rejects(load(modelWith('weights.bin'), WASM), { name: 'ConvletError', message: /weights\.bin/ });
});
