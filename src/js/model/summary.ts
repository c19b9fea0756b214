// Shapes, parameters, work and memory, layer by layer.
import { describe, integer, list, object, record } from '../checks/check.js';
import { elementCount, shapeText } from '../checks/tensor.js';
import { batchSize as checkBatchSize } from '../checks/training.js';
import type { Feed, TrainerSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { LayerSummary, Optimizer, Summary } from '../types.js';
import { type Core, listLayers, trainingNodes } from './core.js';
import { DEFAULT_BATCH_SIZE } from './evaluate.js';
import { fitsShape } from './feeds.js';
import { completeOptimizer } from './recipe.js';
import { describeTask } from './targets.js';

const summaryOptions = object({}, { batchSize: checkBatchSize, inputShapes: record(list(integer(1))) });

const total = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0);

/** One sample for each input, unless `shapes` says otherwise. `call` is for messages. */
export function sampleFeeds({ facts }: Core, shapes: Record<string, number[]>, call: string): Feed[] {
  const stranger = Object.keys(shapes).find((name) => !facts.inputs.some((input) => input.name === name));
  if (stranger !== undefined)
    throw new ConvletError('INVALID_OPTION', `${call}: the model has no input named ${describe(stranger)}.`);
  return facts.inputs.map(({ name, type, shape: declared }) => {
    const shape = Object.hasOwn(shapes, name)
      ? shapes[name]
      : declared?.map((size, axis) => size ?? (axis === 0 ? 1 : NaN));
    if (!shape || shape.includes(NaN) || (declared && !fitsShape(shape, declared))) {
      throw new ConvletError(
        'INVALID_OPTION',
        `${call}: give inputShapes a shape for ${describe(name)} that fits ${shapeText(declared ?? [])}.`,
      );
    }
    return { tensor: name, type, shape };
  });
}

/** The training step that `fit` would take by default, for when there are no data. Within a turn. */
export async function nominalStep(
  core: Core,
  feed: Feed,
  batchSize = DEFAULT_BATCH_SIZE,
  optimizer?: Optimizer,
): Promise<TrainerSettings> {
  const { loss, shape } = await describeTask(core, feed, core.traits.loss);
  return {
    feed,
    loss,
    batchSize,
    targetSize: elementCount(loss.type === 'crossEntropy' ? shape.slice(0, -1) : shape),
    optimizer: completeOptimizer(optimizer, core.traits.training.optimizer),
    frozen: [...core.traits.frozen],
    trainingNodes: trainingNodes(core),
  };
}

async function trainingBytes(core: Core, feeds: Feed[], batchSize?: number): Promise<number | null> {
  if (feeds.length !== 1) return null;
  try {
    return await core.link.call('stepBytes', await nominalStep(core, feeds[0], batchSize));
  } catch (error) {
    if (error instanceof ConvletError && error.code !== 'INTERNAL') return null;
    throw error;
  }
}

export function summarize(core: Core, given: unknown): Promise<Summary> {
  const { batchSize, inputShapes = {} } = summaryOptions(given, 'summary');
  const feeds = sampleFeeds(core, inputShapes, 'summary');
  return core.link.turn(async () => {
    const { shapes, flops, workingBytes } = await core.link.call('survey', feeds);
    const { frozen } = core.traits;
    const count = (belongs: (parameter: Core['facts']['parameters'][number]) => boolean): number =>
      total(core.facts.parameters.filter(belongs).map(({ shape }) => elementCount(shape)));

    const layers = listLayers(core).flatMap(({ name, type, isBuilt, nodes, tensor }): LayerSummary[] => {
      const shape = shapes.get(tensor);
      if (!shape) return [];
      const sample = shape.length === 4 ? [shape[2], shape[3], shape[1]] : shape.slice(1);
      const layer = { name, type, outputShape: isBuilt ? sample : shape, trainable: !frozen.has(name) };
      const work = total(nodes.map((node) => flops.get(node) ?? 0));
      return [
        {
          ...layer,
          parameters: count(({ layer }) => layer === name),
          flops: work,
          activationBytes: 4 * elementCount(shape),
        },
      ];
    });
    const parameters = count(() => true);
    return {
      layers,
      parameters,
      trainableParameters: count(({ layer, isStatistic }) => !isStatistic && !frozen.has(layer)),
      flops: total([...flops.values()]),
      weightBytes: 4 * parameters,
      inferenceBytes: workingBytes,
      trainingBytes: await trainingBytes(core, feeds, batchSize),
    };
  });
}
