// Quantised operators give ONNX Runtime's results on wasm and on WebGPU, and quantised graphs behave as models.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, kept, load as loadKept } from '../support/disposal.js';
import { importPackage } from '../support/package.js';
import { skipWithoutWebgpu } from '../support/webgpu.js';
import { keepEngine } from './keep-engine.js';
import { declare, node, tensor, writeModel } from './onnx-file.js';
import { gpuCases, packedCases } from './quantized-files.js';
import { judgeCase, unpackCase } from './run-case.js';

const { load } = await importPackage();
await keepEngine(load);
const [UINT8, INT8] = [2, 3];

async function failuresOf(open, backend) {
  const failures = [];
  for (const { name, ...packed } of backend === 'wasm' ? packedCases : gpuCases) {
    const verdict = await judgeCase(open, { backend }, unpackCase(packed));
    if (verdict !== 'passed') failures.push(`${name}: ${verdict}`);
  }
  return failures;
}

test("quantised operators give ONNX Runtime's results on wasm", async () => {
  assert.ok(packedCases.length > 50);
  assert.deepEqual(await failuresOf(load, 'wasm'), []);
});

test('they give the same after save and load', async () => {
  async function reload(file, options) {
    const model = await load(file, options);
    return load(await model.save().finally(() => model.dispose()), options);
  }
  assert.deepEqual(await failuresOf(reload, 'wasm'), []);
});

test('they give the same on WebGPU, which leaves nothing to wasm', { skip: skipWithoutWebgpu() }, async () => {
  await kept(load(unpackCase(packedCases[0]).model, { backend: 'webgpu' }));
  assert.deepEqual(await failuresOf(load, 'webgpu'), []);
});

test('nothing that comes before a rounding is a weight, and no scale is', async () => {
  for (const packed of packedCases.filter(({ name }) => /^A network|^MatMulNBits,/.test(name))) {
    const weights = Object.keys(await (await loadKept(unpackCase(packed).model)).getWeights());
    // The last bias of a dynamically quantised network follows all roundings.
    assert.ok(weights.length <= Number(packed.name.endsWith('dynamic')), `${packed.name}: ${weights}`);
  }
});

const closingIn = (nodes, type) =>
  writeModel({
    nodes: [node('Softmax', ['x'], ['p']), node('QuantizeLinear', ['p', 'scale', 'zero'], ['q']), ...nodes],
    initializers: [tensor('scale', [], [1 / 256]), tensor('zero', [], [-128], INT8)],
    inputs: [declare('x', [1, 3])],
    outputs: [declare('y', [1, 3], type)],
  });

test('classify looks through the rounding after a softmax, and applies no second one', async () => {
  const logits = { data: Float32Array.of(0, Math.log(7), Math.log(2)), shape: [1, 3] };
  const endings = [
    closingIn([node('Identity', ['q'], ['y'])], INT8),
    closingIn([node('DequantizeLinear', ['q', 'scale', 'zero'], ['y'])]),
  ];
  for (const file of endings) {
    const ranking = await (await loadKept(file)).classify(logits);
    assert.deepEqual(
      ranking.map(({ probability }) => probability.toFixed(3)),
      ['0.700', '0.200', '0.100'],
    );
  }
});

test('scales that do not fit their axis, and zero points of another type, are refused by node', async () => {
  const run = async (scales, zero) => {
    const file = writeModel({
      nodes: [node('DequantizeLinear', ['x', 'scale', 'zero'], ['y'], { name: 'odd' })],
      initializers: [tensor('scale', [scales.length], scales), tensor('zero', [], [0], zero)],
      inputs: [declare('x', [1, 3], UINT8)],
      outputs: [declare('y', [1, 3])],
    });
    return (await loadKept(file)).run({ x: { data: Uint8Array.of(1, 2, 3), shape: [1, 3] } });
  };
  await assert.rejects(run([1, 2], UINT8), failure('SHAPE_MISMATCH', /"odd".*\[2\] does not fit axis 1/));
  await assert.rejects(run([1], INT8), failure('INVALID_MODEL', /"odd".*integers of one type/));
});
