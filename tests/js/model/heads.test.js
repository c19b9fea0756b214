// A head on several tensors, at a size of its own, and the layers that such heads need.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, kept, load, sequential } from '../../support/disposal.js';
import { assertClose } from '../../support/numbers.js';

const ramp = (side) => ({
  data: Float32Array.from({ length: side * side }, (_, at) => at / 64),
  shape: [1, side, side, 1],
});
const backbone = await sequential({
  input: [8, 8, 1],
  layers: [
    { type: 'maxPool2d', name: 'half' },
    { type: 'averagePool2d', name: 'quarter' },
    { type: 'flatten' },
    { type: 'dense', units: 2 },
  ],
});
const at = { fine: 'half', coarse: 'quarter' };

test('a head reads several tensors, at the size that it is given', async () => {
  const layers = [
    { type: 'upSampling2d', inputs: ['coarse'], name: 'enlarged' },
    { type: 'subtract', inputs: ['fine', 'enlarged'] },
  ];
  const model = await load(await (await kept(backbone.withHead({ at, layers, size: [4, 4] }))).save());
  assert.deepEqual(model.inputs[0].shape, [null, 4, 4, 1]);
  // The maxima of the ramp's quarters are 5, 7, 13 and 15, and their mean is 10.
  const { output } = await model.run({ input: ramp(4) });
  assertClose(
    output.data,
    [-5, -3, 3, 5].map((value) => value / 64),
    1e-6,
  );
});

test('it must say which tensor its first layer reads, and read them all', async () => {
  const refused = (layer, message) =>
    assert.rejects(backbone.withHead({ at, layers: [layer] }), failure('INVALID_OPTION', message));
  await refused({ type: 'flatten' }, /inputs must be given/);
  await refused({ type: 'flatten', inputs: ['fine'] }, /"coarse": no later layer reads it/);
});

test('resizing gives exactly its size, and samples a ramp at the centres of its pixels', async () => {
  for (const [from, to] of [
    [7, 23],
    [23, 7],
    [13, 14],
    [41, 47],
  ]) {
    const model = await sequential({ input: [from, from, 1], layers: [{ type: 'resizing', height: to, width: to }] });
    const place = (position) => Math.min(Math.max(((position + 0.5) * from) / to - 0.5, 0), from - 1);
    const expected = Array.from(
      { length: to * to },
      (_, at) => (place(Math.floor(at / to)) * from + place(at % to)) / 64,
    );
    assertClose((await model.run({ input: ramp(from) })).output.data, expected, 1e-5);
  }
});

test('He initialisation has a variance of 2 over the inputs of one output', async () => {
  const kernelInitializer = 'heUniform';
  const model = await sequential({
    input: [4, 4, 48],
    seed: 1,
    layers: [
      { type: 'conv2d', filters: 200, kernelSize: 3, groups: 2, kernelInitializer, name: 'grouped' },
      { type: 'conv2dTranspose', filters: 30, kernelSize: 2, kernelInitializer, name: 'transposed' },
      { type: 'dense', units: 500, kernelInitializer, name: 'dense' },
      { type: 'dense', units: 2, kernelInitializer: 'zeros', name: 'last' },
    ],
  });
  const weights = await model.getWeights();
  const variance = (layer) =>
    weights[`${layer}/kernel`].data.reduce((sum, value, _, all) => sum + value ** 2 / all.length, 0);
  for (const [layer, inputs] of Object.entries({ grouped: 9 * 24, transposed: 4 * 200, dense: 30 })) {
    assertClose([variance(layer)], [2 / inputs], 0.03, layer);
  }
  assert.equal(variance('last'), 0);
});
