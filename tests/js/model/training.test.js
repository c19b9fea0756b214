// The course of a fit: epochs, progress, validation, early stopping, aborts and data in pieces.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, sequential } from '../../support/disposal.js';
import { colouredNoise, floats, INPUT, part, stateful } from '../../support/models.js';
import { assertClose } from '../../support/numbers.js';

const data = colouredNoise(30);
const still = { type: 'sgd', learningRate: 0 };
const linear = { input: INPUT, seed: 1, layers: [{ type: 'flatten' }, { type: 'dense', units: 3 }] };

test('it learns, counts epochs and steps over its life, and leaves its inputs alone', async () => {
  const model = await sequential(stateful());
  const copy = structuredClone(data);
  const reports = [];
  const options = {
    epochs: 4,
    batchSize: 8,
    optimizer: { type: 'adam', learningRate: 0.02 },
    onProgress: (p) => reports.push(p),
  };
  await model.fit(data, options);
  const { epochs, stepLosses } = await model.fit(data, options);
  assert.deepEqual(
    epochs.map(({ epoch }) => epoch),
    [4, 5, 6, 7],
  );
  assert.deepEqual(model.trained, { epochs: 8, steps: 32 });
  const ends = reports.filter(({ result }) => result);
  assert.deepEqual(
    ends.map(({ epoch, step }) => [epoch, step]),
    Array.from({ length: 8 }, (_, i) => [i, 4 * i + 3]),
  );
  assert.deepEqual(
    ends.slice(4).map(({ fraction }) => fraction),
    [0.25, 0.5, 0.75, 1],
  );
  assert.equal(ends.at(-1).secondsLeft, 0);
  // The last, smaller batch counts for its six samples.
  assertClose([epochs[0].loss], [(8 * (stepLosses[0] + stepLosses[1] + stepLosses[2]) + 6 * stepLosses[3]) / 30], 1e-6);
  assert.equal((await model.evaluate(colouredNoise(30, { seed: 2 }))).accuracy, 1);
  assert.deepEqual(data, copy);
});

test('bytes are divided by 255, and floats are used as they are', async () => {
  const model = await sequential(linear);
  const scaled = {
    ...data,
    inputs: { ...data.inputs, data: Float32Array.from(data.inputs.data, (pixel) => pixel / 255) },
  };
  assertClose([(await model.evaluate(data)).loss], [(await model.evaluate(scaled)).loss], 1e-6);
});

test('each epoch takes every sample once, in an order of its own', async () => {
  const model = await sequential(linear);
  const inOrder = (await model.fit(data, { batchSize: 1, optimizer: still, shuffle: false })).stepLosses;
  const { stepLosses } = await model.fit(data, { batchSize: 1, epochs: 2 });
  const [first, second] = [stepLosses.slice(0, 30), stepLosses.slice(30)];
  assert.notDeepEqual(first, second);
  for (const epoch of [first, second]) assert.deepEqual(epoch.toSorted(), inOrder.toSorted());
});

test('evaluation gives the confusion matrix and the figures of each class', async () => {
  const model = await sequential({
    input: [3],
    labels: ['a', 'b', 'c'],
    layers: [{ type: 'activation', activation: 'linear' }],
  });
  const guesses = [0, 0, 1, 1, 1, 0];
  const inputs = floats(
    guesses.flatMap((guess) => [0, 0, 0].with(guess, 1)),
    [6, 3],
  );
  const { accuracy, confusion, classes } = await model.evaluate(
    { inputs, targets: ['a', 'a', 'a', 'b', 'c', 'c'] },
    { batchSize: 4 },
  );
  assert.equal(accuracy, 0.5);
  assert.deepEqual(confusion, [
    [2, 1, 0],
    [0, 1, 0],
    [1, 1, 0],
  ]);
  assert.deepEqual(classes, [
    { label: 'a', support: 3, precision: 2 / 3, recall: 2 / 3, f1: 2 / 3 },
    { label: 'b', support: 1, precision: 1 / 3, recall: 1, f1: 0.5 },
    { label: 'c', support: 2, precision: 0, recall: 0, f1: 0 },
  ]);
});

test('validation data are scored as evaluate scores them', async () => {
  const model = await sequential(stateful());
  const validationData = colouredNoise(11, { seed: 5 });
  const { epochs } = await model.fit(data, { epochs: 2, validationData });
  const { loss, accuracy } = await model.evaluate(validationData);
  assertClose([epochs[1].validationLoss, epochs[1].validationAccuracy], [loss, accuracy], 1e-5);
});

test('a split holds back the same share of each class', async () => {
  const model = await sequential({ input: [1], layers: [{ type: 'dense', name: 'd', units: 2 }] });
  await model.setWeights({ 'd/kernel': floats([1, 0], [1, 2]) });
  // The model always answers 0, so the accuracy is that class's share.
  const sorted = {
    inputs: floats(new Array(50).fill(1), [50, 1]),
    targets: Array.from({ length: 50 }, (_, i) => (i < 40 ? 0 : 1)),
  };
  const { epochs, stepLosses } = await model.fit(sorted, { validationSplit: 0.2, batchSize: 1, optimizer: still });
  assert.deepEqual([stepLosses.length, epochs[0].accuracy, epochs[0].validationAccuracy], [40, 0.8, 0.8]);
});

