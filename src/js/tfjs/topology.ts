// Flattens a Keras topology, sequential, functional or nested, into one list of our layers.
import { anything, boolean, describe, integer, list, plainObject, string } from '../checks/check.js';
import { MAX_LAYERS } from '../checks/layers.js';
import { ConvletError } from '../errors.js';
import type { FloatTensor, Layer } from '../types.js';
import { findTranslation, type Step } from './layers.js';
import { Settings } from './settings.js';

const MAX_NESTING = 32;
const CONTAINERS = ['Sequential', 'Model', 'Functional'];

export interface Translated {
  input: unknown[];
  layers: Layer[];
  /** By `layer/role`. */
  weights: Record<string, FloatTensor>;
}

/** `path` is the layer's name behind those of the models that it is nested in; `position` counts its weights. */
export type FindWeight = (path: string[], roles: string[], position: number) => FloatTensor;

interface Entry {
  className: string;
  name: string;
  config: Record<string, unknown>;
  /** For each time that the layer is applied, what it is applied to. */
  calls: { sources: Reference[]; options: Record<string, unknown> }[];
}

type Reference = [layer: string, call: number];

/** A tensor between layers. The rank counts the batch. */
interface Flow {
  name: string;
  rank: number;
}

interface Scope {
  path: string[];
  trainable: boolean;
}

function referenceOf(value: unknown): Reference {
  const [name, call] = list(anything, 2)(value, 'A reference to a layer');
  return [string(name, "A layer's name"), integer(0)(call, "A reference's node")];
}

/** One reference, or a list of them. */
function referencesOf(value: unknown, where: string): Reference[] {
  const items = list(anything, 1)(value, where);
  return typeof items[0] === 'string' ? [referenceOf(items)] : items.map(referenceOf);
}

function callOf(value: unknown): Entry['calls'][number] {
  if (Array.isArray(value)) {
    const options: unknown = (typeof value[0] === 'string' ? value : (value[0] as unknown[] | undefined))?.[3];
    return { sources: referencesOf(value, 'An inbound node'), options: plainObject(options ?? {}, "A call's options") };
  }
  // Keras 3 stores the call's arguments.
  const { args, kwargs } = plainObject(value, 'An inbound node');
  const history = (tensor: unknown) =>
    plainObject(plainObject(tensor, 'An argument').config, 'An argument').keras_history;
  return {
    sources: list(anything, 1)(args, 'args').flat().map(history).map(referenceOf),
    options: plainObject(kwargs ?? {}, 'kwargs'),
  };
}

function entryOf(value: unknown): Entry {
  const fields = plainObject(value, 'A layer');
  const className = string(fields.class_name ?? fields.className, "A layer's class_name");
  // Before Keras 2.2.3, a Sequential's config was the list of its layers.
  const config = Array.isArray(fields.config)
    ? { layers: fields.config }
    : plainObject(fields.config, "A layer's config");
  const calls = findTranslation(className) || CONTAINERS.includes(className) ? callOf : lenientCallOf;
  return {
    className,
    name: string(fields.name ?? config.name ?? className, "A layer's name"),
    config,
    calls: list(calls)(fields.inbound_nodes ?? fields.inboundNodes ?? [], 'inbound_nodes'),
  };
}

/** An unknown layer may take anything. It is reported for its class, and not for that. */
function lenientCallOf(value: unknown): Entry['calls'][number] {
  try {
    return callOf(value);
  } catch {
    return { sources: [], options: {} };
  }
}

const layersOf = ({ config }: Entry): Entry[] => list(entryOf, 1)(config.layers, "A model's layers");

/** The shape of the model's first input, with the batch. */
function inputShapeOf(model: Entry, depth = 0): unknown {
  const entries = layersOf(model);
  const first = entries.find(({ className }) => className === 'InputLayer') ?? entries[0];
  const settings = new Settings(first.config);
  const shape = settings.get<unknown>('batch_input_shape') ?? settings.get<unknown>('batch_shape');
  const isNested = CONTAINERS.includes(first.className) && depth < MAX_NESTING;
  return shape ?? model.config.build_input_shape ?? (isNested ? inputShapeOf(first, depth + 1) : undefined);
}

