// Timing and compiling a kind of work before there are data for it.
import { describe, object, oneOf } from '../checks/check.js';
import { inputShapes } from '../checks/model.js';
import { elementCount, fitsShape, shapeText, wholeShape } from '../checks/tensor.js';
import { batchSize, optimizer } from '../checks/training.js';
import type { Feed, TrainerSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { NominalWork } from '../host/workloads.js';
import { type Core, requireRatedLayers, trainingNodes } from '../model/core.js';
import { feedTensor, soleInput, withCount } from '../model/feeds.js';
import { completeOptimizer, DEFAULT_BATCH_SIZE } from '../model/recipe.js';
import { scoresRequest } from '../model/scores.js';
import { isCategorical, ownLoss } from '../model/task.js';
import { completeLoss, analyzeOutput } from '../samples/output-form.js';
import type { BackendChoice, BenchmarkOptions, Optimizer } from '../types.js';

export const jobFields = { mode: oneOf('training', 'inference'), batchSize, inputShapes };
const jobOptions = object({}, jobFields);
const benchmarkOptions = object({}, { ...jobFields, optimizer });

/** One sample for each input, unless `shapes` says otherwise. `call` is for messages. */
export function sampleFeeds({ facts }: Core, shapes: Record<string, number[]>, call: string): Feed[] {
  const unexpected = Object.keys(shapes).find((name) => !facts.inputs.some((input) => input.name === name));
  if (unexpected !== undefined)
    throw new ConvletError('INVALID_OPTION', `${call}: the model has no input named ${describe(unexpected)}.`);
  return facts.inputs.map((input) => {
    const { name, type, shape: declared } = input;
    const shape = wholeShape(input, shapes);
    if (!shape || (declared && !fitsShape(shape, declared))) {
      throw new ConvletError(
        'INVALID_OPTION',
        `${call}: give inputShapes a shape for ${describe(name)} that fits ${shapeText(declared ?? [])}.`,
      );
    }
    return { tensor: name, type, shape };
  });
}

/** The training step that `fit` would take by default, for when there are no data. */
export async function nominalStep(
  core: Core,
  feed: Feed,
  batchSize = DEFAULT_BATCH_SIZE,
  optimizer?: Optimizer,
): Promise<TrainerSettings> {
  requireRatedLayers(core, optimizer);
  const form = await analyzeOutput(core, [feed], []);
  const loss = completeLoss(ownLoss(core) ?? { type: 'crossEntropy' }, form);
  return {
    inputs: [{ feed }],
    targets: [{ size: elementCount(isCategorical(loss) ? form.scores.slice(0, -1) : form.shape) }],
    losses: [{ ...loss, outputs: [form.tensor], targets: [0] }],
    batchSize,
    optimizer: completeOptimizer(optimizer, core.traits.training.optimizer),
    frozen: [...core.traits.frozen],
    trainingNodes: trainingNodes(core),
  };
}

/** What `fit` or `run` would do with floats. */
export async function nominalWork(core: Core, options: BenchmarkOptions, call: string): Promise<NominalWork> {
  const { mode = 'training', batchSize, inputShapes = {}, optimizer } = options;
  const feeds = sampleFeeds(core, inputShapes, call);
  if (mode === 'training') {
    soleInput(core);
    return { step: await nominalStep(core, withCount(feeds[0], 1), batchSize, optimizer) };
  }
  return {
    inference: {
      feeds: batchSize ? feeds.map((feed) => withCount(feed, batchSize)) : feeds,
      wanted: core.facts.outputs.map(({ name }) => ({ tensor: name })),
    },
  };
}

/** The feed that one image would have in place of these floats, if the model takes images. */
function asPixels(core: Core, { shape }: Feed): Feed | undefined {
  const [, a, b, c] = shape;
  const orders =
    shape.length === 4
      ? [
          [1, a, b, c],
          [1, b, c, a],
        ]
      : [];
  for (const order of orders) {
    try {
      return feedTensor(core, { data: new Uint8Array(elementCount(order)), shape: order }, 'warmUp', true).feed;
    } catch (error) {
      if (!(error instanceof ConvletError)) throw error;
    }
  }
  return undefined;
}

/** The same work on images, which compiles to something else: pixels are converted, and `classify` adds a softmax. */
function pixelVariant(core: Core, work: NominalWork): NominalWork | undefined {
  const floats = 'step' in work ? work.step.inputs[0].feed : work.inference.feeds[0];
  const feed = floats && asPixels(core, floats);
  if (!feed) return undefined;
  if ('step' in work) return { step: { ...work.step, inputs: [{ feed }] } };
  const classifies =
    floats.shape[0] === 1 && core.facts.outputs.length === 1 && core.facts.outputs[0].shape?.length === 2;
  return classifies ? { inference: { feeds: [feed], wanted: [], ...scoresRequest(core) } } : undefined;
}

export function benchmark(core: Core, given: unknown): Promise<BackendChoice> {
  const options = benchmarkOptions(given, 'benchmark');
  return core.link.turn(async () => core.link.call('benchmark', await nominalWork(core, options, 'benchmark')));
}

export function warmUp(core: Core, given: unknown): Promise<void> {
  const options = jobOptions(given, 'warmUp');
  return core.link.turn(async () => {
    const work = await nominalWork(core, { mode: 'inference', ...options }, 'warmUp');
    await core.link.call('warmUp', work);
    const variant = pixelVariant(core, work);
    if (variant) await core.link.call('warmUp', variant);
  });
}
