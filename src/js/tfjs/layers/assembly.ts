// Applies the layers of a topology to its inputs. Each step becomes a layer like those that `sequential` builds: its nodes
// are named after it, and the image that leaves it is NCHW.
import { describe } from '../../checks/check.js';
import { MAX_LAYERS, type NamedLayer } from '../../checks/layers.js';
import { findNonFinite, fitsShape, shapeText } from '../../checks/tensor.js';
import { ElementType } from '../../engine/module.js';
import { calculate } from '../../translation/arithmetic.js';
import { invalid } from '../../translation/faults.js';
import { type ImportedGraph, type Size, UniqueNames, type Value } from '../../translation/graph.js';
import { toChannelsFirst, toChannelsLast } from '../../translation/layout.js';
import { reshape } from '../../translation/shapes.js';
import { sizeOf } from '../../translation/slicing.js';
import type { StoredTensor } from '../weights.js';
import type { Context, Step } from './step.js';
import { type Constant, type Entry, isModel, type Reference, referencesOf, tooLarge } from './topology.js';
import { type Place, placesIn, WeightNames } from './weight-names.js';

/** A layer may be applied many times, and may take several steps. */
const MAX_VISITS = 4 * MAX_LAYERS;

interface Scope extends Place {
  isTrainable: boolean;
}

export class Assembly {
  readonly layers: NamedLayer[] = [];
  readonly weightNames: WeightNames;
  readonly #graph: ImportedGraph;
  readonly #tensors: Map<string, StoredTensor>;
  readonly #isChannelsFirst: boolean;
  readonly #layerNames = new UniqueNames();
  /** By stored name, so that a layer which is applied twice has one set of weights. */
  readonly #weights = new Map<string, Value>();
  #visits = 0;

  /** If the model `isChannelsFirst`, its images are NCHW in Keras too. */
  constructor(graph: ImportedGraph, tensors: Map<string, StoredTensor>, isChannelsFirst: boolean) {
    this.#graph = graph;
    this.#tensors = tensors;
    this.#isChannelsFirst = isChannelsFirst;
    this.weightNames = new WeightNames([...tensors.keys()]);
    // What lies outside of all layers is written under this name.
    this.#layerNames.take('graph');
  }

  /** From Keras's layout to the one that values have between layers. */
  betweenLayers(x: Value): Value {
    return x.shape.length === 4 && !this.#isChannelsFirst && !x.data ? toChannelsFirst(x) : x;
  }

  asInKeras(x: Value): Value {
    return x.shape.length === 4 && !this.#isChannelsFirst && !x.data ? toChannelsLast(x) : x;
  }

  apply(entry: Entry, inputs: Value[], place: Place, isOuterTrainable = true): Value[] {
    if (++this.#visits > MAX_VISITS) throw tooLarge();
    const scope = { ...place, isTrainable: isOuterTrainable && entry.isTrainable };
    if (entry.className === 'InputLayer') return inputs;
    if (entry.className === 'TimeDistributed') return this.#applyOverTime(entry, inputs, scope);
    if (!isModel(entry)) return this.#applyLayer(entry, inputs, scope);
    if (entry.className !== 'Sequential') return this.#applyGraph(entry, inputs, scope);
    const places = placesIn(entry, scope);
    return entry.inner.reduce((values, next) => this.apply(next, values, places.get(next)!, scope.isTrainable), inputs);
  }

  #applyGraph(model: Entry, inputs: Value[], scope: Scope): Value[] {
    const [entries, places] = [new Map(model.inner.map((entry) => [entry.name, entry])), placesIn(model, scope)];
    const [entrances, exits] = ['input_layers', 'output_layers'].map((key) =>
      referencesOf(model.settings.get(key), key),
    );
    const refusal = ([name]: readonly [string, ...unknown[]], problem: string) =>
      invalid(`The layer ${describe(name)} ${problem}.`);
    if (entrances.length !== inputs.length)
      throw refusal([model.name], `takes ${entrances.length} inputs, but is given ${inputs.length}`);

    // Some writers count a nested model's own graph as its first call.
    const lastCalls = new Map<string, number>();
    const references = [
      ...exits,
      ...model.inner.flatMap(({ calls }) => calls.flat().filter((source) => Array.isArray(source))),
    ];
    for (const [name, call] of references) lastCalls.set(name, Math.max(call, lastCalls.get(name) ?? 0));

    // Null for a call that waits for its sources.
    const results = new Map<string, Value[] | null>();
    const given = new Map(entrances.map(([name], index) => [name, [inputs[index]]]));
    const keyOf = ([name, call]: Reference) => `${call} ${name}`;
    const resultsOf = (reference: Reference) => given.get(reference[0]) ?? results.get(keyOf(reference));
    const valueOf = (source: Reference | Constant): Value => {
      if (!Array.isArray(source)) return this.#graph.literal(ElementType.float, source.shape, source.values);
      const value = resultsOf(source)![source[2]];
      if (!value) throw refusal(source, `has no output ${source[2]}`);
      return value;
    };

    // A stack of its own, since a chain of layers can be longer than the call stack allows.
    const pending = exits.toReversed();
    for (let reference; (reference = pending.pop());) {
      if (resultsOf(reference)) continue;
      const [name, number] = reference;
      const entry = entries.get(name);
      const sources = entry?.calls[number - Math.max(lastCalls.get(name)! + 1 - entry.calls.length, 0)];
      if (!sources?.length) throw refusal(reference, 'is used but not defined');
      const missing = sources.find((source): source is Reference => Array.isArray(source) && !resultsOf(source));
      if (missing) {
        results.set(keyOf(reference), null);
        if (resultsOf(missing) === null) throw refusal(missing, 'depends on itself');
        pending.push(reference, missing);
      } else {
        results.set(keyOf(reference), this.apply(entry!, sources.map(valueOf), places.get(entry!)!, scope.isTrainable));
      }
    }
    return exits.map(valueOf);
  }

