// The value that each tensor of the file has in the ONNX graph. That of a quantised tensor is its real value.
import { describe } from '../checks/check.js';
import { ElementType } from '../engine/module.js';
import { requireSize } from '../sources/model-files.js';
import { cast } from '../translation/cast.js';
import { invalid, unsupported } from '../translation/faults.js';
import type { ImportedGraph, Value } from '../translation/graph.js';
import { isConstant, readConstant, typeOf } from './constants.js';
import type { Quantization, Tensor } from './file.js';
import { dequantize, originOf, quantize } from './quantization.js';

/** Whether a value is already made of such integers. */
function isQuantizedAs(value: Value, type: number, { scales, zeroPoints }: Quantization): boolean {
  const origin = originOf(value);
  const equal = (a: number[], b: number[]) => a.length === b.length && a.every((number, at) => number === b[at]);
  return (
    origin?.integers.type === type &&
    equal(origin.quantization.scales, scales) &&
    equal(origin.quantization.zeroPoints, zeroPoints)
  );
}

export class TensorValues {
  readonly graph: ImportedGraph;
  readonly #values = new Map<Tensor, Value>();
  /** Of quantised results: what they were before rounding. */
  readonly #unrounded = new Map<Tensor, Value>();
  #constantBytes = 0;

  constructor(graph: ImportedGraph) {
    this.graph = graph;
  }

  addInput(tensor: Tensor, name: string): void {
    this.#setStored(tensor, this.graph.input(name, typeOf(tensor), tensor.signature));
  }

  addOutput(tensor: Tensor, name: string): void {
    const unrounded = this.#unrounded.get(tensor);
    const port = unrounded ? quantize(unrounded, typeOf(tensor), tensor.quantization!, true) : this.stored(tensor);
    this.graph.output(name, port);
  }

  /** Counts memory that the file's contents are unpacked to. */
  reserve(bytes: number): void {
    requireSize((this.#constantBytes += bytes), 'What the weights unpack to');
  }

  real(tensor: Tensor): Value {
    if (this.#values.has(tensor)) return this.#values.get(tensor)!;
    const type = typeOf(tensor);
    if (!isConstant(tensor)) throw invalid(`The tensor ${describe(tensor.name)} is read before anything computes it.`);
    const data = readConstant(tensor, (bytes) => this.reserve(bytes));
    // Converters' names, such as "arith.constant", say nothing of what was learnt. This ending makes the engine go by
    // a tensor's place in the graph.
    return this.#setStored(tensor, this.graph.constant(type, tensor.shape, data, `${tensor.shortName}/value`));
  }

  /** In the tensor's own type. */
  stored(tensor: Tensor): Value {
    const real = this.real(tensor);
    return tensor.quantization ? originOf(real)!.integers : real;
  }

  /** Takes an operator's result, and gives it as later ones will read it. Integers are taken as they are stored. */
  set(tensor: Tensor, result: Value): Value {
    const [type, { quantization }] = [typeOf(tensor), tensor];
    if (this.#values.has(tensor)) throw invalid(`The tensor ${describe(tensor.name)} is defined twice.`);
    if (result.type !== ElementType.float) return this.#setStored(tensor, cast(result, type));
    if (quantization && !isQuantizedAs(result, type, quantization)) {
      this.#unrounded.set(tensor, result);
      return this.#setStored(tensor, quantize(result, type, quantization));
    }
    if (!quantization && type !== ElementType.float)
      throw unsupported(`this operator on ${tensor.type} without a scale`);
    this.#values.set(tensor, result);
    return result;
  }

  /** Stands in for a result that cannot be computed, so that the operators after it can be checked too. */
  setUnknown(tensor: Tensor): void {
    this.#setStored(tensor, this.graph.node('Unknown', [], { type: typeOf(tensor), shape: tensor.signature }));
  }

  #setStored(tensor: Tensor, stored: Value): Value {
    const real = tensor.quantization ? dequantize(stored, tensor.quantization) : stored;
    this.#values.set(tensor, real);
    return real;
  }
}