test('early stopping ends the run and restores the best weights', async () => {
  const model = await sequential(linear);
  // Whatever is learnt from the training data is wrong for these.
  const validationData = { ...data, targets: data.targets.map((target) => (target + 1) % 3) };
  const history = await model.fit(data, { epochs: 50, batchSize: 3, validationData, earlyStopping: { patience: 2 } });
  const losses = history.epochs.map(({ validationLoss }) => validationLoss);
  assert.equal(history.stoppedEarly, true);
  assert.equal(history.bestEpoch, losses.indexOf(Math.min(...losses)));
  assert.equal(losses.length, history.bestEpoch + 3);
  assertClose([(await model.evaluate(validationData)).loss], [Math.min(...losses)], 1e-6);
});

test('an abort rejects with its reason, and the next fit goes on as if nothing had happened', async () => {
  const many = colouredNoise(9000);
  const options = { batchSize: 1, augment: { flip: true } };
  const [broken, whole] = await Promise.all([sequential(stateful()), sequential(stateful())]);
  const controller = new AbortController();
  const reason = new Error('enough');
  const fitting = broken.fit(many, { ...options, signal: controller.signal });
  // Any call ends the turn under way after its slice of steps.
  while (broken.trained.steps === 0) await broken.getWeights();
  controller.abort(reason);
  await assert.rejects(fitting, (error) => error === reason);
  assert.equal(broken.trained.epochs, 0);
  const [rest, all] = await Promise.all([broken.fit(many, options), whole.fit(many, options)]);
  assert.equal(rest.epochs[0].loss, all.epochs[0].loss);
  assert.deepEqual(await broken.getWeights(), await whole.getWeights());
});

test('data in pieces of any size train as the same data in memory do', async () => {
  async function* pieces() {
    for (const [start, end] of [
      [0, 1],
      [1, 12],
      [12, 30],
    ])
      yield part(data, start, end);
  }
  const [streamed, whole] = await Promise.all([sequential(stateful()), sequential(stateful())]);
  await streamed.fit(pieces, { epochs: 2, batchSize: 4, validationData: pieces });
  await whole.fit(data, { epochs: 2, batchSize: 4 });
  assert.deepEqual(await streamed.getWeights(), await whole.getWeights());
  assert.deepEqual(await streamed.evaluate(pieces()), await whole.evaluate(data));
  await assert.rejects(streamed.fit(pieces(), { epochs: 2 }), failure('INVALID_DATA', /read only once/));
});

test('a stream longer than one window is trained on whole, and in order', async () => {
  const long = colouredNoise(5000);
  const [streamed, whole] = await Promise.all([sequential(linear), sequential(linear)]);
  const options = { batchSize: 48, shuffle: false };
  await streamed.fit(async function* () {
    for (let start = 0; start < 5000; start += 500) yield part(long, start, start + 500);
  }, options);
  await whole.fit(long, options);
  assert.deepEqual(await streamed.getWeights(), await whole.getWeights());
});

const named = { ...data, labels: ['10', '2', '猫'] };
const reordered = { ...data, labels: ['猫', '10', '2'], targets: data.targets.map((target) => (target + 1) % 3) };

test("the data's labels are matched to the model's by name, or adopted", async () => {
  const adopter = await sequential(linear);
  await adopter.fit(named);
  assert.deepEqual(adopter.labels, named.labels);
  assert.deepEqual(await adopter.evaluate(reordered), await adopter.evaluate(named));
  await assert.rejects(
    adopter.evaluate({ ...data, labels: ['10', '2', 'dog'] }),
    failure('INVALID_DATA', /Sample 2.*"dog"/),
  );
});

test('a model without labels matches later pieces, and validation data, to the first piece', async () => {
  const outcomeWith = async (other) => {
    const model = await sequential(linear);
    async function* pieces() {
      yield* [named, other];
    }
    const evaluation = await model.evaluate(pieces);
    const { stepLosses, epochs } = await model.fit(pieces, { validationData: other });
    return { evaluation, stepLosses, validationLoss: epochs[0].validationLoss, labels: model.labels };
  };
  assert.deepEqual(await outcomeWith(reordered), await outcomeWith(named));
});

test("probabilities in another order than the model's labels are refused", async () => {
  const model = await sequential({ ...linear, labels: named.labels });
  const oneHot = floats(
    data.targets.flatMap((target) => [0, 0, 0].with(target, 1)),
    [30, 3],
  );
  assertClose([(await model.evaluate({ ...named, targets: oneHot })).loss], [(await model.evaluate(named)).loss], 1e-6);
  await assert.rejects(model.fit({ ...reordered, targets: oneHot }), failure('INVALID_DATA', /"猫", "10", "2".*order/));
});

test('a fit that diverges at once keeps the weights that it began with', async () => {
  const model = await sequential(linear);
  await model.fit(data, { batchSize: 4 });
  const before = await model.getWeights();
  const wild = { batchSize: 4, optimizer: { type: 'sgd', learningRate: 1e38, momentum: 0.9 } };
  await assert.rejects(model.fit(data, wild), failure('DIVERGED', /from before step 8/));
  assert.deepEqual(await model.getWeights(), before);
});
