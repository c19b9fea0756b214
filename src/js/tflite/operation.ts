// One operator of the file, as the rule that translates it sees it.
import { elementCount } from '../checks/tensor.js';
import { ElementType } from '../engine/module.js';
import { invalid } from '../translation/faults.js';
import { type ImportedGraph, numbersOf, type Value } from '../translation/graph.js';
import { requireRank } from '../translation/layout.js';
import { reshape } from '../translation/shapes.js';
import type { Operator, Tensor } from './file.js';
import { dequantizeBias, transposeWeights } from './quantization.js';
import type { TensorValues } from './values.js';

/** Gives an operator's results from the real values of its inputs. They are quantised afterwards. */
export type Rule = (operation: Operation) => Value | Value[];

export type Rules = Record<string, Rule>;

export class Operation {
  readonly graph: ImportedGraph;
  readonly operator: Operator;
  readonly #values: TensorValues;

  constructor(operator: Operator, values: TensorValues) {
    this.graph = values.graph;
    this.operator = operator;
    this.#values = values;
  }

  has(input: number): boolean {
    return this.operator.inputs[input] !== undefined;
  }

  input(index: number): Value {
    return this.#values.real(this.#tensor(index));
  }

  inputs(): Value[] {
    return this.operator.inputs.map((_, index) => this.input(index));
  }

  /** An input in its own type, even if it is quantised. */
  stored(index: number): Value {
    return this.#values.stored(this.#tensor(index));
  }

  /** An input that must be a constant. */
  numbers(index: number, what: string): number[] {
    return numbersOf(this.input(index), what);
  }

  number(index: number, what: string): number {
    const numbers = this.numbers(index, what);
    if (numbers.length !== 1) throw invalid(`There are ${numbers.length} numbers for ${what}.`);
    return numbers[0];
  }

  /** The filter and the bias of a linear operator on `x`. `order` arranges the filter's axes. */
  weights(x: Value, filterIndex: number, order: readonly number[], biasIndex: number): [Value, Value | undefined] {
    requireRank(this.input(filterIndex), order.length, 'The filter');
    const filter = transposeWeights(this.input(filterIndex), order);
    if (!this.has(biasIndex)) return [filter, undefined];
    const bias = reshape(this.input(biasIndex), [-1]);
    if (!bias.data) return [filter, bias];
    const shape = bias.shape as number[];
    this.#values.reserve(4 * elementCount(shape));
    if (bias.type !== ElementType.float) return [filter, dequantizeBias(bias, x, filter)];
    // Converters store equal biases once, but each learns on its own.
    return [filter, this.graph.constant(bias.type, shape, bias.data, bias.name)];
  }

  /** The file's account of a result. */
  output(index = 0): Tensor {
    if (index < this.operator.outputs.length) return this.operator.outputs[index];
    throw invalid(`It lacks output ${index}.`);
  }

  // The options, by their slots in the schema.

  /** An enum or a boolean. */
  byte(slot: number): number {
    return this.operator.options?.byte(slot) ?? 0;
  }

  int(slot: number, fallback = 0): number {
    return this.operator.options?.int(slot, fallback) ?? fallback;
  }

  ints(slot: number): number[] {
    return this.operator.options?.ints(slot) ?? [];
  }

  float(slot: number): number {
    return this.operator.options?.float(slot) ?? 0;
  }

  #tensor(index: number): Tensor {
    const tensor = this.operator.inputs[index];
    if (!tensor) throw invalid(`It lacks input ${index}.`);
    return tensor;
  }
}