  /** The steps of time join the batch for as long as the wrapped layer works. */
  #applyOverTime(entry: Entry, inputs: Value[], scope: Scope): Value[] {
    const restOf = (x: Value, start: number) => x.shape.slice(start).map((_, axis) => sizeOf(x, start + axis));
    const fold: Step['apply'] = ({ inputs: [x] }) =>
      reshape(x, [calculate('Mul', sizeOf(x, 0), sizeOf(x, 1)), ...restOf(x, 2)]);
    const unfold: Step['apply'] = ({ inputs: [y], layerInputs: [x] }) =>
      reshape(y, [sizeOf(x, 0), sizeOf(x, 1), ...restOf(y, 1)]);
    const [[inner, place]] = placesIn(entry, scope);
    const frames = this.#applyStep(
      `${entry.name}_reshape`,
      entry,
      { type: 'reshape', apply: fold },
      [inputs, inputs],
      scope,
    );
    const results = this.apply(inner, frames, place, scope.isTrainable);
    return this.#applyStep(entry.name, entry, { type: 'reshape', apply: unfold }, [results, inputs], scope);
  }

  #applyLayer(entry: Entry, layerInputs: Value[], scope: Scope): Value[] {
    const positions = new Map<string, number>();
    return entry.steps.reduce((inputs, step, index) => {
      const name = index < entry.steps.length - 1 ? `${entry.name}_${step.type}` : entry.name;
      return this.#applyStep(name, entry, step, [inputs, layerInputs], scope, positions);
    }, layerInputs);
  }

  /** `positions` counts the weights that each part of the layer has taken. */
  #applyStep(
    wanted: string,
    entry: Entry,
    step: Step,
    sources: Value[][],
    scope: Scope,
    positions = new Map<string, number>(),
  ): Value[] {
    const graph = this.#graph;
    const { type, activation } = step;
    const name = this.#layerNames.take(
      wanted
        .replace(/^input$/, 'input_2')
        .replaceAll(':', '_')
        .slice(0, 190) || type,
    );
    this.layers.push({
      type,
      name,
      ...(activation && { activation }),
      ...(!scope.isTrainable && { trainable: false }),
    } as NamedLayer);
    const weight: Context['weight'] = (shape, ...roles) => {
      const part = roles[0].slice(0, roles[0].lastIndexOf('/') + 1);
      const position = positions.get(part) ?? 0;
      positions.set(part, position + 1);
      return this.#weight(
        this.weightNames.find(scope, roles, position),
        shape,
        `${name}:${roles[0].slice(part.length)}`,
      );
    };
    return graph.within(name, entry.className, () => {
      const [inputs, layerInputs] = sources.map((values) => values.map((x) => this.asInKeras(x)));
      const [first, ...others] = [step.apply({ inputs, layerInputs, weight })].flat();
      const rest = others.map((x) => this.betweenLayers(x));
      const result = this.betweenLayers(first);
      // A layer's result is that of its last node, which later layers must not reach past.
      const endsLayer = graph.isLatest(result) && !result.planar && !sources[0].includes(result);
      return [endsLayer ? result : graph.node('Identity', [result]), ...rest];
    });
  }

  #weight(stored: string, expected: readonly Size[], name: string): Value {
    const { shape, data } = this.#tensors.get(stored)!;
    if (!fitsShape(shape, expected) || shape.includes(0)) {
      throw invalid(`${describe(stored)} has the shape ${shapeText(shape)}, but needs ${shapeText(expected)}.`);
    }
    if (!this.#weights.has(stored)) {
      const floats = data instanceof Float32Array ? data : Float32Array.from(data);
      if (findNonFinite(floats) >= 0) throw invalid(`${describe(stored)} holds numbers that are not finite.`);
      this.#weights.set(stored, this.#graph.constant(ElementType.float, shape, floats, name));
    }
    return this.#weights.get(stored)!;
  }
}
