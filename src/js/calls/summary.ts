// Shapes, parameters, work and memory, layer by layer.
import { object } from '../checks/check.js';
import { elementCount } from '../checks/tensor.js';
import type { Feed, NetworkFacts } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import { type Core } from '../model/core.js';
import type { LayerSummary, Summary, TensorSummary } from '../types.js';
import { jobFields, nominalStep, sampleFeeds } from './nominal-work.js';
import { weightKeys } from './weights.js';

const summaryOptions = object({}, { batchSize: jobFields.batchSize, inputShapes: jobFields.inputShapes });

const total = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0);

async function trainingBytes(core: Core, feeds: Feed[], batchSize?: number): Promise<number | null> {
  if (feeds.length !== 1) return null;
  try {
    return await core.link.call('stepBytes', await nominalStep(core, feeds[0], batchSize));
  } catch (error) {
    if (error instanceof ConvletError && error.code !== 'INTERNAL') return null;
    throw error;
  }
}

function listTensors(core: Core): TensorSummary[] {
  const keys = weightKeys(core);
  const owners = new Map(core.layers.flatMap(({ name, nodes }) => nodes.map((node) => [node, name])));
  const place = ({ tensor, layer, shape }: NetworkFacts['constants'][number]) => ({
    name: tensor,
    layer: owners.get(layer) ?? layer,
    shape: [...shape],
  });
  return [
    ...core.facts.parameters.map((parameter, index): TensorSummary => ({
      ...place(parameter),
      kind: parameter.isStatistic ? 'statistic' : 'weight',
      key: keys[index],
    })),
    ...core.facts.constants.map((constant): TensorSummary => ({ ...place(constant), kind: 'constant', key: null })),
  ];
}

export function summarize(core: Core, given: unknown): Promise<Summary> {
  const { batchSize, inputShapes = {} } = summaryOptions(given, 'summary');
  const feeds = sampleFeeds(core, inputShapes, 'summary');
  return core.link.turn(async () => {
    const { shapes, flops, workingBytes } = await core.link.call('analyzeForward', feeds);
    const { frozen } = core.traits;
    const count = (belongs: (parameter: Core['facts']['parameters'][number]) => boolean): number =>
      total(core.facts.parameters.filter(belongs).map(({ shape }) => elementCount(shape)));

    const layers = core.layers.flatMap(({ name, type, isBuilt, nodes, tensor }): LayerSummary[] => {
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
      tensors: listTensors(core),
      parameters,
      trainableParameters: count(({ layer, isStatistic }) => !isStatistic && !frozen.has(layer)),
      flops: total([...flops.values()]),
      weightBytes: 4 * parameters,
      inferenceBytes: workingBytes,
      trainingBytes: await trainingBytes(core, feeds, batchSize),
    };
  });
}
