// What the losses, sample weights and layer rates do beyond the arithmetic that tests/train compares with PyTorch:
// tasks and figures, streams, saving, and what is refused.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { declare, node, tensor, writeModel } from '../../formats/onnx-file.js';
import { failure, load, sequential } from '../../support/disposal.js';
import { colouredNoise, floats, part, stateful } from '../../support/models.js';
import { assertClose } from '../../support/numbers.js';

const still = { optimizer: { type: 'sgd', learningRate: 0 } };
const squared = ['pow', ['sub', 'output', 'target'], 2];
const entropy = ['neg', ['sumLast', ['mul', 'target', ['logSoftmax', 'logits']]]];
const bytes = (values, shape) => ({ data: Uint8Array.from(values), shape });

/** Its logits are its input. */
async function identity(input, more) {
  const units = input.at(-1);
  const model = await sequential({ input, layers: [{ type: 'dense', name: 'd', units }], ...more });
  const diagonal = Array.from({ length: units * units }, (_, at) => (at % (units + 1) === 0 ? 1 : 0));
  await model.setWeights({ 'd/kernel': floats(diagonal, [units, units]) });
  return model;
}

// Every four pixels are predicted as 0, 1, 1 and 0. The large map has its classes moved off the last axis.
for (const side of [2, 16]) {
  test(`ignored pixels of a ${side}x${side} map count in no figure`, async () => {
    const fours = (side * side) / 4;
    const repeated = (values) => new Array(fours).fill(values).flat();
    const model = await identity([side, side, 2]);
    const inputs = floats(repeated([1, 0, 0, 1, 0, 1, 1, 0]), [1, side, side, 2]);
    const mask = (...values) => ({ inputs, targets: bytes(repeated(values), [1, side, side]) });
    const loss = ['crossEntropy', 'dice', 'focal'].map((type) => ({ type, ignoreIndex: 255 }));

    const { losses } = await model.evaluate(mask(0, 1, 0, 255), { loss });
    assertClose([losses[0].loss], [(2 * Math.log(1 + 1 / Math.E) + Math.log(1 + Math.E)) / 3], 1e-6);
    for (const { accuracy, confusion } of losses) {
      assert.deepEqual([accuracy, confusion.flat()], [2 / 3, [fours, fours, 0, fours]]);
    }

    const before = await model.getWeights();
    const { stepLosses, epochs } = await model.fit(mask(255, 255, 255, 255), { loss });
    assert.deepEqual([stepLosses, epochs[0].loss, await model.getWeights()], [[0], 0, before]);
    assert.equal(model.task, 'map');
    await assert.rejects(
      model.fit(mask(0, 1, 0, 255), { loss: 'dice' }),
      failure('INVALID_DATA', /target 255 at position 3.*`ignoreIndex`/),
    );
  });
}

test('a mask of one channel is not taken for a picture because it has places to ignore', async () => {
  const model = await identity([2, 2, 1]);
  const data = { inputs: floats([-1, 1, 1, 1], [1, 2, 2, 1]), targets: bytes([0, 1, 0, 255], [1, 2, 2, 1]) };
  await assert.rejects(model.evaluate(data, { loss: 'dice' }), failure('INVALID_DATA', /`ignoreIndex`/));
  const loss = { type: 'dice', ignoreIndex: 255 };
  assert.deepEqual((await model.evaluate(data, { loss })).confusion.flat(), [1, 1, 0, 1]);
  await assert.rejects(model.fit({ ...data, targetKind: 'pixels' }, { loss }), failure('INVALID_DATA', /are pictures/));
});

test("an ignored index passes the matching of the data's labels to the model's", async () => {
  const model = await identity([2], { labels: ['a', 'b'] });
  const data = { inputs: floats([1, 0, 1, 0], [2, 2]), targets: [1, -1], labels: ['b', 'a'] };
  const { confusion } = await model.evaluate(data, { loss: { type: 'focal', ignoreIndex: -1 } });
  assert.deepEqual(confusion.flat(), [1, 0, 0, 0]);
});

