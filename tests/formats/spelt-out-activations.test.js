// A softmax or sigmoid that a file spells out in other operators counts as the model's own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from '../support/disposal.js';
import { assertClose } from '../support/numbers.js';
import { declare, INT64, node, tensor, writeModel } from './onnx-file.js';

const LOGITS = [0.5, 3, -1];
const softmax = (values) => values.map((value) => Math.exp(value) / values.reduce((sum, v) => sum + Math.exp(v), 0));

/** Each line is "output = Operator inputs". Reductions are over the classes. */
function open(...lines) {
  const nodes = lines.map((line) => {
    const [output, , operator, ...inputs] = line.split(' ');
    return node(operator, inputs, [output], /^Reduce(Max|LogSumExp)/.test(operator) ? { axes: [1] } : {});
  });
  const initializers = [
    tensor('classes', [1], [1], INT64),
    tensor('batch', [1], [0], INT64),
    tensor('one', [], [1]),
    tensor('tiny', [], [1e-9]),
  ];
  const ports = { inputs: [declare('x', ['n', 3])], outputs: [declare('y', ['n', 3])] };
  return load(writeModel({ ...ports, initializers, nodes }), { backend: 'wasm' });
}

const inputs = { data: Float32Array.from(LOGITS), shape: [1, 3] };

async function probabilities(model) {
  const found = await model.classify(inputs);
  return found.toSorted((a, b) => a.index - b.index).map(({ probability }) => probability);
}

const SUMMED = ['e = Exp x', 's = ReduceSum e classes'];

for (const [name, ...lines] of [
  ['Exp, ReduceSum and Div', ...SUMMED, 'y = Div e s'],
  ['less the largest', 'm = ReduceMax x', 'd = Sub x m', 'e = Exp d', 's = ReduceSum e classes', 'y = Div e s'],
  ['with Exp written twice', ...SUMMED, 'f = Exp x', 'y = Div f s'],
  ['with an expanded sum', ...SUMMED, 'k = Shape x', 't = Expand s k', 'y = Div e t'],
  ['with a guarded sum', ...SUMMED, 't = Add s tiny', 'y = Div e t'],
  ['times a reciprocal', ...SUMMED, 'r = Reciprocal s', 'y = Mul r e'],
  ['through ReduceLogSumExp', 'l = ReduceLogSumExp x', 'd = Sub x l', 'y = Exp d'],
  ['as Exp of LogSoftmax', 'l = LogSoftmax x', 'y = Exp l'],
  ['as a logarithm', ...SUMMED, 'l = Log s', 'y = Sub x l'],
]) {
  test(`a softmax ${name} is applied once, by classify and by the loss`, async () => {
    const model = await open(...lines);
    assertClose(await probabilities(model), softmax(LOGITS), 1e-5);
    assertClose([(await model.evaluate({ inputs, targets: [2] })).loss], [-Math.log(softmax(LOGITS)[2])], 1e-5);
  });
}

test('a spelt-out sigmoid gives each output a probability of its own', async () => {
  const model = await open('n = Neg x', 'e = Exp n', 'd = Add one e', 'y = Reciprocal d');
  assert.equal(model.task, 'tags');
  assertClose(
    await probabilities(model),
    LOGITS.map((value) => 1 / (1 + Math.exp(-value))),
    1e-5,
  );
});

test('a ratio that is no softmax over the classes is taken for logits', async () => {
  const overBatch = await open('e = Exp x', 's = ReduceSum e batch', 'y = Div e s');
  assertClose(await probabilities(overBatch), softmax([1, 1, 1]), 1e-5);
  const total = LOGITS.reduce((sum, value) => sum + Math.exp(value), 0);
  const ofOthers = await open(...SUMMED, 'n = Neg x', 'f = Exp n', 'y = Div f s');
  assertClose(await probabilities(ofOthers), softmax(LOGITS.map((value) => Math.exp(-value) / total)), 1e-5);
});
