// What the parts of a model share, and its layers as the user names them.
import type { ModelLink } from '../bridge/model-link.js';
import { describe, suggest } from '../checks/check.js';
import type { NetworkFacts } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Traits } from './traits.js';

export interface Core {
  link: ModelLink;
  facts: NetworkFacts;
  traits: Traits;
}

/** By Model, for the package's other entry points. */
export const cores = new WeakMap<object, Core>();

/** A layer that was built here, or an imported node. */
export interface LayerEntry {
  name: string;
  type: string;
  isBuilt: boolean;
  nodes: string[];
  /** The tensor that leaves it. A built layer's images are NCHW there. */
  tensor: string;
}

export function listLayers({ facts, traits }: Core): LayerEntry[] {
  const built = new Map(traits.layers.map((layer) => [layer.name, layer]));
  const entries = new Map<string, LayerEntry>();
  for (const { name, opType, outputs } of facts.nodes) {
    const layer = built.get(name.split(':')[0]);
    if (layer) {
      const nodes = [...(entries.get(layer.name)?.nodes ?? []), name];
      entries.set(layer.name, { name: layer.name, type: layer.type, isBuilt: true, nodes, tensor: outputs[0] });
    } else if (traits.isImported && opType !== 'Constant') {
      entries.set(name, { name, type: opType, isBuilt: false, nodes: [name], tensor: outputs[0] });
    }
  }
  return [...entries.values()];
}

function unknownName(name: string, layers: LayerEntry[], kinds: string): ConvletError {
  const choices = layers.map((layer) => layer.name);
  return new ConvletError(
    'INVALID_OPTION',
    `The model has no ${kinds} named ${describe(name)}. ${suggest(name, choices)}`,
  );
}

export function requireLayers(core: Core, names: readonly string[]): void {
  const layers = listLayers(core);
  const stranger = names.find((name) => !layers.some((layer) => layer.name === name));
  if (stranger !== undefined) throw unknownName(stranger, layers, 'layer');
}

/** The tensor that a name stands for: a layer's output, or the ONNX tensor of that name. */
export function findTensor(core: Core, name: string, layers = listLayers(core)): { tensor: string; isBuilt: boolean } {
  const layer = layers.find((entry) => entry.name === name);
  if (layer?.isBuilt) return layer;
  if (core.facts.nodes.some(({ outputs }) => outputs.includes(name))) return { tensor: name, isBuilt: false };
  if (layer) return layer;
  throw unknownName(name, layers, 'layer or tensor');
}

/** The batch norm and dropout nodes that behave as in training. */
export function trainingNodes(core: Core, trainingMode?: boolean): string[] {
  const active = listLayers(core).filter(
    ({ name, isBuilt }) => (trainingMode ?? isBuilt) && !core.traits.frozen.has(name),
  );
  const names = new Set(active.flatMap(({ nodes }) => nodes));
  return core.facts.nodes
    .filter(({ name, opType }) => names.has(name) && (opType === 'BatchNormalization' || opType === 'Dropout'))
    .map(({ name }) => name);
}
