// Makes a new model of a backbone and new layers.
import { anything, boolean, type Check, integer, list, object, record, refuse, string } from '../checks/check.js';
import { checkLayers, layerName } from '../checks/layers.js';
import { labels, randomSeed, seed, task } from '../checks/model.js';
import type { HeadRequest } from '../engine/module.js';
import { type Core, cores, findTensor } from '../model/core.js';
import { feedOfSize, nominalFeed } from '../model/feeds.js';
import { defaultTraits, frozenNames, type Traits } from '../model/traits.js';
import type { Model } from '../types.js';

// The size that is assumed for a backbone's free height and width.
const NOMINAL_IMAGE_SIZE = 224;

// Metadata under these keys credits the backbone's authors, so a model with a new head keeps it.
const CREDIT_KEY = /licen[cs]e|author|copyright|attribution/i;

/** Gives the backbone's tensors by the names under which the layers read them. */
const at: Check<Record<string, string>> = (value, where) => {
  if (typeof value !== 'object') return { input: string(value, where) };
  const tensors = record(string)(value, where);
  const names = Object.keys(tensors);
  if (names.length === 0) refuse(where, 'a name, or an object of one or more names', value);
  for (const name of names) layerName(name, `${where}: a key`);
  return tensors;
};

const headDescription = object(
  { at, layers: anything },
  { seed, labels, task, freeze: boolean, size: list(integer(1, 2 ** 13), 2, 2) },
);

/** `open` makes the model on the engine's thread. */
export async function withHead(
  core: Core,
  head: unknown,
  open: (request: HeadRequest, traits: Traits) => Promise<Model>,
): Promise<Model> {
  const { at, layers: given, freeze = true, size, ...chosen } = headDescription(head, 'withHead');
  const tensors = Object.values(at).map((name) => {
    // An imported graph has too many names to list, so the engine answers an unknown one with the nearest.
    const isLayer = core.layers.some((layer) => layer.name === name);
    return isLayer || !core.traits.isImported ? findTensor(core, name).tensor : name;
  });
  const names = Object.keys(at);
  const taken = new Set(core.facts.nodes.flatMap(({ name, outputs }) => [name, ...outputs]));
  const { layers, specs } = checkLayers(given, taken, names);
  const sample = size ? feedOfSize(core, size) : nominalFeed(core, 1, NOMINAL_IMAGE_SIZE);
  const own = { seed: chosen.seed ?? randomSeed(), labels: chosen.labels ?? null, task: chosen.task };

  const added = new Set(layers.map(({ name }) => name));
  const { preprocessing, assumesPreprocessing, inputs, isImported, frozen } = core.traits;
  const notes = Object.fromEntries(Object.entries(core.traits.notes).filter(([key]) => CREDIT_KEY.test(key)));
  const traits: Traits = {
    ...defaultTraits(),
    ...own,
    ...{ preprocessing, assumesPreprocessing, inputs, isImported, notes },
    layers: [...core.traits.layers.filter(({ name }) => !added.has(name)), ...layers],
  };
  const model = await core.link.turn(async () => {
    await core.link.call('commit');
    return open({ tensors, names, sample, fixesSize: size !== undefined, layers: specs, seed: own.seed }, traits);
  });
  // Only the engine knows which of the old layers came before the cut.
  const present = cores.get(model)!.layers.map(({ name }) => name);
  traits.layers = traits.layers.filter(({ name }) => present.includes(name));
  const backbone = present.filter((name) => !added.has(name));
  traits.frozen = new Set([...backbone.filter((name) => freeze || frozen.has(name)), ...frozenNames(layers)]);
  return model;
}
