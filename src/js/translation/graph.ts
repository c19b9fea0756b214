// The ONNX graph that an importer writes. Its values know their types, and their shapes as far as the file tells them.
import { describe } from '../checks/check.js';
import { elementCount, shapeText } from '../checks/tensor.js';
import { ElementType, type GraphAttribute } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import { GraphWriter } from '../graph-writer.js';
import type { Traits } from '../model/traits.js';
import { requireSize } from '../sources/model-files.js';
import { invalid, plainName, UnsupportedModel } from './faults.js';

/** What an importer makes of a file. */
export interface Translation {
  graph: ImportedGraph;
  traits?: Partial<Traits>;
  /** That of the input's images, if the format settles it. */
  layout?: 'nhwc' | 'nchw';
}

/** Null for a size that is known only when the model runs. */
export type Size = number | null;

export type Attributes = Record<string, GraphAttribute>;

export type ConstantData =
  Float32Array | Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array | BigInt64Array;

export interface Value {
  readonly graph: ImportedGraph;
  readonly type: number;
  readonly shape: readonly Size[];
  /** Of a constant. */
  readonly data?: ConstantData;
  /** The elements of a few integers or booleans, such as a shape. Null for one that is not known. */
  readonly known?: readonly Size[];
  /** The same elements with the last axis second, if this value is only their transpose. */
  planar?: Value;
  /** The name that it should have in the ONNX graph. */
  name?: string;
}

/** What a node gives. By default it is like the first input. */
export type Result = Partial<Pick<Value, 'type' | 'shape' | 'known'>>;

interface Node {
  name: string;
  opType: string;
  inputs: readonly (Value | undefined)[];
  outputs: Value[];
  attributes: Attributes;
}

// These three are the engine's limits.
const MAX_NODES = 100_000;
const MAX_AXES = 8;
const MAX_ELEMENTS = 2 ** 29 - 1;
/** Most nodes are transposes that turn out to be unused. */
const MAX_WRITTEN_NODES = 4 * MAX_NODES;
const MOST_KNOWN_ELEMENTS = 64;

/** `getWeights` calls a weight after its node, so such a node gets the name of the file's operator. */
const WEIGHTED = /^(Conv|ConvTranspose|Gemm|MatMul|\w+Normalization|PRelu|LSTM|GRU|RNN)$/;

export const isKnown = (sizes: readonly Size[]): sizes is number[] => !sizes.includes(null);

export const countOf = (shape: readonly Size[]): Size => (isKnown(shape) ? elementCount(shape) : null);

/** The elements of a constant, for a setting that must be one. */
export function numbersOf({ data }: Value, what: string): number[] {
  if (!data) throw new ConvletError('UNSUPPORTED', `${what} computed as the model runs`);
  if (data.length > 2 ** 16) throw invalid(`There are ${data.length} numbers for ${what}.`);
  return Array.from(data as ArrayLike<number | bigint>, Number);
}

function arrayOf(type: number, values: readonly number[]): ConstantData {
  if (type === ElementType.float) return Float32Array.from(values);
  if (!values.every(Number.isInteger)) throw invalid(`${describe(values)} are no whole numbers.`);
  if (type === ElementType.int64) return BigInt64Array.from(values, (value) => BigInt(value));
  if (type === ElementType.int32) return Int32Array.from(values);
  if (type === ElementType.int16) return Int16Array.from(values);
  if (type === ElementType.uint16) return Uint16Array.from(values);
  if (type === ElementType.int8) return Int8Array.from(values);
  if (type === ElementType.uint8 || type === ElementType.bool) return Uint8Array.from(values);
  throw new ConvletError('UNSUPPORTED', `numbers of ONNX's type ${type}`);
}

