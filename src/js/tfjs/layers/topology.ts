// Reads a Keras topology, sequential, functional or nested, and lists all in it that is not supported.
import { anything, boolean, describe, integer, list, plainObject, string } from '../../checks/check.js';
import { MAX_LAYERS } from '../../checks/layers.js';
import { ConvletError } from '../../errors.js';
import { plainName, UnsupportedModel } from '../../translation/faults.js';
import type { Obstacle } from '../../types.js';
import { RANDOM_LAYERS } from './features.js';
import { Settings, type Writer, writerOf } from './settings.js';
import type { Step } from './step.js';
import { LAYER_READERS } from './table.js';

const MAX_NESTING = 32;
const MAX_AXES = 8;
const MODELS = ['Sequential', 'Model', 'Functional'];

/** One output of one call of a layer. */
export type Reference = [layer: string, call: number, output: number];

/** A number or an array in the arithmetic that a model's author wrote between layers. */
export interface Constant {
  shape: number[];
  values: number[];
}

/** A layer, or a model with the layers in it. */
export interface Entry {
  className: string;
  name: string;
  settings: Settings;
  isTrainable: boolean;
  /** For each time that it is applied, what it is applied to. */
  calls: (Reference | Constant)[][];
  steps: Step[];
  /** Of a model, or the one that TimeDistributed wraps. */
  inner: Entry[];
}

export const tooLarge = () =>
  new ConvletError(
    'LIMIT_EXCEEDED',
    `The model has more than ${MAX_LAYERS} layers, or nests more than ${MAX_NESTING} deep.`,
  );

export const isModel = ({ className }: Entry): boolean => MODELS.includes(className);

function referenceOf(value: unknown): Reference {
  const [name, call, output = 0] = list(anything, 2)(value, 'A reference to a layer');
  return [
    string(name, "A layer's name"),
    integer(0)(call, "A reference's node"),
    integer(0)(output, "A reference's tensor"),
  ];
}

/** One reference, or lists and dictionaries of them. */
export function referencesOf(value: unknown, where: string): Reference[] {
  const items = list(anything, 1)(Array.isArray(value) ? value : Object.values(plainObject(value, where)), where);
  return typeof items[0] === 'string' ? [referenceOf(items)] : items.flatMap((item) => referencesOf(item, where));
}

/** Undefined unless the value is a number, or lists of numbers alone. */
function constantOf(value: unknown): Constant | undefined {
  const values = [value].flat(1 + MAX_AXES);
  if (values.length === 0 || !values.every((item) => typeof item === 'number')) return undefined;
  const shape = [];
  for (let first = value; Array.isArray(first); first = first[0]) shape.push(first.length);
  return { shape, values };
}

/** A constant, a reference of Keras 2 or a tensor of Keras 3, or a list of those. */
function sourcesOf(value: unknown): Entry['calls'][number] {
  const constant = constantOf(value);
  if (constant) return [constant];
  if (!Array.isArray(value)) {
    const config = plainObject(plainObject(value, 'An argument').config, 'An argument');
    return 'value' in config ? sourcesOf(config.value) : [referenceOf(config.keras_history)];
  }
  if (value[0] === '_CONSTANT_VALUE') return sourcesOf(value[2]);
  return typeof value[0] === 'string' ? [referenceOf(value)] : value.flatMap(sourcesOf);
}

/** Keras 3 may record its random layers' default of `training`, which is true, and overrides that in `predict`. */
const mayRecordTraining = ({ className, settings }: Entry): boolean =>
  settings.writer.kerasMajor >= 3 && RANDOM_LAYERS.includes(className);

/** Keras 3 stores a call's arguments. Keras 2 stores references, each with the call's options. */
function callOf(value: unknown, entry: Entry, refuse: (problem: string) => void): Entry['calls'][number] {
  const { args, kwargs } = Array.isArray(value)
    ? { args: value, kwargs: (typeof value[0] === 'string' ? value : (value[0] as unknown[] | undefined))?.[3] }
    : plainObject(value, 'An inbound node');
  const sources = sourcesOf(list(anything, 1)(args, 'args'));
  for (const [option, given] of Object.entries(plainObject(kwargs ?? {}, "A call's options"))) {
    if (
      [given].flat().every((item) => item === null) ||
      option === 'name' ||
      (option === 'training' && (given === false || mayRecordTraining(entry)))
    )
      continue;
    if (option === 'y' || (option === 'initial_state' && sources.length === 1)) sources.push(...sourcesOf(given));
    else refuse(`a call with ${describe(option)} set to ${describe(given)}`);
  }
  return sources;
}

class TopologyReader {
  readonly obstacles: Obstacle[] = [];
  readonly #writer: Writer;
  #count = 0;

  constructor(writer: Writer) {
    this.#writer = writer;
  }

  read(value: unknown, depth: number): Entry {
    const fields = plainObject(value, 'A layer');
    const className = string(fields.class_name ?? fields.className, "A layer's class_name");
    // Before Keras 2.2.3, a Sequential's config was the list of its layers.
    const config = Array.isArray(fields.config)
      ? { layers: fields.config }
      : plainObject(fields.config, "A layer's config");
    const name = string(fields.name ?? config.name ?? className, "A layer's name");
    const [settings, isTrainable] = [
      new Settings(config, this.#writer),
      boolean(config.trainable ?? true, 'trainable'),
    ];
    const entry: Entry = { className, name, settings, isTrainable, calls: [], steps: [], inner: [] };
    const refuse = (reason: string) => void this.obstacles.push({ node: name, operator: className, reason });
    if (depth > MAX_NESTING) throw tooLarge();

    if (isModel(entry))
      entry.inner = list(anything, 1)(config.layers, "A model's layers").map((layer) => this.read(layer, depth + 1));
    else if (className === 'TimeDistributed') entry.inner = [this.read(config.layer, depth + 1)];
    else if (className !== 'InputLayer') {
      if (++this.#count > MAX_LAYERS) throw tooLarge();
      const reader = LAYER_READERS.get(className);
      if (!reader) {
        refuse(depth === 1 ? 'a model of a custom class' : 'this kind of layer');
        return entry;
      }
      try {
        entry.steps = [reader(settings)].flat();
      } catch (error) {
        if (!(error instanceof ConvletError)) throw error;
        throw new ConvletError(error.code, `${describe(name)} (${plainName(className)}): ${error.message}`);
      }
      settings.finish().forEach(refuse);
    }
    const calls = list(anything)(fields.inbound_nodes ?? fields.inboundNodes ?? [], 'inbound_nodes');
    entry.calls = className === 'InputLayer' ? [] : calls.map((call) => callOf(call, entry, refuse));
    return entry;
  }
}

export function readTopology(topology: Record<string, unknown>): Entry {
  const reader = new TopologyReader(writerOf(topology));
  const model = reader.read(topology.model_config ?? topology.modelConfig ?? topology, 1);
  if (reader.obstacles.length > 0) throw new UnsupportedModel('TF.js', reader.obstacles);
  return model;
}

/** The entry and all within it. */
export const allEntries = (entry: Entry): Entry[] => [entry, ...entry.inner.flatMap(allEntries)];
