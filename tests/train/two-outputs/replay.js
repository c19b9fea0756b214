// Trains the model of tools/reference/two_outputs.py and compares the outcome with PyTorch's: with the engine alone,
// and through the public API. It runs in pages too.
import { assertClose, elementCount } from '../../support/numbers.js';
import { assertRanOn } from '../../support/placement.js';

const TOLERANCE = 1e-4;
const INPUTS = ['photo', 'facts'];
const TARGETS = ['amount', 'importance', 'kind'];

export const FILES = ['free-batch', 'batch-of-1', 'batch-of-4'];

const sampleSize = ({ shape }) => elementCount(shape.slice(1));

function sourceOf(data) {
  const gather = (tensor, samples) => {
    const size = sampleSize(tensor);
    return Float32Array.from([...samples].flatMap((at) => tensor.data.slice(at * size, (at + 1) * size)));
  };
  return {
    count: data.kind.shape[0],
    readInput: (index, samples, into) => into.set(new Uint8Array(gather(data[INPUTS[index]], samples).buffer)),
    readTarget: (index, samples, into) => into.set(gather(data[TARGETS[index]], samples)),
  };
}

export function settingsOf({ data, fit, classWeights, lossWeights }) {
  return {
    inputs: INPUTS.map((tensor) => ({ feed: { tensor, type: 1, shape: data[tensor].shape.with(0, 1) } })),
    targets: TARGETS.map((name) => ({ size: sampleSize(data[name]) })),
    losses: [
      { type: 'crossEntropy', outputs: ['kind'], targets: [2], weight: lossWeights[0], classes: 3, classWeights },
      { type: 'mse', outputs: ['amount'], targets: [0], weight: lossWeights[1], sampleWeights: 1 },
    ],
    batchSize: fit.batchSize,
  };
}

async function until(isDone) {
  while (!isDone()) await new Promise((resolve) => setTimeout(resolve));
}

async function runEpoch(trainer, source) {
  trainer.setData(source, 0);
  await until(() => {
    trainer.submit();
    trainer.collect();
    return trainer.remaining() === 0 && trainer.inFlight() === 0;
  });
}

/** Gives the largest share of a step that did not run on `backend`. */
export async function replay(engine, file, reference, backend) {
  const { data, fit, convRate, withSampleWeightsAndRates: expected } = reference;
  const { learningRate, weightDecay } = fit;
  const adam = { type: 'adamw', learningRate, weightDecay, beta1: 0.9, beta2: 0.999, epsilon: 1e-8 };
  const settings = settingsOf(reference);
  const network = engine.openNetwork(file, [], false);
  const session = new engine.Session(network, backend, {});
  const optimizer = { ...adam, layerRates: [{ layers: ['/conv/Conv'], factor: convRate }] };
  const trainer = new engine.Trainer(session, { ...settings, optimizer });
  const evaluator = new engine.Trainer(session, { ...settings, batchSize: 4, live: true });
  try {
    for (let epoch = 0; epoch < fit.epochs; epoch++) {
      await runEpoch(trainer, sourceOf(data));
      trainer.endEpoch();
    }
    assertClose(trainer.takeLosses(), expected.stepLosses, TOLERANCE, 'losses');

    session.beginCommit();
    await until(() => session.pollCommit());
    const { parameters } = network.describe();
    for (const [prefix, values] of Object.entries(expected.biases)) {
      const at = parameters.findIndex(({ layer, role }) => layer.startsWith(prefix) && role === 'bias');
      assertClose(network.weights(at), values, TOLERANCE, `bias of ${prefix}`);
    }

    await runEpoch(evaluator, sourceOf(data));
    const { loss, losses } = evaluator.cursor();
    const [first, second] = expected.finalLosses;
    assertClose([losses[0].loss, losses[1].loss, loss], [first, second, first + second], TOLERANCE, 'final losses');
    assertClose(evaluator.confusion(0), expected.confusion.flat(), 0, 'confusion');
    return Math.max(trainer.facts().fallbackShare, evaluator.facts().fallbackShare);
  } finally {
    for (const handle of [evaluator, trainer, session, network]) handle.delete();
  }
}

/** The data set and the options of `fit`. */
export function jobOf({ data, fit: { learningRate, weightDecay, batchSize }, classWeights, lossWeights }) {
  const tensor = (name) => ({ data: Float32Array.from(data[name].data), shape: data[name].shape });
  return {
    data: {
      inputs: { facts: tensor('facts'), photo: tensor('photo') },
      targets: { amount: tensor('amount'), kind: data.kind.data },
    },
    options: {
      batchSize,
      shuffle: false,
      optimizer: { type: 'adamw', learningRate, weightDecay },
      loss: [
        { output: 'kind', type: 'crossEntropy', classWeights, weight: lossWeights[0] },
        { output: 'amount', type: 'mse', weight: lossWeights[1] },
      ],
    },
  };
}

/** After its first epoch the model is saved and opened again, and must remember its losses. */
export async function replayFit({ load }, file, reference, backend) {
  const { data, options } = jobOf(reference);
  const { plain: expected, fit, lossWeights } = reference;
  const earlier = await load(file, { backend });
  const first = await earlier.fit(data, options);
  assertRanOn(backend, earlier);
  const model = await load(await earlier.save(), { backend });
  await earlier.dispose();
  try {
    const rest = await model.fit(data, { epochs: fit.epochs - 1, batchSize: fit.batchSize, shuffle: false });
    assertRanOn(backend, model);
    assertClose([...first.stepLosses, ...rest.stepLosses], expected.stepLosses, TOLERANCE, 'losses');

    const { loss, losses, confusion } = await model.evaluate(data, { batchSize: 4 });
    assertRanOn(backend, model);
    const [kind, amount] = expected.finalLosses;
    const unweighted = [kind / lossWeights[0], amount / lossWeights[1]];
    assertClose(
      [...losses.map((entry) => entry.loss), loss],
      [...unweighted, kind + amount],
      TOLERANCE,
      'final losses',
    );
    assertClose(confusion.flat(), expected.confusion.flat(), 0, 'confusion');
  } finally {
    await model.dispose();
  }
}