function checkShape(shape: readonly Size[]): void {
  if (shape.some((size) => size !== null && !(Number.isInteger(size) && size >= 0))) {
    throw invalid(`A tensor would have the shape ${shapeText(shape.slice(0, 2 * MAX_AXES))}.`);
  }
  if (shape.length > MAX_AXES || elementCount(shape.map((size) => size || 1)) > MAX_ELEMENTS) {
    const limits = `${MAX_AXES} axes and ${MAX_ELEMENTS} elements`;
    const shown = shapeText(shape.slice(0, 2 * MAX_AXES));
    throw new ConvletError('LIMIT_EXCEEDED', `A tensor of shape ${shown} passes the limits of ${limits}.`);
  }
}

const tooManyNodes = () => new ConvletError('LIMIT_EXCEEDED', `The model becomes more than ${MAX_NODES} ONNX nodes.`);

/** Gives each wanted name, or that name with a number if it is taken. */
export class UniqueNames {
  readonly #uses = new Map<string, number>();

  take(wanted: string): string {
    const stem = wanted.replace(/\p{Surrogate}/gu, '_') || '_';
    let name = stem;
    while (this.#uses.has(name)) {
      this.#uses.set(stem, this.#uses.get(stem)! + 1);
      name = `${stem}_${this.#uses.get(stem)}`;
    }
    this.#uses.set(name, 1);
    return name;
  }
}

export class ImportedGraph {
  readonly #format: string;
  readonly #nodes: Node[] = [];
  readonly #inputs: Value[] = [];
  readonly #outputs: Value[] = [];
  readonly #literals = new Map<string, Value>();
  readonly #derived = new Map<Value, Map<string, Value>>();
  readonly #ports = new Set<Value>();
  #derivedBytes = 0;
  #scope = 'graph';

  /** `format` names the file's format in messages. */
  constructor(format: string) {
    this.#format = format;
  }

  input(name: string, type: number, shape: readonly Size[]): Value {
    checkShape(shape);
    const value = { graph: this, type, shape, name };
    this.#inputs.push(value);
    this.#ports.add(value);
    return value;
  }

  output(name: string, value: Value): void {
    const isComputedHere = !value.data && !this.#ports.has(value);
    const port = isComputedHere ? value : this.node('Identity', [value]);
    port.name = name;
    this.#outputs.push(port);
    this.#ports.add(port);
  }

  /** The data are not copied. Only a constant with a name can count as a weight. */
  constant(type: number, shape: readonly number[], data: ConstantData, name?: string): Value {
    checkShape(shape);
    if (data.length !== elementCount(shape)) {
      throw invalid(`${data.length} values do not fill the shape ${shapeText(shape)}.`);
    }
    const isFew = type !== ElementType.float && type !== ElementType.float16 && data.length <= MOST_KNOWN_ELEMENTS;
    const known = isFew ? Array.from(data as ArrayLike<number | bigint>, Number) : undefined;
    return { graph: this, type, shape, data, name, known: known?.every(Number.isSafeInteger) ? known : undefined };
  }

