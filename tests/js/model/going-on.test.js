// What one fit leaves to the next, and the batches and streams that would train a model wrongly.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failure, load, sequential } from '../../support/disposal.js';
import { colouredNoise, floats, INPUT, part } from '../../support/models.js';
import { assertClose, seededRandom } from '../../support/numbers.js';

const data = colouredNoise(30);
const linear = { input: INPUT, seed: 1, layers: [{ type: 'flatten' }, { type: 'dense', units: 3 }] };
const sgd = (learningRate) => ({ type: 'sgd', learningRate });
const rates = ({ epochs }) => epochs.map(({ learningRate }) => learningRate);
const cosine = (step, steps) => 0.05 * (1 + Math.cos((Math.PI * step) / steps));

test('only an unfinished schedule goes on', async () => {
  for (const schedule of [{ type: 'cosine' }, { type: 'oneCycle' }, { type: 'step', epochs: 1 }]) {
    const model = await sequential(linear);
    await model.fit(data, { epochs: 4, optimizer: sgd(0.1), schedule });
    assertClose(
      rates(await (await load(await model.save())).fit(data, { epochs: 2, optimizer: sgd(0.02) })),
      [0.02, 0.02],
      1e-6,
    );
  }
  const model = await sequential(linear);
  await model.fit(data, { epochs: 2, optimizer: sgd(0.1), schedule: { type: 'cosine', epochs: 4 } });
  assertClose(rates(await model.fit(data, { epochs: 3 })), [cosine(2, 4), cosine(3, 4), 0.1], 1e-6);
});

test('a schedule holds to the end of a fit that was aborted', async () => {
  const model = await sequential(linear);
  const stop = new AbortController();
  const onProgress = ({ result }) => result?.epoch === 2 && stop.abort();
  const schedule = { type: 'cosine', epochs: 2, minLearningRate: 0.01 };
  await assert.rejects(model.fit(data, { epochs: 5, optimizer: sgd(0.1), schedule, signal: stop.signal, onProgress }));
  assertClose(rates(await model.fit(data, { epochs: 2 })), [0.01, 0.01], 1e-6);
});

test('early stopping ends as the unbroken fit does, from a file saved after any epoch', async () => {
  const shuffled = colouredNoise(30, { seed: 2 });
  shuffled.targets = shuffled.targets.map((target, at) => (at % 4 === 0 ? (target + 1) % 3 : target));
  const options = { optimizer: sgd(0.05), batchSize: 10, validationData: shuffled, earlyStopping: { patience: 3 } };
  const model = await sequential(linear);
  const files = [];
  const onProgress = async ({ result }) => result && files.push(await model.save());
  const { epochs, bestEpoch } = await model.fit(data, { ...options, epochs: 60, onProgress });
  const losses = epochs.map(({ validationLoss }) => validationLoss);
  assert.deepEqual([bestEpoch, epochs.length], [losses.indexOf(Math.min(...losses)), bestEpoch + 4]);

  for (const at of [0, bestEpoch, bestEpoch + 2, bestEpoch + 3]) {
    const resumed = await load(files[at]);
    const history = await resumed.fit(data, { ...options, epochs: 59 - at });
    assert.deepEqual([history.bestEpoch, history.stoppedEarly, resumed.trained], [bestEpoch, true, model.trained]);
    assert.deepEqual(await resumed.getWeights(), await model.getWeights());
  }
  // Other validation data, and a fit after one that ended, count anew.
  const other = await (await load(files.at(-1))).fit(data, { ...options, validationData: data, epochs: 2 });
  assert.equal(other.epochs.length, 2);
  assert.equal((await model.fit(data, { ...options, epochs: 2 })).epochs.length, 2);
});

const normed = { ...linear, layers: [...linear.layers, { type: 'batchNorm', name: 'norm', updateRate: 1 }] };

test('a batch norm over one value is refused by name', async () => {
  const model = await sequential(normed);
  const refusal = failure('INVALID_OPTION', /batch norm "norm" has one value/);
  await assert.rejects(model.fit(data, { batchSize: 1 }), refusal);
  await assert.rejects(model.fit(part(data, 0, 1)), refusal);
  await model.fit(data, { batchSize: 1, trainingMode: false });
  const spatial = { ...linear, layers: [{ type: 'batchNorm' }, ...linear.layers] };
  await (await sequential(spatial)).fit(data, { batchSize: 1 });
});

test('a last batch of one joins the batch before it', async () => {
  const nine = part(data, 0, 9);
  const options = { shuffle: false, optimizer: sgd(0.1) };
  const apart = await sequential(normed);
  await apart.fit(part(data, 0, 4), options);
  await apart.fit(part(data, 4, 9), options);
  for (const source of [nine, () => [part(data, 0, 8), part(data, 8, 9)]]) {
    const model = await sequential(normed);
    await model.fit(source, { ...options, batchSize: 4 });
    assert.deepEqual(await model.getWeights(), await apart.getWeights());
  }
});

/** 12,000 samples, in pieces of 500. */
const stream = (targetOf) =>
  function* () {
    for (let first = 0; first < 12_000; first += 500) {
      const targets = Array.from({ length: 500 }, (_, at) => targetOf(first + at));
      yield {
        inputs: floats(Array(500).fill(1), [500, 1]),
        targets: floats(targets.flat(), [500, targets.flat().length / 500]),
      };
    }
  };

test('a stream that is sorted by its targets is refused, and a mixed one is not', async () => {
  const fit = async (units, source, options) =>
    (await sequential({ input: [1], layers: [{ type: 'dense', units }] })).fit(source, { batchSize: 512, ...options });
  const byClass = stream((at) => Math.floor(at / 1200));
  await assert.rejects(fit(10, byClass), failure('INVALID_DATA', /sorted by class.*`shuffle`/));
  await assert.rejects(
    fit(
      1,
      stream((at) => Number(at > 9000)),
    ),
    failure('INVALID_DATA', /sorted by class/),
  );
  await assert.rejects(
    fit(
      1,
      stream((at) => at / 7),
      { loss: 'mse' },
    ),
    failure('INVALID_DATA', /sorted by their/),
  );
  const byTag = stream((at) => [at % 2, Number(at > 6000)]);
  await assert.rejects(fit(2, byTag, { loss: 'binaryCrossEntropy' }), failure('INVALID_DATA', /sorted/));

  await fit(10, byClass, { shuffle: false });
  const random = seededRandom(1);
  for (const classes of [2, 10, 5000])
    await fit(
      classes,
      stream(() => Math.floor(classes * random() ** 2)),
    );
  await fit(
    2,
    stream((at) => Math.floor(at / 500) % 2),
  );
});

test('a spent schedule ends with an early stop, and with a new rate after an abort', async () => {
  const spent = { epochs: 30, optimizer: sgd(0.1), schedule: { type: 'cosine', epochs: 2 } };
  const stopped = await sequential(linear);
  await stopped.fit(data, { ...spent, earlyStopping: { monitor: 'loss', patience: 3, minDelta: 1e9 } });
  assertClose(rates(await stopped.fit(data)), [0.1], 1e-6);
  const [aborted, stop] = [await sequential(linear), new AbortController()];
  const onProgress = ({ result }) => result?.epoch === 3 && stop.abort();
  await assert.rejects(aborted.fit(data, { ...spent, signal: stop.signal, onProgress }));
  assertClose(rates(await aborted.fit(data, { optimizer: sgd(0.02) })), [0.02], 1e-6);
});