test('a loss is of classes, tags or values as it, the data or the model say, and is saved so', async () => {
  const inputs = floats([2, 0, 0, 1], [2, 2]);
  const rows = floats([1, 0, 1, 0], [2, 2]);
  for (const [loss, data, stated, task, accuracy] of [
    ['focal', { targets: [0, 0] }, undefined, 'class', 0.5],
    ['focal', { targets: rows, targetKind: 'tags' }, undefined, 'tags', 0.5],
    ['dice', { targets: rows }, 'tags', 'tags', 0.5],
    [{ type: 'dice', targetKind: 'tags' }, { targets: rows }, undefined, 'tags', 0.5],
    [{ type: 'huber', delta: 0.5 }, { targets: rows }, undefined, 'values', NaN],
    [{ type: 'custom', formula: squared }, { targets: rows }, undefined, 'values', NaN],
    [{ type: 'custom', formula: entropy }, { targets: [0, 0] }, 'class', 'class', 0.5],
    [{ type: 'custom', formula: entropy, targetKind: 'classes' }, { targets: [0, 0] }, undefined, 'class', 0.5],
  ]) {
    const model = await identity([2], { task: stated });
    const { epochs } = await model.fit({ inputs, ...data }, { loss, ...still });
    const again = await load(await model.save());
    const figures = await again.evaluate({ inputs, targets: data.targets });
    assert.deepEqual([again.task, figures.accuracy], [task, accuracy], JSON.stringify(loss));
    assertClose([figures.loss], [epochs[0].loss], 1e-6);
    await again.warmUp({ mode: 'training' });
  }
});

test("a formula sees an NCHW model's output and targets with the channels last", async () => {
  const image = ['n', 2, 1, 3];
  const model = await load(
    writeModel({
      inputs: [declare('x', image)],
      initializers: [tensor('same', [2, 2, 1, 1], [1, 0, 0, 1])],
      nodes: [node('Conv', ['x', 'same'], ['y'])],
      outputs: [declare('y', image)],
    }),
  );
  const data = { inputs: floats([1, 2, 9, 4, 5, 6], [1, 2, 1, 3]), targets: floats([0, 0, 1, 1, 2, 0], [1, 2, 1, 3]) };
  const loss = { type: 'custom', formula: ['maxLast', ['sub', 'output', 'target']] };
  assertClose([(await model.evaluate(data, { loss })).loss], [(3 + 3 + 8) / 3], 1e-6);
});

test('a wrong formula or option is refused with its place and cause', async () => {
  const model = await identity([2]);
  const data = { inputs: floats([2, 0], [1, 2]), targets: [0] };
  const endless = ['neg'];
  endless.push(endless);
  const doubled = (times) => (times === 0 ? 'output' : ['add', doubled(times - 1), doubled(times - 1)]);
  for (const [formula, message] of [
    [['add', 'output', ['sin', 'target']], /formula\[2\] has the unknown operation "sin".*"clamp"/],
    [['log_softmax', 'output'], /Did you mean "logSoftmax"/],
    [['sub', 'output'], /gives 'sub' 1 operands, but it takes 2/],
    [['mul', 'outputs', 2], /formula\[1\] must be 'output', .* but is "outputs"/],
    [['mul', 'output', 1e39], /a finite number/],
    [['add', 'output', ['sum', 1]], /gives 'sum' a plain number/],
    [['abs', 'target'], /must read 'output' or 'logits'/],
    [endless, /more than 32 deep/],
    [doubled(8), /more than 256/],
    [entropy, /reads 'logits'.*`targetKind`/],
  ]) {
    await assert.rejects(model.fit(data, { loss: { type: 'custom', formula } }), failure('INVALID_OPTION', message));
  }
  const rates = (...groups) => ({ type: 'adam', layerRates: groups.map((layers) => ({ layers, factor: 0.1 })) });
  for (const [options, code, message] of [
    [{ loss: { type: 'custom', formula: squared } }, 'SHAPE_MISMATCH', /`targetKind` 'classes'/],
    [
      { loss: { type: 'custom', formula: ['less', 'output', 0], targetKind: 'classes' } },
      'INVALID_OPTION',
      /no gradient/,
    ],
    [{ loss: { type: 'focal', alpha: [1, 2, 3] } }, 'INVALID_OPTION', /3 numbers in alpha/],
    [{ loss: { type: 'mse', ignoreIndex: 255 } }, 'INVALID_OPTION', /no option "ignoreIndex"/],
    [{ optimizer: rates(['D']) }, 'INVALID_OPTION', /no layer named "D". Did you mean "d"/],
    [{ optimizer: rates(['d'], ['d']) }, 'INVALID_OPTION', /"d" twice/],
    [{ augment: { crop: 0 } }, 'INVALID_OPTION', /crop must be above 0/],
    [{ augment: { crop: 0.5, mixup: 1 } }, 'INVALID_OPTION', /works on images/],
  ]) {
    await assert.rejects(model.fit(data, options), failure(code, message));
  }
  assert.equal(model.trained.steps, 0);
});