  /** A few numbers of a formula. Equal ones are stored once. */
  literal(type: number, shape: readonly number[], values: readonly number[]): Value {
    const key = `${type} ${shape.join()} ${values.join()}`;
    if (!this.#literals.has(key)) this.#literals.set(key, this.constant(type, shape, arrayOf(type, values)));
    return this.#literals.get(key)!;
  }

  scalar(value: number, type: number = ElementType.float): Value {
    return this.literal(type, [], [value]);
  }

  integers(values: readonly number[], type: number = ElementType.int64): Value {
    return this.literal(type, [values.length], values);
  }

  /** A result whose elements are all known becomes a constant. */
  node(opType: string, inputs: Node['inputs'], result: Result = {}, attributes: Attributes = {}): Value {
    const { type = inputs[0]!.type, shape = inputs[0]!.shape, known } = result;
    if (known && isKnown(known) && isKnown(shape)) return this.literal(type, shape, known);
    return this.nodes(opType, inputs, [result], attributes)[0];
  }

  /** One node with several outputs. */
  nodes(opType: string, inputs: Node['inputs'], results: readonly Result[], attributes: Attributes = {}): Value[] {
    if (this.#nodes.length >= MAX_WRITTEN_NODES) throw tooManyNodes();
    const name = `${this.#scope}:${opType}${this.#nodes.length}`;
    const outputs = results.map(({ type = inputs[0]!.type, shape = inputs[0]!.shape, known }, index): Value => {
      checkShape(shape);
      const kept = known && known.length <= MOST_KNOWN_ELEMENTS ? known : undefined;
      return { graph: this, type, shape, known: kept, name: index === 0 ? name : `${name}_${index}` };
    });
    this.#nodes.push({ name, opType, inputs, outputs, attributes });
    return outputs;
  }

  /** Makes another form of a value only once, so that a weight which several nodes read stays one weight. */
  derived(source: Value, form: string, make: () => Value): Value {
    const forms = this.#derived.get(source) ?? new Map<string, Value>();
    this.#derived.set(source, forms);
    if (!forms.has(form)) {
      const value = make();
      if (value.data && value.data !== source.data) requireSize((this.#derivedBytes += value.data.byteLength));
      forms.set(form, value);
    }
    return forms.get(form)!;
  }

  /** Whether the latest node gives this value. */
  isLatest(value: Value): boolean {
    return this.#nodes.at(-1)?.outputs[0] === value;
  }

  /** Translates one operator of the file. Its nodes, its first result and its errors are named after it. */
  within<Results extends readonly unknown[]>(name: string, operator: string, translate: () => Results): Results {
    const [outer, first] = [this.#scope, this.#nodes.length];
    this.#scope = name;
    try {
      const results = translate();
      const result = results[0] as Value | undefined;
      const own = this.#nodes.slice(first);
      const last = own.find(({ outputs }) => outputs[0] === (result?.planar ?? result));
      const main = own.find(({ opType }) => WEIGHTED.test(opType)) ?? last;
      if (main) main.name = name;
      if (last && !this.#ports.has(last.outputs[0])) last.outputs[0].name = name;
      return results;
    } catch (error) {
      if (!(error instanceof ConvletError) || error instanceof UnsupportedModel) throw error;
      const { code, message } = error;
      if (code === 'UNSUPPORTED') throw new UnsupportedModel(this.#format, [{ node: name, operator, reason: message }]);
      throw new ConvletError(code, `${describe(name)} (${plainName(operator)}): ${message}`);
    } finally {
      this.#scope = outer;
    }
  }

  /** Writes the nodes and constants that the outputs need. */
  write(): GraphWriter {
    const needed = new Set<Value | undefined>(this.#outputs);
    const nodes = this.#nodes.toReversed().filter(({ inputs, outputs }) => {
      if (!outputs.some((value) => needed.has(value))) return false;
      for (const value of inputs) needed.add(value);
      return true;
    });
    if (nodes.length > MAX_NODES) throw tooManyNodes();

    const writer = new GraphWriter(`${this.#format} model`);
    const [tensorNames, nodeNames] = [new UniqueNames(), new UniqueNames()];
    const names = new Map<Value, string>();
    let storedBytes = 0;
    function nameOf(value?: Value): string {
      if (!value) return '';
      if (names.has(value)) return names.get(value)!;
      // The word "constant" keeps a tensor from being taken for a weight.
      const name = tensorNames.take(value.name ?? 'constant');
      names.set(value, name);
      if (!value.data) return name;
      requireSize((storedBytes += value.data.byteLength));
      return writer.initializer(name, value.shape as number[], value.data, value.type);
    }
    const sizesOf = (port: Value) => port.shape.map((size, axis) => size ?? `${nameOf(port)}_${axis}`);
    for (const port of this.#inputs) writer.input(nameOf(port), sizesOf(port), port.type);
    for (const port of this.#outputs) writer.output(nameOf(port), sizesOf(port), port.type);
    for (const { name, opType, inputs, outputs, attributes } of nodes.reverse()) {
      writer.node(opType, nodeNames.take(name), inputs.map(nameOf), attributes, outputs.map(nameOf));
    }
    return writer;
  }
}
