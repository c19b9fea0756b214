// A model reuses compiled steps and input arrays from call to call. None of that may show in a result.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load, sequential } from '../../support/disposal.js';
import { colouredNoise, floats, INPUT, part, stateful } from '../../support/models.js';

const data = colouredNoise(30);

test('each fit of a series trains as it would on a model that has just been loaded', async () => {
  const model = await sequential(stateful());
  const [firstLayer] = (await model.summary()).layers;
  const negateWeights = async (target) => {
    const weights = Object.entries(await target.getWeights()).filter(([name]) => name.endsWith('/kernel'));
    await target.setWeights(
      Object.fromEntries(weights.map(([name, { data, shape }]) => [name, { data: data.map((w) => -w), shape }])),
    );
  };
  const series = [
    {},
    {},
    { samples: part(data, 0, 27) },
    { before: negateWeights },
    { options: { optimizer: { type: 'adam', learningRate: 0.02 } } },
    { options: { optimizer: { type: 'adam', learningRate: 0.02, beta1: 0.5 } } },
    { options: { loss: { type: 'crossEntropy', labelSmoothing: 0.2 } } },
    { before: (target) => target.setTrainable(false, [firstLayer.name]) },
    { before: negateWeights },
    { before: (target) => target.setTrainable(true) },
    {},
    { options: { optimizer: { type: 'sgd', learningRate: 0.1, momentum: 0.9 } } },
  ];
  for (const [at, { before, options, samples = data }] of series.entries()) {
    const copy = await load(await model.save());
    const outcomes = [];
    for (const target of [model, copy]) {
      await before?.(target);
      const { stepLosses } = await target.fit(samples, { batchSize: 8, ...options });
      outcomes.push([stepLosses, await target.getWeights()]);
    }
    assert.deepEqual(outcomes[0], outcomes[1], `fit ${at}`);
  }
});

test('a second fit with the same settings compiles nothing', async (context) => {
  const log = context.mock.method(console, 'info', () => undefined);
  const compilations = () => log.mock.calls.filter((call) => call.arguments[1].startsWith('Compiled')).length;
  const model = await sequential(stateful(), { debug: true });
  await model.fit(data, { batchSize: 10 });
  await model.fit(data, { batchSize: 10 });
  assert.equal(compilations(), 1);
  await model.fit(data, { batchSize: 15 });
  assert.equal(compilations(), 2);
});

test('runs that wait in line each see their input as it was at the call', async () => {
  const model = await sequential({ input: INPUT, layers: [{ type: 'flatten' }] });
  const input = floats(new Array(9 * 7 * 3), [1, ...INPUT]);
  for (const first of [0, 10]) {
    const values = [first, first + 1, first + 2];
    const runs = values.map((value) =>
      model.run({ [model.inputs[0].name]: { ...input, data: input.data.fill(value) } }),
    );
    const outputs = (await Promise.all(runs)).map((results) => [...new Set(results[model.outputs[0].name].data)]);
    assert.deepEqual(
      outputs,
      values.map((value) => [value]),
    );
  }
});