test('sample weights stay with their samples in pieces, in a split and behind frozen layers', async () => {
  const layers = [
    { type: 'dense', name: 'frozen', units: 1, trainable: false },
    { type: 'dense', name: 'head', units: 1 },
  ];
  const model = await sequential({ input: [1], seed: 1, layers });
  await model.setWeights({ 'frozen/kernel': floats([1], [1, 1]), 'head/kernel': floats([1], [1, 1]) });
  // Each sample's error times its weight is 3.
  const errors = [1, 2, 4, 8, 16, 32, 64, 128];
  const data = (from, to) => ({
    inputs: floats(errors.slice(from, to), [to - from, 1]),
    targets: new Float32Array(to - from),
    sampleWeights: errors.slice(from, to).map((error) => 3 / error),
  });
  const options = { ...still, loss: 'l1', batchSize: 2 };
  const pieces = () => [data(0, 3), data(3, 8)];
  const split = await model.fit(data(0, 8), { ...options, validationSplit: 0.25 });
  assert.deepEqual([split.stepLosses, split.epochs[0].validationLoss], [[3, 3, 3], 3]);
  const plain = { ...data(0, 2), sampleWeights: undefined };
  const streamed = await model.fit(pieces, { ...options, validationData: plain });
  assert.deepEqual([streamed.stepLosses, streamed.epochs[0].validationLoss], [[3, 3, 3, 3], 1.5]);
  assert.equal((await model.evaluate(pieces, { loss: [{ type: 'l1' }, { type: 'l1', weight: 2 }] })).loss, 9);

  for (const [given, code, message] of [
    [{ ...plain, sampleWeights: [1, -1] }, 'INVALID_DATA', /sampleWeights\[1\] must be .* but is -1/],
    [{ ...plain, sampleWeights: [NaN, 1] }, 'INVALID_DATA', /sampleWeights\[0\]/],
    [{ ...plain, sampleWeights: [1, Infinity] }, 'INVALID_DATA', /sampleWeights\[1\]/],
    [{ ...plain, sampleWeights: 2 }, 'INVALID_DATA', /must be an array/],
    [{ ...plain, sampleWeights: [1] }, 'SHAPE_MISMATCH', /1 sampleWeights for 2 samples/],
    [{ ...plain, weights: [1, 1] }, 'INVALID_DATA', /Did you mean "sampleWeights"/],
    [() => [data(0, 2), plain], 'SHAPE_MISMATCH', /the first had .* and sampleWeights/],
  ]) {
    await assert.rejects(model.evaluate(given), failure(code, message));
  }
});

test('a saved run with all of these, in pieces, ends bit for bit as the unbroken one', async () => {
  const all = colouredNoise(11);
  const weighted = (from, to) => ({
    ...part(all, from, to),
    sampleWeights: all.targets.slice(from, to).map((c) => c + 1),
  });
  const pieces = () => [weighted(0, 4), weighted(4, 11)];
  const each = { batchSize: 4, augment: { mixup: 0.4, crop: 0.5, flip: true } };
  const start = {
    ...each,
    loss: [
      { type: 'focal', gamma: 1.5, ignoreIndex: 2 },
      { type: 'dice', ignoreIndex: 2 },
      { type: 'custom', formula: entropy },
    ],
    optimizer: { type: 'adam', layerRates: [{ layers: ['conv2d_0'], factor: 0.1 }] },
  };
  const open = () => sequential(stateful(), { backend: 'wasm' });
  const [unbroken, first] = [await open(), await open()];
  await unbroken.fit(weighted(0, 11), { ...start, epochs: 3 });
  await first.fit(pieces, start);
  const resumed = await load(await first.save(), { backend: 'wasm' });
  await resumed.fit(pieces, { ...each, epochs: 2 });
  assert.deepEqual(await resumed.getWeights(), await unbroken.getWeights());
});
