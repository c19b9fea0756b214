// Replays a scenario through the public API, and compares the outcome with PyTorch's. It runs in pages too.
// tools/reference/training.py takes its seeded weights and data from here.
import { assertClose, elementCount, randomFloats, seededRandom } from '../support/numbers.js';

const PROBES = 16;
// Float32 against PyTorch's float64, relative to the largest value of each tensor. A change of weights is a difference
// of float32 numbers far larger than itself, hence the wider margin.
const VALUE_TOLERANCE = 1e-4;
const CHANGE_TOLERANCE = 1e-3;

const seedOf = (name) => [...name].reduce((seed, letter) => (Math.imul(seed, 31) + letter.charCodeAt(0)) >>> 0, 0);

const probe = (values) =>
  Array.from({ length: Math.min(PROBES, values.length) }, (_, i) => values[(i * 7919) % values.length]);

export function seededWeights(name, shape) {
  const limit = name.endsWith('kernel') ? Math.sqrt(3 / elementCount(shape.slice(0, -1))) : 0.3;
  const centre = /gamma$|Variance$/.test(name) ? 1 : 0;
  return { data: randomFloats(seededRandom(seedOf(name)), elementCount(shape), centre - limit, centre + limit), shape };
}

export function seededData({ input, count, targets, weighted, spread = 1 }, seed = 1) {
  const { shape, classes, soft, ignored } = targets;
  const random = seededRandom(seed);
  const inputs = { data: randomFloats(random, count * elementCount(input), -spread, spread), shape: [count, ...input] };
  let data = randomFloats(random, count * elementCount(shape), 0, 1);
  if (classes) data = data.map((value) => Math.floor(value * classes));
  if (soft) {
    const size = shape.at(-1);
    const rowSum = (at) => data.subarray(at - (at % size), at - (at % size) + size).reduce((a, b) => a + b);
    data = data.map((value, at) => value / rowSum(at));
  }
  if (ignored !== undefined) data = data.map((value) => (random() < 0.25 ? ignored : value));
  const sampleWeights = weighted ? randomFloats(random, count, 0, 3) : undefined;
  return { inputs, targets: { data, shape: [count, ...shape] }, sampleWeights };
}

/** Trains `model`, and throws unless losses, weights and the loss on new data are as `expected`. */
async function assertFollows(model, scenario, expected) {
  const data = seededData(scenario);
  const before = await model.getWeights();
  const losses = [];
  for (const options of scenario.fits)
    losses.push(...(await model.fit(data, { shuffle: false, ...options })).stepLosses);
  assertClose(losses, expected.losses, VALUE_TOLERANCE, 'losses');

  const after = await model.getWeights();
  const names = Object.keys(after).sort().join();
  if (names !== Object.keys(expected.changes).sort().join()) throw new Error(`Other weights than PyTorch's: ${names}`);
  for (const [name, changes] of Object.entries(expected.changes)) {
    assertClose(
      probe(after[name].data.map((value, i) => value - before[name].data[i])),
      changes,
      CHANGE_TOLERANCE,
      `change of ${name}`,
    );
  }
  const { loss } = await model.evaluate(seededData(scenario, 2), { batchSize: scenario.fits[0].batchSize });
  assertClose([loss], [expected.finalLoss], VALUE_TOLERANCE, 'final loss');
}

export async function replay({ sequential }, scenario, expected, backend) {
  const model = await sequential({ input: scenario.input, layers: scenario.layers, seed: scenario.seed }, { backend });
  try {
    const weights = Object.entries(await model.getWeights());
    await model.setWeights(Object.fromEntries(weights.map(([name, { shape }]) => [name, seededWeights(name, shape)])));
    const { output } = await model.run({ input: seededData(scenario).inputs });
    assertClose(probe(output.data), expected.outputs, VALUE_TOLERANCE, 'outputs');
    await assertFollows(model, scenario, expected);
    return model.placement;
  } finally {
    await model.dispose();
  }
}

/** The same for a model that PyTorch exported. */
export async function replayImported({ load }, file, { scenario, ...expected }, backend) {
  const model = await load(file, { backend });
  try {
    await assertFollows(model, scenario, expected);
    return model.placement;
  } finally {
    await model.dispose();
  }
}

/** Trains one of the small exports. Between its epochs it is saved and opened again, which must change nothing. */
export async function replayExport({ load }, file, { data, fit, trainingMode, ...expected }, backend) {
  const losses = [];
  let model = await load(file, { backend });
  try {
    const { trainableParameters } = await model.summary();
    assertClose([trainableParameters], [expected.parameters], 0, 'trainable parameters');
    for (let epoch = 0; epoch < fit.epochs; epoch++) {
      const history = await model.fit(seededData(data), { ...fit, epochs: 1, shuffle: false, trainingMode });
      losses.push(...history.stepLosses);
      const earlier = model;
      model = await load(await earlier.save(), { backend });
      await earlier.dispose();
    }
    assertClose(losses, expected.losses, VALUE_TOLERANCE, 'losses');
    for (const batchSize of [1, data.count]) {
      const { loss } = await model.evaluate(seededData(data, 2), { batchSize });
      assertClose([loss], [expected.finalLoss], VALUE_TOLERANCE, `final loss in batches of ${batchSize}`);
    }
    return model.placement;
  } finally {
    await model.dispose();
  }
}
