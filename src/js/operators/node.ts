// What an operator's function sees of its node, and how it writes other nodes.
import {
  type Composer,
  ElementType,
  type GraphAttribute,
  type InputArray,
  type LibraryNode,
} from '../engine/module.js';
import { Attributes } from './attributes.js';
import { type HostTensor, typeOfArray } from './host-tensor.js';
import { NeedsValues, requireFit, requireSupported, requireValid, requireWithin } from './refusals.js';
import { checkedAxis, type Shape, tableSize, tabulate } from './shapes.js';
import { type Operand, Value } from './value.js';

/** For all the nodes of one graph together. Nothing can interrupt the writing, so this bounds its time. */
const MOST_NODES = 200_000;

/** Shared by a node and those in its subgraphs. */
export interface Progress {
  depth: number;
  /** How many have been written for the outermost, and for the whole graph. */
  nodes: number;
  total: number;
  /** Whether to make up the values that are not known, in place of blocking. */
  guesses: boolean;
}

export interface Operator {
  /** These two are as in src/formats/onnx/operator.h. By default there is one input, and no attribute. */
  inputs?: string;
  attributes?: string;
  lower: (node: NodeContext) => Value | Value[];
  /** For an operator that is computed on the host, between two stages. */
  compute?: (inputs: (HostTensor | undefined)[], attributes: Attributes) => HostTensor[];
}

export class NodeContext extends Attributes {
  readonly opset: number;
  readonly progress: Progress;
  readonly source: LibraryNode;
  readonly #composer: Composer;
  readonly #constants = new Map<string, Value>();
  #nextName = 0;

  constructor(source: LibraryNode, opset: number, composer: Composer, progress: Progress) {
    super(source);
    this.source = source;
    this.opset = opset;
    this.progress = progress;
    this.#composer = composer;
  }

  optional(index: number): Value | undefined {
    return this.source.inputs[index] ? this.#value(`${index}`) : undefined;
  }

  input(index: number): Value {
    const value = this.optional(index);
    requireValid(value, `Input ${index} is missing`);
    return value;
  }

  /** An input of floats. If `rank` is given, it must have so many axes. */
  floats(index: number, rank?: number): Value {
    const value = this.input(index);
    requireSupported(value.isFloat, `Input ${index} is supported only as floating-point numbers`);
    requireFit(rank === undefined || value.rank === rank, `Input ${index} must have ${rank} axes`, value.shape);
    return value;
  }

  /** The inputs from `first` on. */
  rest(first: number): Value[] {
    return this.source.inputs.slice(first).map((_, index) => this.input(first + index));
  }

  hasOutput(index: number): boolean {
    return Boolean(this.source.outputs[index]);
  }

  /** The attribute "axis". */
  axis(rank: number, fallback: number): number {
    return checkedAxis(this.integer('axis', fallback), rank);
  }

  /** Blocks the node unless the values are known. `subject` names them for the message. */
  read(value: Value, subject: string): HostTensor {
    const { type, shape } = value;
    if (value.isKnown) return { type, shape, data: this.#composer.read(value.name) };
    if (!this.progress.guesses) throw new NeedsValues(subject);
    const count = tableSize(shape);
    return { type, shape, data: value.isFloat ? new Float32Array(count).fill(1) : new BigInt64Array(count).fill(1n) };
  }

  knownTensor(index: number): HostTensor {
    return this.read(this.input(index), `The values of "${this.source.inputs[index]}"`);
  }

  /** The values of an input that decides a shape. They are never made up, since wrong ones would be a fault. */
  known(index: number): number[] {
    if (!this.input(index).isKnown) throw new NeedsValues(`The values of "${this.source.inputs[index]}"`);
    return Array.from(this.knownTensor(index).data as ArrayLike<number | bigint>, Number);
  }

  knownNumber(index: number): number {
    requireValid(this.input(index).count === 1, `Input ${index} must have one element`);
    return this.known(index)[0];
  }

  /** Writes a node of the newest opset. A number takes the type of the last input that is a Value. */
  op(opType: string, inputs: readonly (Operand | undefined)[], attributes?: Record<string, GraphAttribute>): Value {
    return this.ops(1, opType, inputs, attributes)[0];
  }

  /** The same for a node with `count` outputs. */
  ops(
    count: number,
    opType: string,
    inputs: readonly (Operand | undefined)[],
    attributes: Record<string, GraphAttribute> = {},
  ): Value[] {
    const type = inputs.findLast((input) => input instanceof Value)?.type;
    const names = inputs.map((input) => (typeof input === 'number' ? this.scalar(input, type) : input)?.name ?? '');
    const outputs = this.#newNames(count, count);
    this.#composer.addNode({ name: '', opType, inputs: names, outputs, attributes });
    return outputs.map((name) => this.#value(name));
  }

  /** Writes the nodes of the subgraph in this attribute. */
  call(attribute: string, inputs: readonly Value[]): Value[] {
    const subgraph = this.subgraph(attribute);
    requireValid(inputs.length === subgraph.inputs.length, `The ${attribute} must have ${inputs.length} inputs`);
    const outputs = this.#newNames(subgraph.outputs.length, subgraph.nodes.length + 1);
    this.#composer.addSubgraph(
      attribute,
      inputs.map(({ name }) => name),
      outputs,
    );
    return outputs.map((name) => this.#value(name));
  }

  constant(data: InputArray, shape: Shape = [data.length], type = typeOfArray(data)): Value {
    const tensor = { name: '', type: typeOfArray(data), shape, data };
    return this.op('Constant', [], { value: { tensor } }).cast(type);
  }

  scalar(value: number, type: number = ElementType.float): Value {
    const data = () => (type === ElementType.float ? Float32Array.of(value) : BigInt64Array.of(BigInt(value)));
    return this.#once(`${type} ${value}`, () => this.constant(data(), [], type));
  }

  /** A list of int64, such as a shape. */
  list(values: readonly number[]): Value {
    return this.#once(`[${values.join()}]`, () => this.op('Constant', [], { value_ints: values }));
  }

  filled(shape: Shape, value: number, type: number): Value {
    return this.scalar(value, type).expand(shape);
  }

  /** A constant of int32, from each element's position. */
  integerTable(shape: Shape, element: (position: number[]) => number): Value {
    return this.constant(tabulate(Int32Array, shape, element), shape);
  }

  floatTable(shape: Shape, element: (position: number[]) => number): Value {
    return this.constant(tabulate(Float32Array, shape, element), shape);
  }

  /** 0, 1, ..., count - 1 */
  iota(count: number, type: number = ElementType.int32): Value {
    return this.#once(`iota ${count}`, () => this.integerTable([count], ([i]) => i)).cast(type);
  }

  concat(parts: readonly Value[], axis: number): Value {
    return parts.length === 1 ? parts[0] : this.op('Concat', parts, { axis });
  }

  /** Joins values of one shape along a new axis. */
  stack(parts: readonly Value[], axis: number): Value {
    return this.concat(
      parts.map((part) => part.unsqueeze(axis)),
      axis,
    );
  }

  #value(name: string): Value {
    return new Value(this, name, this.#composer.describe(name));
  }

  #once(key: string, make: () => Value): Value {
    if (!this.#constants.has(key)) this.#constants.set(key, make());
    return this.#constants.get(key)!;
  }

  #newNames(count: number, nodes: number): string[] {
    this.progress.nodes += nodes;
    requireWithin((this.progress.total += nodes), MOST_NODES, 'or more nodes, with those written out before it');
    return Array.from({ length: count }, () => `t${this.#nextName++}`);
  }
}
