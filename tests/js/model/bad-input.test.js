// Each mistake gets an error that names the layer, sample or option, and the model stays usable.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, sequential } from '../../support/disposal.js';
import { colouredNoise, floats, INPUT, stateful } from '../../support/models.js';

const data = colouredNoise(6);
const untouched = await (await sequential(stateful())).fit(data);

const conv = { type: 'conv2d', filters: 4, kernelSize: 3 };
const flatten = { type: 'flatten' };

const descriptions = [
  [[flatten, conv], 'SHAPE_MISMATCH', /Layer 1 \(conv2d "conv2d_1"\).*needs an image.*\[189\]/],
  [[conv, conv, conv, conv], 'SHAPE_MISMATCH', /Layer 3 .*width of 3.*only 1/],
  [[{ ...conv, groups: 2 }], 'SHAPE_MISMATCH', /Layer 0 .*2 groups.*3 input channels/],
  [
    [conv, { type: 'add', inputs: ['input', 'conv2d_0'] }],
    'SHAPE_MISMATCH',
    /Layer 1 .*"input".*\[9, 7, 3\].*"conv2d_0".*\[7, 5, 4\]/,
  ],
  [[{ type: 'reshape', targetShape: [-1, 2] }], 'SHAPE_MISMATCH', /Layer 0 .*189 values/],
  [[{ ...conv, type: 'Conv2D' }], 'INVALID_OPTION', /Layer 0.*unknown type "Conv2D". Did you mean "conv2d"/],
  [
    [{ ...conv, kernel_size: 3 }],
    'INVALID_OPTION',
    /Layer 0 \(conv2d\) has no option "kernel_size". Did you mean "kernelSize"/,
  ],
  [[{ type: 'batchNorm', momentum: 0.9 }], 'INVALID_OPTION', /no option "momentum".*"updateRate"/],
  [
    [{ ...conv, filters: 0 }],
    'INVALID_OPTION',
    /Layer 0 \(conv2d\): filters must be a whole number of 1 or more, but is 0/,
  ],
  [[{ type: 'dense' }], 'INVALID_OPTION', /Layer 0 \(dense\): units must be/],
  [[flatten, null], 'INVALID_OPTION', /Layer 1 must be an object/],
  [[{ ...conv, inputs: ['later'] }], 'INVALID_OPTION', /no earlier layer is named "later"/],
  [
    [
      { ...conv, name: 'a' },
      { ...conv, name: 'a' },
    ],
    'INVALID_OPTION',
    /Layer 1.*earlier layer has that name/,
  ],
  [[conv, { ...conv, inputs: ['input'] }], 'INVALID_OPTION', /Layer 0.*no later layer reads it/],
  [[flatten, { type: 'dense', units: 2 ** 28 }], 'LIMIT_EXCEEDED', /Layer 1 /],
  [[], 'INVALID_OPTION', /layers must be an array of 1/],
];

for (const [layers, code, message] of descriptions) {
  test(`the layers ${JSON.stringify(layers)}`, () =>
    assert.rejects(sequential({ input: INPUT, layers }), failure(code, message)));
}

test('too many layers, a list that holds itself, and a type that is no text', async () => {
  const endless = [];
  endless.push(endless);
  for (const [layers, message] of [
    [Array(2001).fill(flatten), /1 to 2000/],
    [endless, /Layer 0 must be an object/],
    [[{ type: { toString: 0, valueOf: 0 } }], /unknown type an object/],
  ]) {
    await assert.rejects(sequential({ input: INPUT, layers }), failure('INVALID_OPTION', message));
  }
});

test('wrong options of sequential', async () => {
  await assert.rejects(sequential(stateful({ labels: ['a', 'b'] })), failure('SHAPE_MISMATCH', /2 labels.*3 classes/));
  await assert.rejects(sequential(stateful({ labels: ['a', 'b', 'a'] })), failure('INVALID_OPTION', /"a" twice/));
  await assert.rejects(sequential(stateful(), { backend: 'gpu' }), failure('INVALID_OPTION', /backend must be one of/));
  await assert.rejects(
    sequential(stateful(), { backend: 'webgl' }),
    failure('BACKEND_UNAVAILABLE', /Node has no WebGL2/),
  );
});

const zeros = (shape) => ({ data: new Float32Array(shape.reduce((a, b) => a * b)), shape });
const withNaN = zeros([6, ...INPUT]);
withNaN.data[4 * 189 + 17] = NaN;