const tooLarge = () =>
  new ConvletError(
    'LIMIT_EXCEEDED',
    `The model has more than ${MAX_LAYERS} layers, or nests more than ${MAX_NESTING} deep.`,
  );

class Flattening {
  readonly layers: Layer[] = [];
  readonly weights = new Map<string, FloatTensor>();
  readonly problems = new Set<string>();
  readonly #names = new Set(['input']);
  readonly #findWeight: FindWeight;
  readonly #kerasVersion: number;
  #visits = 0;

  constructor(findWeight: FindWeight, kerasVersion: number) {
    this.#findWeight = findWeight;
    this.#kerasVersion = kerasVersion;
  }

  apply(entry: Entry, inputs: Flow[], outer: Scope): Flow {
    const scope = {
      path: [...outer.path, entry.name],
      trainable: outer.trainable && boolean(entry.config.trainable ?? true, 'trainable'),
    };
    if (++this.#visits > 2 * MAX_LAYERS || this.layers.length >= MAX_LAYERS || scope.path.length > MAX_NESTING)
      throw tooLarge();
    if (entry.className === 'InputLayer') return inputs[0];
    if (entry.className === 'Sequential')
      return layersOf(entry).reduce((flow, next) => this.apply(next, [flow], scope), inputs[0]);
    return CONTAINERS.includes(entry.className)
      ? this.#applyGraph(entry, inputs, scope)
      : this.#applyLayer(entry, inputs, scope);
  }

  #report({ className, name }: Entry, problem: string): void {
    this.problems.add(`${describe(name)} (${describe(className).slice(1, -1)}): ${problem}`);
  }

  #applyGraph(model: Entry, inputs: Flow[], scope: Scope): Flow {
    const entries = new Map(layersOf(model).map((entry) => [entry.name, entry]));
    const settings = new Settings(model.config);
    const [entrances, exits] = ['input_layers', 'output_layers'].map((key) => referencesOf(settings.get(key), key));
    if (entrances.length !== inputs.length) this.#report(model, `${entrances.length} inputs`);
    if (exits.length > 1) this.#report(model, `${exits.length} outputs`);

    // Some writers count a nested model's own graph as its first call.
    const lastCalls = new Map<string, number>();
    for (const [name, call] of [
      ...exits,
      ...[...entries.values()].flatMap(({ calls }) => calls.flatMap(({ sources }) => sources)),
    ]) {
      lastCalls.set(name, Math.max(call, lastCalls.get(name) ?? 0));
    }
    // Null for a call that waits for its sources.
    const flows = new Map<string, Flow | null>();
    const keyOf = ([name, number]: Reference) => `${number} ${name}`;
    const flowOf = (reference: Reference): Flow | null | undefined => {
      const entrance = entrances.findIndex(([name]) => name === reference[0]);
      return entrance >= 0 ? (inputs[entrance] ?? inputs[0]) : flows.get(keyOf(reference));
    };
    const refusal = ([name]: Reference, problem: string) =>
      new ConvletError('INVALID_MODEL', `The layer ${describe(name)} ${problem}.`);

