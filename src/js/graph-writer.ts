// Writes an ONNX graph node by node, and makes a model of it. It is for whatever translates another format to ONNX.
import { openModel } from './calls/model.js';
import { ElementType, type GraphAttribute, type GraphData, type GraphPort } from './engine/module.js';
import { defaultTraits, type Traits } from './model/traits.js';
import type { Model, ModelOptions } from './types.js';

const OPSET = 17;

type Attributes = Record<string, GraphAttribute>;

/** A method that adds a tensor returns its name. The engine checks the whole when it is opened. */
export class GraphWriter {
  readonly #graph: GraphData;
  readonly #constants = new Set<string>();

  constructor(name: string) {
    this.#graph = { name, opset: OPSET, nodes: [], initializers: [], inputs: [], outputs: [] };
  }

  input(name: string, shape: GraphPort['shape'], type: number = ElementType.float): string {
    this.#graph.inputs.push({ name, type, shape });
    return name;
  }

  output(name: string, shape: GraphPort['shape'], type: number = ElementType.float): void {
    this.#graph.outputs.push({ name, type, shape });
  }

  /** The data are not copied until `open`. The name helps to tell a weight: see "Weights" in docs/operators.md. */
  initializer(name: string, shape: readonly number[], data: ArrayBufferView, type: number = ElementType.float): string {
    this.#graph.initializers.push({ name, type, shape, data });
    return name;
  }

  /** A number of a formula, which is never trained. */
  scalar(value: number): string {
    return this.#constant(`${value}`, [], Float32Array.of(value), ElementType.float);
  }

  /** A list of int64, such as a shape. */
  integers(values: readonly number[]): string {
    const data = BigInt64Array.from(values, (value) => BigInt(value));
    return this.#constant(`[${values.join()}]`, [values.length], data, ElementType.int64);
  }

  /** Gives its first output, which by default is the only one, and has the node's name. */
  node(opType: string, name: string, inputs: readonly string[], attributes: Attributes = {}, outputs = [name]): string {
    this.#graph.nodes.push({ name, opType, inputs, outputs, attributes });
    return outputs[0];
  }

  open(traits: Partial<Traits>, options: ModelOptions): Promise<Model> {
    return openModel(
      (host) => host.graphModel(this.#graph, options),
      () => ({ ...defaultTraits(), ...traits }),
      options,
    );
  }

  /** Equal constants are stored once. */
  #constant(text: string, shape: number[], data: ArrayBufferView, type: number): string {
    const name = `constant/${text}`;
    if (!this.#constants.has(name)) this.#constants.add(this.initializer(name, shape, data, type));
    return name;
  }
}
