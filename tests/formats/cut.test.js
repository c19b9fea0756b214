// The part of an imported model that is kept under a new head.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { importPackage } from '../support/package.js';
import { declare, node, readModel, tensor, writeModel } from './onnx-file.js';

const { load } = await importPackage();

const file = writeModel({
  inputs: [declare('x', ['batch', 2])],
  initializers: [tensor('kept', [2, 2], [1, 2, 3, -4]), tensor('dropped', [2, 1], [1, 1])],
  nodes: [
    node('MatMul', ['x', 'kept'], ['/stem/raw']),
    node('Neg', ['x'], ['side']),
    node('Relu', ['/stem/raw'], ['/stem/features'], { name: 'rectifier' }),
    node('Add', ['/stem/features', 'side'], ['joined']),
    node('MatMul', ['joined', 'dropped'], ['y']),
  ],
  outputs: [declare('y', ['batch', 1])],
});
const model = await load(file, { backend: 'wasm' });
after(() => model.dispose());

const cutAt = (at) => model.withHead({ at, layers: [{ type: 'activation', activation: 'tanh' }] });

test('only the nodes and weights that lead to the tensor are kept', async (t) => {
  const part = await cutAt('/stem/features');
  t.after(() => part.dispose());
  const { operators, initializers, outputs } = readModel(await part.save());
  assert.deepEqual(operators.slice(0, 3), ['MatMul', 'Relu', 'Cast']);
  assert.deepEqual([initializers, outputs.length], [['kept'], 1]);
  const [{ data }] = Object.values(await part.run({ x: { data: Float32Array.of(0.25, 0.25), shape: [1, 2] } }));
  assert.ok(Math.abs(data[0] - Math.tanh(1)) < 1e-6 && data[1] === 0, String(data));
});

test('an unknown name is answered with the nearest one first', async () => {
  for (const at of ['features', '/stem/faetures']) {
    await assert.rejects(cutAt(at), { code: 'INVALID_OPTION', message: /nearest names are "\/stem\/features"/ });
  }
});
