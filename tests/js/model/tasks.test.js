// A model's task, and all that follows from it: the loss, the targets' meaning, evaluate, classify and predict.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, kept, load, sequential } from '../../support/disposal.js';
import { doJobs, greyImage, noise, SIDE } from '../../support/jobs.js';
import { floats } from '../../support/models.js';
import { assertClose } from '../../support/numbers.js';
import { importPackage } from '../../support/package.js';
import { assertJobsDone } from './job-results.js';

const sigmoid = (z) => 1 / (1 + Math.exp(-z));
const still = { optimizer: { type: 'sgd', learningRate: 0 } };

/** Gives its inputs, through the activation. */
async function identity(units, activation, more) {
  const model = await sequential({
    input: [units],
    layers: [{ type: 'dense', name: 'last', units, activation }],
    ...more,
  });
  const kernel = Array.from({ length: units ** 2 }, (_, at) => Number(at % (units + 1) === 0));
  await model.setWeights({ 'last/kernel': floats(kernel, [units, units]) });
  return model;
}

test('three kinds of job need no settings on wasm', async () => {
  assertJobsDone(await doJobs(await importPackage(), await importPackage('data'), 'wasm'), 'wasm');
});

const logits = floats([5, 4, 3, -1, 2, -3, 1, -2, -3], [3, 3]);
const tags = { inputs: logits, targets: floats([1, 1, 1, 0, 0, 0, 1, 0, 1], [3, 3]), labels: ['a', 'b', 'c'] };

test('tags get a probability and figures each, also after save', async () => {
  for (const [activation, loss] of [[undefined, 'binaryCrossEntropy'], ['sigmoid']]) {
    const trained = await identity(3, activation);
    await trained.fit(tags, { ...still, loss });
    const model = await load(await trained.save({ trainingState: false }));
    const ranking = await model.classify(floats([5, 4, 3]));
    assertClose(
      ranking.map(({ probability }) => probability),
      [5, 4, 3].map(sigmoid),
      1e-6,
    );
    const { accuracy, classes, confusion } = await model.evaluate(tags);
    assert.deepEqual([model.task, accuracy, confusion], ['tags', 7 / 9, []]);
    assert.deepEqual(classes, [
      { label: 'a', support: 2, precision: 1, recall: 1, f1: 1 },
      { label: 'b', support: 1, precision: 1 / 2, recall: 1, f1: 2 / 3 },
      { label: 'c', support: 2, precision: 1, recall: 1 / 2, f1: 2 / 3 },
    ]);
    // One class is one tag: a, then b, then a.
    assert.equal((await model.evaluate({ inputs: logits, targets: ['a', 'b', 'a'] })).accuracy, 7 / 9);
  }
});

test('rows that a softmax cannot give are refused', async () => {
  const model = await identity(3);
  await assert.rejects(model.fit(tags), failure('INVALID_DATA', /Sample 0 .* sum to 3.*binaryCrossEntropy/));
  assert.deepEqual([model.task, model.labels], [null, null]);
  const soft = await identity(3, 'softmax');
  await assert.rejects(soft.fit(tags, { loss: 'binaryCrossEntropy' }), failure('INVALID_DATA', /sigmoid/));
  await assert.rejects(identity(3, 'softmax', { task: 'tags' }), failure('INVALID_OPTION', /softmax/));
  await model.fit({ ...tags, targetKind: 'tags' });
  assert.equal(model.task, 'tags');
});

test('a stated task tells how to read plain logits', async () => {
  const bytes = await (await identity(3)).save();
  const [best] = await (await load(bytes, { task: 'tags' })).classify(floats([5, 4, 3]));
  assertClose([best.probability], [sigmoid(5)], 1e-6);
});

test('a regression is not classified', async () => {
  const trained = await identity(1);
  await trained.fit({ inputs: floats([1, 2], [2, 1]), targets: [1, 2] }, { ...still, loss: 'mse' });
  const model = await load(await trained.save());
  await assert.rejects(model.classify(floats([42])), failure('UNSUPPORTED', /Use predict/));
  assert.deepEqual(await model.predict(floats([42])), floats([42], [1, 1]));
});

test('under mse, labels that are numbers are the values, and other classes are refused', async () => {
  const model = await identity(1);
  const data = { inputs: floats([1500, 2300, 9003], [3, 1]), targets: [0, 1, 2], labels: ['1500', '2300', '9000'] };
  assert.equal((await model.evaluate(data, { loss: 'mse' })).loss, 3);
  assert.equal((await model.evaluate(data)).loss, 3);
  const named = { ...data, labels: ['a', 'b', 'c'] };
  await assert.rejects(model.evaluate(named, { loss: 'mse' }), failure('INVALID_DATA', /needs numbers/));
});

