// What an operator's translation sees of its node. It notes which attributes were read, so that none is ignored.
import { type Check, describe, list, plainObject } from '../../checks/check.js';
import { invalid, plainName, unsupported } from '../../translation/faults.js';
import { type ImportedGraph, numbersOf, type Value } from '../../translation/graph.js';
import { type NodeDef, numberOf, textOf, typeOf } from './definition.js';

/** A TensorList or TensorArray, which exists only while its loop is unrolled. */
export interface TensorList {
  elements: readonly (Value | undefined)[];
}

export type Operand = Value | TensorList;

export type Operator = (node: Node) => Operand | Operand[];

/** Types and counts, which the inputs show too, and hints for TensorFlow's own runtime. */
const IRRELEVANT =
  /^(_.*|T.*|[NU]|Index|SrcT|\w*_?d?type|num_(host_)?args|use_cudnn_on_gpu|grad_[abxy]|validate_indices|incompatible_shape_error|bad_indices_policy)$/;

/** Whether it is false, zero or empty, which is what a later version's attribute is by default. */
const isBlank = (value: unknown): boolean =>
  typeof value === 'object' && value !== null ? Object.values(value).every(isBlank) : !value || value === '0';

export class Node {
  readonly graph: ImportedGraph;
  readonly #attributes: NodeDef['attributes'];
  readonly #operands: readonly Operand[];
  readonly #read = new Set<string>();

  constructor(graph: ImportedGraph, { attributes }: NodeDef, operands: readonly Operand[]) {
    this.graph = graph;
    this.#attributes = attributes;
    this.#operands = operands;
  }

  get inputCount(): number {
    return this.#operands.length;
  }

  operand(index: number): Operand {
    const operand = this.#operands.at(index);
    if (!operand) throw invalid(`It has only ${this.#operands.length} inputs.`);
    return operand;
  }

  input(index: number): Value {
    const operand = this.operand(index);
    if ('elements' in operand) throw unsupported('a list of tensors as its input');
    return operand;
  }

  /** From `start` on. */
  inputs(start = 0): Value[] {
    return this.#operands.slice(start).map((_, index) => this.input(start + index));
  }

  list(index: number): TensorList['elements'] {
    const operand = this.operand(index);
    if (!('elements' in operand)) throw unsupported('a list of tensors that is stored as a constant');
    return operand.elements;
  }

  /** The elements of an input that must be a constant. `what` names it. */
  constants(index: number, what: string): number[] {
    return numbersOf(this.input(index), what);
  }

  constant(index: number, what: string): number {
    const numbers = this.constants(index, what);
    if (numbers.length !== 1) throw invalid(`There are ${numbers.length} numbers for ${what}.`);
    return numbers[0];
  }

  flag(key: string): boolean {
    return this.#field(key, 'b') === true;
  }

  integer(key: string, fallback = 0): number {
    const value = numberOf(this.#field(key, 'i') ?? fallback, key);
    if (!Number.isInteger(value)) throw invalid(`${key} must be a whole number, but is ${value}.`);
    return value;
  }

  float(key: string, fallback: number): number {
    return numberOf(this.#field(key, 'f') ?? fallback, key);
  }

  text(key: string): string | undefined {
    const value = this.#field(key, 's');
    return value === undefined ? undefined : textOf(value, key);
  }

  /** The first choice is the default. */
  word<const Choice extends string>(key: string, ...choices: Choice[]): Choice {
    const word = this.text(key) ?? choices[0];
    if (!choices.includes(word as Choice)) throw unsupported(`${key} ${describe(word)}`);
    return word as Choice;
  }

  integers(key: string): number[] {
    return this.#list(key, 'i', numberOf);
  }

  words(key: string): string[] {
    return this.#list(key, 's', textOf);
  }

  type(key: string, fallback?: string): number {
    return typeOf(this.#field(key, 'type') ?? fallback);
  }

  /** For attributes that do not bear on the result. */
  dismiss(...keys: string[]): void {
    for (const key of keys) this.#read.add(key);
  }

  /** Refuses the attributes that nothing has read. */
  finish(): void {
    const unread = Object.entries(this.#attributes).filter(
      ([key, value]) => !this.#read.has(key) && !IRRELEVANT.test(key) && !isBlank(value),
    );
    if (unread.length > 0) throw unsupported(`the attribute ${unread.map(([key]) => plainName(key)).join(', ')}`);
  }

  #field(key: string, kind: string): unknown {
    this.#read.add(key);
    return Object.hasOwn(this.#attributes, key) ? this.#attributes[key][kind] : undefined;
  }

  #list<T>(key: string, kind: string, item: Check<T>): T[] {
    return list(item, 0, 64)(plainObject(this.#field(key, 'list') ?? {}, key)[kind] ?? [], key);
  }
}
