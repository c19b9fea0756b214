// Data by name, and a list of losses: streams, validation, augmentation, resuming and what is refused.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { declare, node, tensor, writeModel } from '../../formats/onnx-file.js';
import { failure, load, sequential } from '../../support/disposal.js';
import { assertClose, elementCount } from '../../support/numbers.js';
import { jobOf } from '../../train/two-outputs/replay.js';

const read = (name) => readFileSync(new URL(`../../train/two-outputs/${name}`, import.meta.url));
const reference = JSON.parse(read('pytorch.json'));
const { data, options } = jobOf(reference);
const open = (file = read('free-batch.onnx')) => load(file, { backend: 'wasm', seed: 1 });

function rows(value, from, to) {
  if (Array.isArray(value)) return value.slice(from, to);
  if (!value.shape) return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, rows(part, from, to)]));
  const size = elementCount(value.shape.slice(1));
  return { data: value.data.slice(from * size, to * size), shape: value.shape.with(0, to - from) };
}

test('data in pieces follow PyTorch too, and validation gives the weighted sum', async () => {
  const pieces = () => [rows(data, 0, 4), rows(data, 4, 11)];
  const { stepLosses, epochs } = await (await open()).fit(pieces, { ...options, epochs: 4, validationData: data });
  const [kind, amount] = reference.plain.finalLosses;
  assertClose(stepLosses, reference.plain.stepLosses, 1e-4);
  assertClose([epochs.at(-1).validationLoss], [kind + amount], 1e-4);
});

test("an epoch that is saved halfway ends with the unbroken one's loss", async () => {
  // A stream's first 4,096 samples are trained on once 6,144 have come.
  const stream = (fails) =>
    function* () {
      yield* Array(560).fill(data);
      if (fails) throw new Error('The source broke');
    };
  const large = { ...options, batchSize: 1024 };
  const model = await open();
  await assert.rejects(model.fit(stream(true), large), /The source broke/);
  assert.equal(model.trained.steps, 4);
  const resumed = await (await open(await model.save())).fit(stream(false), large);
  const unbroken = await (await open()).fit(stream(false), large);
  assert.deepEqual(
    [resumed.stepLosses, resumed.epochs[0].loss],
    [unbroken.stepLosses.slice(4), unbroken.epochs[0].loss],
  );
});

test('two losses may read one output, and a single loss replaces the list', async () => {
  const model = await sequential({ input: [1], layers: [{ type: 'dense', units: 1, name: 'line' }] });
  await model.setWeights({ 'line/kernel': { data: Float32Array.of(2), shape: [1, 1] } });
  const points = { inputs: { data: Float32Array.of(1, 2), shape: [2, 1] }, targets: [0, 0] };
  const still = { type: 'sgd', learningRate: 0 };
  const sum = [{ type: 'mse' }, { type: 'l1', weight: 10 }];
  // The errors are 2 and 4.
  assert.deepEqual((await model.fit(points, { loss: sum, optimizer: still })).stepLosses, [10 + 10 * 3]);
  assert.equal(model.task, 'values');
  const { losses } = await model.evaluate(points);
  assert.deepEqual(
    losses.map(({ output, loss }) => [output, loss]),
    [
      ['output', 10],
      ['output', 3],
    ],
  );
  await model.fit(points, { loss: 'l1' });
  const single = await model.evaluate(points);
  assert.deepEqual([single.loss, single.losses], [3, undefined]);
});

test('augmentation moves every input and target image of a sample alike', async () => {
  const image = ['n', 1, 6, 6];
  const model = await open(
    writeModel({
      inputs: [declare('a', image), declare('b', image)],
      initializers: [tensor('one', [1, 1, 1, 1], [1])],
      nodes: [node('Conv', ['a', 'one'], ['first']), node('Conv', ['b', 'one'], ['second'])],
      outputs: [declare('first', image), declare('second', image)],
    }),
  );
  const ramp = { data: Float32Array.from({ length: 8 * 36 }, (_, i) => i % 36), shape: [8, 1, 6, 6] };
  const lossWith = async (augment) => {
    const loss = ['first', 'second'].map((output) => ({ output, type: 'l1' }));
    const same = { inputs: { a: ramp, b: ramp }, targets: { first: ramp, second: ramp } };
    return (await model.fit(same, { loss, augment, optimizer: { type: 'sgd', learningRate: 0 } })).stepLosses[0];
  };
  assert.equal(await lossWith({ flip: 'both', shift: 0.4 }), 0);
  assert.ok((await lossWith({ brightness: 0.5 })) > 1);
});

test('names that do not fit are refused with the cause', async () => {
  const model = await open();
  const { inputs, targets } = data;
  for (const [given, loss, code, message] of [
    [{ inputs: inputs.photo, targets }, options.loss, 'INVALID_DATA', /lack the input "facts"/],
    [{ inputs: { ...inputs, Facts: inputs.facts }, targets }, options.loss, 'INVALID_DATA', /Did you mean "facts"/],
    [{ inputs: { ...inputs, facts: rows(inputs.facts, 0, 3) }, targets }, options.loss, 'SHAPE_MISMATCH', /3 samples/],
    [{ inputs, targets: { kind: targets.kind } }, options.loss, 'INVALID_DATA', /"amount", but the data have no/],
    [{ inputs, targets: { ...targets, amount: [1] } }, options.loss, 'SHAPE_MISMATCH', /^The output "amount": /],
    [data, undefined, 'INVALID_DATA', /"amount", but no loss reads it/],
    [data, [{ output: 'kinds', type: 'mse' }], 'INVALID_OPTION', /no output named "kinds"/],
    [data, [{ type: 'mse', weight: -1 }], 'INVALID_OPTION', /weight/],
  ]) {
    await assert.rejects(model.fit(given, { loss }), failure(code, message));
  }
  assert.equal(model.trained.steps, 0);
});