test('targets that leave the loss in doubt, or that the last activation cannot reach, are refused', async () => {
  const inputs = floats([1, 2], [2, 1]);
  const linear = await identity(1);
  await assert.rejects(linear.fit({ inputs, targets: [0.2, 0.7] }), failure('INVALID_DATA', /'mse' or to 'binary/));
  await assert.rejects(linear.fit({ inputs, targets: [1500, 9000] }), failure('INVALID_DATA', /'mse'/));
  const squashed = await identity(1, 'sigmoid');
  const far = squashed.fit({ inputs, targets: [1500, 9000] }, { loss: 'mse' });
  await assert.rejects(far, failure('INVALID_DATA', /ends in a sigmoid/));
});

test('a model without labels refuses named classes that are fewer than its outputs', async () => {
  const model = await identity(3);
  const data = { inputs: logits, targets: [0, 1, 0], labels: ['cat', 'dog'] };
  await assert.rejects(model.fit(data), failure('SHAPE_MISMATCH', /2 labels.*3 classes.*withHead/));
});

test('scaled targets train as standardised ones do', async () => {
  const inputs = floats(
    [...noise(1, 1)].map((pixel) => pixel / 255),
    [32, 2],
  );
  const raw = Array.from({ length: 32 }, (_, at) => 5000 + 4000 * inputs.data[2 * at]);
  const mean = raw.reduce((sum, value) => sum + value) / 32;
  const spread = Math.sqrt(raw.reduce((sum, value) => sum + (value - mean) ** 2, 0) / 32);
  const layers = [
    { type: 'dense', units: 4, activation: 'tanh' },
    { type: 'dense', units: 1 },
  ];
  const [large, standard] = [
    await sequential({ input: [2], layers, seed: 1 }),
    await sequential({ input: [2], layers, seed: 1 }),
  ];
  const options = { loss: 'mse', epochs: 10, batchSize: 8 };
  await large.fit({ inputs, targets: raw }, options);
  const resumed = await load(await large.save());
  await resumed.fit({ inputs, targets: raw }, options);
  await standard.fit({ inputs, targets: raw.map((value) => (value - mean) / spread) }, { ...options, epochs: 20 });
  const expected = (await standard.predict(inputs)).data.map((value) => value * spread + mean);
  assertClose((await resumed.predict(inputs)).data, expected, 1e-4);
});

/** Gives 0 before the activation, whatever the picture. */
async function blank(activation, more) {
  const layers = [{ type: 'conv2d', name: 'last', filters: 1, kernelSize: 1, activation }];
  const model = await sequential({ input: [SIDE, SIDE, 1], layers, ...more });
  await model.setWeights({ 'last/kernel': floats([0], [1, 1, 1, 1]) });
  return model;
}

test('pixel targets are scaled as pixels are', async () => {
  const pixels = { data: noise(2, 4), shape: [2, SIDE, SIDE, 1] };
  const meanSquare = (error) => pixels.data.reduce((sum, pixel) => sum + error(pixel) ** 2, 0) / pixels.data.length;
  const images = [0, 1].map((at) => greyImage(pixels.data.subarray(at * SIDE ** 2, (at + 1) * SIDE ** 2)));
  for (const [model, data, error] of [
    [await blank('sigmoid'), { targets: pixels }, (pixel) => pixel / 255 - 0.5],
    [await blank('sigmoid'), { targets: images }, (pixel) => pixel / 255 - 0.5],
    [await blank('tanh', { preprocessing: 'signed' }), { targets: pixels }, (pixel) => pixel / 127.5 - 1],
    [await blank(), { targets: pixels, targetKind: 'values' }, (pixel) => pixel],
  ]) {
    const { epochs } = await model.fit({ inputs: pixels, ...data }, { ...still, loss: 'mse' });
    assertClose([epochs[0].loss], [meanSquare(error)], 1e-5);
    assert.equal(model.task, 'map');
  }
  const counts = { inputs: pixels, targets: { ...pixels, data: pixels.data.map((pixel) => pixel % 5) } };
  await assert.rejects((await blank()).fit(counts, { loss: 'mse' }), failure('INVALID_DATA', /targetKind/));
});

test('predict takes one or many images or samples, in batches', async () => {
  const model = await blank();
  await model.setWeights({ 'last/kernel': floats([2], [1, 1, 1, 1]) });
  const pixels = noise(5, 5);
  const samples = [0, 1, 2, 3, 4].map((at) => pixels.subarray(at * SIDE ** 2, (at + 1) * SIDE ** 2));
  const expected = Array.from(pixels, (pixel) => (2 * pixel) / 255);
  for (const inputs of [
    samples.map(greyImage),
    samples.map((data) => ({ data, shape: [SIDE, SIDE, 1] })),
    { data: pixels, shape: [5, SIDE, SIDE, 1] },
  ]) {
    const { data, shape } = await model.predict(inputs, { batchSize: 2 });
    assert.deepEqual(shape, [5, SIDE, SIDE, 1]);
    assertClose(data, expected, 1e-6);
  }
  assert.deepEqual((await model.predict(greyImage(samples[0]))).shape, [1, SIDE, SIDE, 1]);
  await assert.rejects(model.predict([]), failure('INVALID_DATA', /empty/));
  await assert.rejects(model.predict(greyImage(samples[0]), { top: 1 }), failure('INVALID_OPTION', /"top"/));
});

test('a model of free size predicts each image at its own', async () => {
  const model = await blank(undefined, { input: [null, null, 1] });
  const image = (width) => ({ data: new Uint8Array(4 * width * 2), width, height: 2 });
  assert.deepEqual((await model.predict([image(3), image(3)])).shape, [2, 2, 3, 1]);
  await assert.rejects(model.predict([image(3), image(4)]), failure('SHAPE_MISMATCH', /a call each/));
});

test('notes are merged, removed on purpose, and credit goes along with a backbone', async () => {
  const first = await load(await (await identity(2)).save({ metadata: { license: 'MIT', names: 'a', stride: '32' } }));
  const second = await load(await first.save({ metadata: { mine: 'x', stride: null } }));
  assert.deepEqual(second.metadata, { license: 'MIT', names: 'a', mine: 'x' });
  const headed = await kept(second.withHead({ at: 'last', layers: [{ type: 'dense', units: 3 }] }));
  assert.deepEqual(headed.metadata, { license: 'MIT' });
});

test("the data's kind, or a stated task, outweighs the last activation and the loss", async () => {
  const shares = { inputs: floats([1, 2, 3, 4], [2, 2]), targets: floats([0.2, 0.4, 0.6, 0.9], [2, 2]) };
  const points = await identity(2, 'sigmoid');
  await points.fit({ ...shares, targetKind: 'values', labels: ['x', 'y'] });
  assert.deepEqual([points.task, points.labels], ['values', ['x', 'y']]);
  const swapped = points.evaluate({ ...shares, targetKind: 'values', labels: ['y', 'x'] });
  await assert.rejects(swapped, failure('INVALID_DATA', /model's order/));
  const classifier = await identity(2, undefined, { task: 'class' });
  await classifier.fit({ ...shares, targets: floats([1, 0, 0, 1], [2, 2]) }, { loss: 'mse' });
  assert.equal((await classifier.classify(floats([0, 1])))[0].index, 1);
});

test('large targets are reached at an ordinary stated rate and through a relu, and refused to plain SGD', async () => {
  const data = { inputs: floats([0, 1], [2, 1]), targets: [1500, 9000] };
  const layers = [{ type: 'dense', units: 1, activation: 'relu' }];
  const model = await sequential({ input: [1], layers, seed: 1 });
  await assert.rejects(model.fit(data, { loss: 'mse', optimizer: { type: 'sgd' } }), failure('INVALID_OPTION', /SGD/));
  await model.fit(data, { loss: 'mse', epochs: 500, optimizer: { type: 'adam', learningRate: 0.03 } });
  assertClose((await model.predict(data.inputs)).data, data.targets, 0.01);
});

test('later target images are held against the scale of the first', async () => {
  const pixels = { data: noise(2, 4), shape: [2, SIDE, SIDE, 1] };
  const mapped = (change) => ({ ...pixels, data: Float32Array.from(pixels.data, change) });
  const signed = mapped((pixel) => pixel / 127.5 - 1);
  const trained = await blank();
  const { epochs } = await trained.fit({ inputs: signed, targets: signed }, { ...still, loss: 'mse' });
  const model = await load(await trained.save(), { preprocessing: 'signed' });
  assertClose([(await model.evaluate({ inputs: pixels, targets: pixels })).loss], [epochs[0].loss], 1e-5);
  const unscaled = model.evaluate({ inputs: pixels, targets: mapped((pixel) => pixel) });
  await assert.rejects(unscaled, failure('INVALID_DATA', /learnt targets of/));
});
