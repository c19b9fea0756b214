// What the parts of a model share, and its layers as the user names them.
import type { ModelLink } from '../bridge/model-link.js';
import { describe, suggest } from '../checks/check.js';
import type { LayerEntry, NetworkFacts } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { ByteTensor } from '../images/prepare.js';
import type { Optimizer, Pixels } from '../types.js';
import type { Traits } from './traits.js';

/** What the loader of a classifier, a detector or a segmenter tells of its model. */
export interface PhotoTask {
  kind: 'classes' | 'boxes' | 'masks';
  /** Makes the model's input of a photo. */
  fit(pixels: Pixels, signal?: AbortSignal): Promise<ByteTensor>;
}

export interface Core {
  link: ModelLink;
  facts: NetworkFacts;
  layers: LayerEntry[];
  traits: Traits;
  photoTask?: PhotoTask;
}

/** Whether the graph rounds its activations to integers. */
export const isQuantized = ({ nodes }: NetworkFacts): boolean =>
  nodes.some(({ opType }) => /^(Dynamic)?Quantize|^QLinear|^QGemm|Integer/.test(opType));

/** The core of each Model, through which the tasks, live views and command line reach its internals. */
export const cores = new WeakMap<object, Core>();

function unknownName(name: string, layers: LayerEntry[], kinds: string): ConvletError {
  const choices = layers.map((layer) => layer.name);
  return new ConvletError(
    'INVALID_OPTION',
    `The model has no ${kinds} named ${describe(name)}. ${suggest(name, choices)}`,
  );
}

export function requireLayers({ layers }: Core, names: readonly string[]): void {
  const unexpected = names.find((name) => !layers.some((layer) => layer.name === name));
  if (unexpected !== undefined) throw unknownName(unexpected, layers, 'layer');
}

export function requireRatedLayers(core: Core, optimizer?: Optimizer): void {
  const names = optimizer?.layerRates?.flatMap(({ layers }) => layers) ?? [];
  requireLayers(core, names);
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (repeated !== undefined) {
    throw new ConvletError('INVALID_OPTION', `optimizer.layerRates has the layer ${describe(repeated)} twice.`);
  }
}

/** The tensor that a name stands for: a layer's output, or the ONNX tensor of that name. */
export function findTensor({ facts, layers }: Core, name: string): { tensor: string; isBuilt: boolean } {
  const layer = layers.find((entry) => entry.name === name);
  if (layer?.isBuilt) return layer;
  if (facts.nodes.some(({ outputs }) => outputs.includes(name))) return { tensor: name, isBuilt: false };
  if (layer) return layer;
  throw unknownName(name, layers, 'layer or tensor');
}

/** The batch norm and dropout nodes that behave as in training. */
export function trainingNodes(core: Core, trainingMode?: boolean): string[] {
  const active = core.layers.filter(({ name, isBuilt }) => (trainingMode ?? isBuilt) && !core.traits.frozen.has(name));
  const names = new Set(active.flatMap(({ nodes }) => nodes));
  return core.facts.nodes
    .filter(({ name, opType }) => names.has(name) && (opType === 'BatchNormalization' || opType === 'Dropout'))
    .map(({ name }) => name);
}
