// New heads on existing models.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { failure, kept, load, sequential } from '../../support/disposal.js';
import { fixturePath, skipWithoutFixtures } from '../../support/fixtures.js';
import { colouredNoise, stateful } from '../../support/models.js';
import { assertClose } from '../../support/numbers.js';
import { importPackage } from '../../support/package.js';
import { exportedFile } from '../../train/expectations.js';

const { presets } = await importPackage();
const head = [{ type: 'globalAveragePool2d' }, { type: 'dense', name: 'classes', units: 3 }];
const data = colouredNoise(12, { input: [10, 9, 3] });
const preprocessing = { scale: 1 / 255 };

test('only the head trains, and the result saves as one file that trains on', async () => {
  const backbone = await load(exportedFile, { preprocessing });
  const model = await kept(backbone.withHead({ at: '/Concat', layers: head, seed: 1, labels: ['r', 'g', 'b'] }));
  const before = await model.getWeights();
  await model.fit(data, { batchSize: 4 });
  const again = await load(await model.save());
  for (const each of [model, again]) await each.fit(data, { batchSize: 4 });
  const after = await again.getWeights();
  assert.deepEqual(after, await model.getWeights());
  const changed = Object.keys(after).filter((name) =>
    after[name].data.some((weight, i) => weight !== before[name].data[i]),
  );
  assert.deepEqual(changed, ['classes/kernel', 'classes/bias']);
  assert.deepEqual(again.labels, ['r', 'g', 'b']);
});

test("a frozen backbone's features are computed once, and train as the whole model would", async (context) => {
  const info = context.mock.method(console, 'info', () => undefined);
  const backbone = await load(exportedFile, { preprocessing, debug: true });
  const [cached, streamed] = await Promise.all(
    [0, 1].map(() => kept(backbone.withHead({ at: '/Concat', layers: head, seed: 1 }))),
  );
  const { stepLosses } = await cached.fit(data, { epochs: 3, batchSize: 4 });
  const steps = info.mock.calls.map((call) => call.arguments[1]).filter((log) => log.includes('backward'));
  assert.equal(steps.length, 1);
  assert.doesNotMatch(steps[0], /conv /);
  // Data in pieces goes through the backbone at every step.
  const whole = await streamed.fit(
    async function* () {
      yield data;
    },
    { epochs: 3, batchSize: 4 },
  );
  assertClose(stepLosses, whole.stepLosses, 1e-5);
});

test('a model that was built here can be cut at a layer', async () => {
  const source = await sequential(stateful());
  const model = await kept(source.withHead({ at: 'maxPool2d_3', layers: head, freeze: false }));
  const { layers } = await model.summary();
  assert.deepEqual(layers.map(({ outputShape }) => outputShape).slice(3), [[4, 3, 5], [5], [3]]);
  assert.ok(layers.every(({ trainable }) => trainable));
  await assert.rejects(
    source.withHead({ at: 'nowhere', layers: head }),
    failure('INVALID_OPTION', /"nowhere".*"maxPool2d_3"/),
  );
});

test('pixels are never given a guessed preprocessing', async () => {
  await assert.rejects(
    (await load(exportedFile)).fit(data),
    failure('INVALID_OPTION', /preprocessing option.*'imagenet'/),
  );
});

/** The first `count` images of each of CIFAR-10's cars, cats and ships, as RGBA. */
function cifar(files, count) {
  const records = Buffer.concat(files.map((file) => readFileSync(fixturePath('data/cifar10', file))));
  const [inputs, targets] = [[], []];
  for (let at = 0; at < records.length; at += 3073) {
    const target = [1, 3, 8].indexOf(records[at]);
    if (target < 0 || targets.filter((other) => other === target).length === count) continue;
    const pixel = (_, i) => (i % 4 === 3 ? 255 : records[at + 1 + (i % 4) * 1024 + (i >> 2)]);
    inputs.push({ data: Uint8Array.from({ length: 4096 }, pixel), width: 32, height: 32 });
    targets.push(target);
  }
  return { inputs, targets };
}

test(
  'a new head on SqueezeNet learns from 100 images a class clearly better than lenet',
  { skip: skipWithoutFixtures() },
  async (context) => {
    const [train, validationData] = [cifar(['train_0.bin', 'train_1.bin'], 100), cifar(['test_0.bin'], 80)];
    const squeezeNet = await load(fixturePath('models/squeezenet1_1/model.onnx'), {
      preprocessing: { scale: 1, mean: [104, 117, 123], channelOrder: 'bgr' },
    });
    const layers = head.toSpliced(1, 0, { type: 'batchNorm' });
    const tuned = await kept(squeezeNet.withHead({ at: 'fire9/concat_1', layers, seed: 1 }));
    const scratch = await sequential({ input: [32, 32, 3], seed: 1, layers: presets.lenet(3) });
    const accuracies = async (model) =>
      (await model.fit(train, { epochs: 30, validationData })).epochs.map((epoch) => epoch.validationAccuracy);
    // lenet is given its best epoch, the new head only its last.
    const [withHead, fromScratch] = [(await accuracies(tuned)).at(-1), Math.max(...(await accuracies(scratch)))];
    context.diagnostic(`new head ${withHead}, lenet ${fromScratch}`);
    assert.ok(withHead > fromScratch + 0.05, `${withHead} against ${fromScratch}`);
  },
);

test('a published model with a fixed batch of one trains in batches', { skip: skipWithoutFixtures() }, async () => {
  const model = await load(fixturePath('models/mnist_8/model.onnx'), { preprocessing, seed: 1 });
  const noise = colouredNoise(10, { input: [28, 28, 1] });
  const { loss } = await model.evaluate(noise, { batchSize: 1 });
  const { epochs } = await model.fit(noise, { epochs: 10 });
  assertClose([epochs[0].loss], [loss], 1e-5);
  assert.ok(epochs.at(-1).loss < 0.8 * loss);
});
