// watchTraining under Node, against what the model's other calls give.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { importPackage } from '../support/package.js';

const { load, presets, sequential } = await importPackage();
const { watchTraining } = await importPackage('live');

const SIZE = 12;
const picture = (seed, count = 1) => ({
  data: Uint8Array.from({ length: count * SIZE * SIZE }, (_, i) => (i * i * seed) % 251),
  shape: [count, SIZE, SIZE, 1],
});
const samples = (count) => ({ inputs: picture(7, count), targets: Array.from({ length: count }, (_, i) => i % 3) });

async function makeModel(t, layers = presets.lenet(3)) {
  const model = await sequential({ input: [SIZE, SIZE, 1], layers, seed: 1 }, { backend: 'wasm', threads: 1 });
  t.after(() => model.dispose());
  return model;
}

function watch(t, model, options) {
  const frames = [];
  const errors = [];
  const view = watchTraining(model, { onFrame: (f) => frames.push(f), onError: (e) => errors.push(e), ...options });
  t.after(() => view.close());
  async function until(holds) {
    while (!(frames.length > 0 && holds(frames.at(-1)))) await sleep(2, undefined, { signal: t.signal });
    return frames.at(-1);
  }
  return { view, frames, errors, until };
}

function assertNear(actual, expected) {
  assert.equal(actual.length, expected.length);
  expected.forEach((value, i) => assert.ok(Math.abs(actual[i] - value) < 1e-4, `${actual[i]} is not ${value}`));
}

async function assertShows(frame, model, probe) {
  const [weights, maps, classes] = [
    await model.getWeights(),
    await model.activations(probe),
    await model.classify(probe),
  ];
  assert.ok(frame.layers.length > 0);
  for (const layer of frame.layers) {
    const kernel = weights[`${layer.name}/kernel`];
    assert.deepEqual(layer.filters, kernel?.shape.length === 4 ? kernel : null);
    assert.deepEqual([1, ...layer.maps.shape], maps[layer.name].shape);
    assertNear(layer.maps.data, maps[layer.name].data);
  }
  const probabilities = (list) => list.toSorted((a, b) => a.index - b.index).map(({ probability }) => probability);
  assertNear(probabilities(frame.predictions), probabilities(classes));
}

const limit = { timeout: 60_000 };

test('a frame holds the filters, the maps and the prediction, also behind a closing softmax', limit, async (t) => {
  const layers = [...presets.lenet(3).slice(0, -1), { type: 'dense', units: 3, activation: 'softmax' }];
  const model = await makeModel(t, layers);
  const frame = await watch(t, model, { probe: picture(3) }).until(() => true);
  assert.equal(frame.layers.length, 6);
  await assertShows(frame, model, picture(3));
});

test('every loss and epoch arrives, and the last frame shows the final weights', limit, async (t) => {
  const model = await makeModel(t);
  const { frames, errors, until } = watch(t, model, { probe: picture(3), maxFps: 20, maxBufferedFrames: 0 });
  const history = await model.fit(samples(400), { epochs: 2, batchSize: 4, validationSplit: 0.1 });
  const last = await until(
    ({ steps }) => steps === model.trained.steps && frames.flatMap((f) => f.epochs).length === 2,
  );
  assert.deepEqual(
    frames.flatMap(({ losses }) => losses),
    history.stepLosses.map((loss, step) => ({ step, loss })),
  );
  assert.deepEqual(
    frames.flatMap(({ epochs }) => epochs),
    history.epochs,
  );
  await assertShows(last, model, picture(3));
  assert.deepEqual(errors, []);
});

test('frames come in the middle of an epoch, and watching changes no weight', limit, async (t) => {
  const [watched, alone] = [await makeModel(t, presets.compact(3)), await makeModel(t, presets.compact(3))];
  const { frames, until } = watch(t, watched, { probe: picture(3), maxFps: 1000 });
  await until(() => true);
  await watched.fit(samples(400), { batchSize: 4 });
  await alone.fit(samples(400), { batchSize: 4 });
  assert.deepEqual(await watched.getWeights(), await alone.getWeights());
  const between = frames.find(({ steps }) => steps > 0 && steps < 100);
  assert.notDeepEqual(between.layers[0].filters, frames[0].layers[0].filters);
});

test('the probe, the layers and set weights each bring a frame; a bad probe leaves the old one', limit, async (t) => {
  const model = await makeModel(t);
  const { view, errors, until } = watch(t, model);
  const bare = await until(() => true);
  assert.deepEqual([bare.predictions, bare.layers[0].maps, bare.layers[0].filters.shape], [[], null, [5, 5, 1, 16]]);

  const { name } = bare.layers[0];
  for (const seed of [2, 4, 5]) view.setProbe(picture(seed));
  view.setLayers([name]);
  await assertShows(await until(({ layers }) => layers.length === 1), model, picture(5));
  assert.ok(view.measures().reactionDelayMs.mean > 0);

  view.setProbe({ data: new Uint8Array(9), shape: [3, 3, 1] });
  await until(() => errors.length > 0);
  assert.equal(errors[0].code, 'SHAPE_MISMATCH');
  await model.setWeights({ [`${name}/kernel`]: { data: new Float32Array(400).fill(0.5), shape: [5, 5, 1, 16] } });
  await assertShows(await until(({ layers }) => layers[0].filters.data[0] === 0.5), model, picture(5));
});

test('an imported model shows its convolutions, channels last', limit, async (t) => {
  const built = await makeModel(t);
  const imported = await load(await built.save(), { plain: true, backend: 'wasm', preprocessing: built.preprocessing });
  t.after(() => imported.dispose());
  const frame = await watch(t, imported, { probe: picture(3) }).until(() => true);
  assert.deepEqual(
    frame.layers.map(({ filters, maps }) => `${filters.shape} ${maps.shape}`),
    ['5,5,1,16 12,12,16', '5,5,16,32 6,6,32'],
  );
});

test(
  'a viewer that never confirms does not hold up a fit, and gets no more than its buffer holds',
  limit,
  async (t) => {
    const model = await makeModel(t);
    const { view } = watch(t, model, { probe: picture(3), maxFps: 1000, onFrame: () => new Promise(() => {}) });
    await model.fit(samples(400), { epochs: 2, batchSize: 4 });
    assert.ok(view.measures().framesSent <= 3);
  },
);

test('a closed view is silent, and so is the view of a disposed model', limit, async (t) => {
  const model = await makeModel(t);
  const badProbe = { data: new Uint8Array(9), shape: [3, 3, 1] };
  const [closed, open] = [watch(t, model, { probe: badProbe }), watch(t, model)];
  closed.view.close();
  await open.until(() => true);
  open.view.setLayers([]);
  await model.dispose();
  await sleep(50);
  assert.deepEqual([closed.frames, closed.errors, open.errors], [[], [], []]);
});

test('wrong options are refused by name', async (t) => {
  const model = await makeModel(t);
  const onFrame = () => {};
  const refused = (message) => ({ code: 'INVALID_OPTION', message });
  assert.throws(() => watchTraining({}, { onFrame }), refused(/model/));
  assert.throws(() => watchTraining(model, {}), refused(/onFrame/));
  assert.throws(() => watchTraining(model, { onFrame, maxFps: 0 }), refused(/maxFps/));
  assert.throws(() => watchTraining(model, { onFrame, layers: ['nope'] }), refused(/"nope"/));
  const { view } = watch(t, model);
  assert.throws(() => (view.maxBufferedFrames = 1.5), refused(/maxBufferedFrames/));
  assert.deepEqual([view.maxFps, view.maxBufferedFrames], [60, 2]);
});