    // A stack of its own, since a chain of layers can be longer than the call stack allows.
    const pending = exits.toReversed();
    for (let reference; (reference = pending.pop());) {
      if (flowOf(reference)) continue;
      const [name, number] = reference;
      const entry = entries.get(name);
      const call = entry?.calls[number - Math.max(lastCalls.get(name)! + 1 - entry.calls.length, 0)];
      if (!call) throw refusal(reference, 'is used but not defined');
      const missing = call.sources.find((source) => !flowOf(source));
      if (missing) {
        flows.set(keyOf(reference), null);
        if (flowOf(missing) === null) throw refusal(missing, 'depends on itself');
        pending.push(reference, missing);
        continue;
      }
      for (const [option, value] of Object.entries(call.options)) {
        if (value !== null && !(option === 'training' && value === false) && findTranslation(entry.className)) {
          this.#report(entry, `a call with ${describe(option)} set to ${describe(value)}`);
        }
      }
      const sources = call.sources.map((source) => flowOf(source)!);
      flows.set(keyOf(reference), this.apply(entry, sources.length > 0 ? sources : inputs, scope));
    }
    return flowOf(exits[0])!;
  }

  #applyLayer(entry: Entry, inputs: Flow[], { path, trainable }: Scope): Flow {
    const translate = findTranslation(entry.className);
    if (!translate) {
      this.#report(entry, 'this kind of layer');
      return inputs[0];
    }
    const settings = new Settings(entry.config);
    settings.get('trainable');
    const rank = Math.max(...inputs.map((flow) => flow.rank));
    let position = 0;
    const weight = (...roles: string[]) => this.#findWeight(path, roles, position++);
    const steps = translate({ settings, rank, kerasVersion: this.#kerasVersion, weight });
    for (const problem of settings.finish()) this.#report(entry, problem);

    // Keras lets a vector meet an image, as in a squeeze-and-excitation block.
    const widen = (): Step => ({
      layer: { type: 'reshape', targetShape: [...Array<number>(rank - 2).fill(1), -1] },
      rank,
    });
    let flows = inputs.map((flow) =>
      flow.rank === 2 && rank > 2 ? this.#emit(`${flow.name}_widened`, widen(), [flow], true) : flow,
    );
    steps.forEach((step, index) => {
      flows = [
        this.#emit(index < steps.length - 1 ? `${entry.name}_${step.layer.type}` : entry.name, step, flows, trainable),
      ];
    });
    return flows[0];
  }

  #emit(wanted: string, { layer, weights = {}, rank }: Step, inputs: Flow[], trainable: boolean): Flow {
    const stem = wanted.replace(/[:\p{Surrogate}]/gu, '_').slice(0, 190) || layer.type;
    let name = stem;
    for (let number = 2; this.#names.has(name); number++) name = `${stem}_${number}`;
    this.#names.add(name);
    this.layers.push({ ...layer, name, inputs: inputs.map((flow) => flow.name), ...(!trainable && { trainable }) });
    for (const [role, tensor] of Object.entries(weights)) this.weights.set(`${name}/${role}`, tensor);
    return { name, rank: rank ?? inputs[0].rank };
  }
}

export function translateTopology(topology: unknown, findWeight: FindWeight): Translated {
  const fields = plainObject(topology, 'modelTopology');
  const model = entryOf(fields.model_config ?? fields.modelConfig ?? fields);
  if (!CONTAINERS.includes(model.className)) {
    throw new ConvletError(
      'UNSUPPORTED',
      `The model is of the custom class ${describe(model.className)}. Export it to ONNX.`,
    );
  }
  const shape = list(anything, 2)(inputShapeOf(model), "The model's input shape");
  // TF.js writes its own version there, behind its name.
  const flattening = new Flattening(
    findWeight,
    typeof fields.keras_version === 'string' ? parseInt(fields.keras_version) : NaN,
  );
  if (shape.length > 4) flattening.problems.add(`the input: ${shape.length - 1} axes beside the batch`);
  flattening.apply(model, [{ name: 'input', rank: shape.length }], { path: [], trainable: true });

  const { layers, weights, problems } = flattening;
  if (problems.size > 0) {
    const lines = [...problems].map((problem) => `\n  ${problem}`).join('');
    throw new ConvletError(
      'UNSUPPORTED',
      `The TF.js model needs what Convlet lacks. Exporting it to ONNX may help.${lines}`,
    );
  }
  return { input: shape.slice(1), layers, weights: Object.fromEntries(weights) };
}