const calls = {
  'a wrong data shape': [
    (m) => m.fit({ ...data, inputs: zeros([6, 7, 9, 3]) }),
    'SHAPE_MISMATCH',
    /\[6, 7, 9, 3\].*\[count, 9, 7, 3\]/,
  ],
  'a shape that the data do not fill': [
    (m) => m.fit({ ...data, inputs: { ...data.inputs, shape: [7, ...INPUT] } }),
    'SHAPE_MISMATCH',
    /1323 values.*1134/,
  ],
  'too few targets': [(m) => m.fit({ ...data, targets: [0, 1] }), 'SHAPE_MISMATCH', /2 values.*6 samples/],
  'a label out of range': [
    (m) => m.fit({ ...data, targets: [0, 1, 2, 3, 0, 0] }),
    'INVALID_DATA',
    /Sample 3 has the target 3.*0 to 2/,
  ],
  'a label that is no integer': [
    (m) => m.evaluate({ ...data, targets: [0, 1.5, 2, 0, 0, 0] }),
    'INVALID_DATA',
    /Sample 1 .*1\.5/,
  ],
  'a missing label': [(m) => m.fit({ ...data, targets: [0, 1, null, 0, 0, 0] }), 'INVALID_DATA', /Sample 2 .*null/],
  'a NaN in the data': [
    (m) => m.fit({ ...data, inputs: withNaN }),
    'INVALID_DATA',
    /Sample 4 has the input NaN at position 17/,
  ],
  'a NaN in the validation data': [
    (m) => m.fit(data, { validationData: { ...data, inputs: withNaN } }),
    'INVALID_DATA',
    /validationData: Sample 4/,
  ],
  'no samples': [(m) => m.fit({ inputs: zeros([0, ...INPUT]), targets: [] }), 'INVALID_DATA', /no samples/],
  'no data': [(m) => m.fit(), 'INVALID_DATA', /\{ inputs, targets \}/],
  'an unknown option': [
    (m) => m.fit(data, { batch_size: 2 }),
    'INVALID_OPTION',
    /fit has no option "batch_size". Did you mean "batchSize"/,
  ],
  'an unknown setting of the optimiser': [
    (m) => m.fit(data, { optimizer: { type: 'adam', lr: 1 } }),
    'INVALID_OPTION',
    /optimizer has no option "lr".*"learningRate"/,
  ],
  'a negative rate': [
    (m) => m.fit(data, { optimizer: { type: 'sgd', learningRate: -1 } }),
    'INVALID_OPTION',
    /optimizer\.learningRate must be/,
  ],
  'too few class weights': [
    (m) => m.fit(data, { loss: { type: 'crossEntropy', classWeights: [1, 2] } }),
    'INVALID_OPTION',
    /2 classWeights.*3 classes/,
  ],
  'early stopping without validation': [
    (m) => m.fit(data, { earlyStopping: {} }),
    'INVALID_OPTION',
    /needs validationData/,
  ],
  'an unknown input': [(m) => m.run({ x: zeros([1, ...INPUT]) }), 'INVALID_DATA', /no input named "x".*"input"/],
  'pixels given to run': [(m) => m.run({ input: data.inputs }), 'INVALID_DATA', /no preprocessing/],
  'an unknown layer': [
    (m) => m.activations(data.inputs, ['conv']),
    'INVALID_OPTION',
    /no layer or tensor named "conv".*"conv2d_0"/,
  ],
  'weights of which one does not fit': [
    (m) => m.setWeights({ 'dense_6/bias': floats([1, 2, 3]), 'batchNorm_1/beta': floats([1]) }),
    'SHAPE_MISMATCH',
    /beta.*\[1\].*\[5\]/,
  ],
};

for (const [name, [call, code, message]] of Object.entries(calls)) {
  test(name, async () => {
    const model = await sequential(stateful());
    await assert.rejects(call(model), failure(code, message));
    assert.deepEqual((await model.fit(data, { epochs: 1 })).stepLosses, untouched.stepLosses);
  });
}

test('a model with nothing to train says so', async () => {
  const model = await sequential(stateful());
  await model.setTrainable(false);
  await assert.rejects(model.fit(data), failure('INVALID_OPTION', /nothing to train/));
  await model.setTrainable(true);
  assert.deepEqual((await model.fit(data)).stepLosses, untouched.stepLosses);
});
