// Builds a model from a list of layers.
import { openModel } from './calls/model.js';
import { anything, type Check, integer, list, object, refuse } from './checks/check.js';
import { checkLayers } from './checks/layers.js';
import { labels, modelFields, randomSeed, seed, task } from './checks/model.js';
import { preprocessing } from './checks/preprocessing.js';
import { defaultTraits, frozenNames } from './model/traits.js';
import type { Model, ModelDescription, ModelOptions } from './types.js';

const FREE = -1;

const input: Check<number[]> = (value, where) => {
  const sizes = list((size, at) => (size === null ? FREE : integer(1)(size, at)), 1, 3)(value, where);
  const mayBeFree = sizes.length === 3 ? 2 : 0;
  return sizes.includes(FREE, mayBeFree)
    ? refuse(where, "sizes of which only an image's height and width are null", value)
    : sizes;
};

const modelDescription = object({ input, layers: anything }, { seed, labels, task, preprocessing });
const modelOptions = object({}, modelFields);

/** Each layer reads the one before it, or those that its `inputs` name. The last one gives the model's output. */
export async function sequential(description: ModelDescription, options: ModelOptions = {}): Promise<Model> {
  const given = modelDescription(description, 'sequential');
  const settings = modelOptions(options, "sequential's options");
  const { layers, specs } = checkLayers(given.layers);
  const traits = {
    ...defaultTraits(),
    seed: given.seed ?? randomSeed(),
    labels: given.labels ?? null,
    task: given.task,
    preprocessing: { layout: 'nhwc' as const, ...(given.preprocessing ?? { scale: 1 / 255 }) },
    assumesPreprocessing: !given.preprocessing,
    layers,
    isImported: false,
    frozen: new Set(frozenNames(layers)),
  };
  return openModel(
    (host) => host.assembleModel(given.input, specs, traits.seed, settings),
    () => traits,
    settings,
  );
}
