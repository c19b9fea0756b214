// A saved ONNX file whose nodes and initializers can be edited.
import { ElementType } from '../engine/module.js';
import { decode, encode, type Field, integersOf, messagesOf, textsOf, without } from './protobuf.js';

// The field numbers of onnx.proto.
const MODEL = { graph: 7, opsetImport: 8, functions: 25 };
const OPSET = { domain: 1, version: 2 };
const GRAPH = { node: 1, initializer: 5, input: 11, output: 12, valueInfo: 13 };
const NODE = { input: 1, output: 2, name: 3, opType: 4, attribute: 5, domain: 7 };
const ATTRIBUTE = { name: 1, float: 2, integer: 3, text: 4, tensor: 5, graph: 6, floats: 7, integers: 8, type: 20 };
const TENSOR = { dims: 1, type: 2, name: 8, rawData: 9 };
const VALUE_NAME = 1;

type Values = Float32Array | Uint8Array | Int8Array | Int32Array | BigInt64Array;

function elementTypeOf(values: Values): number {
  if (values instanceof Float32Array) return ElementType.float;
  if (values instanceof Int32Array) return ElementType.int32;
  if (values instanceof Int8Array) return ElementType.int8;
  return values instanceof Uint8Array ? ElementType.uint8 : ElementType.int64;
}

const storedType = (tensor: Uint8Array): number => Number(integersOf(decode(tensor), TENSOR.type)[0]);

const namesOf = (graph: Field[], field: number): string[] =>
  messagesOf(graph, field).map((port) => textsOf(decode(port), VALUE_NAME)[0]);

export class OnnxNode {
  name: string;
  opType: string;
  inputs: string[];
  outputs: string[];
  /** The fields of each. */
  attributes: Map<string, Field[]>;
  readonly #domain: string[];

  constructor(fields: Field[]) {
    [this.name] = textsOf(fields, NODE.name);
    [this.opType] = textsOf(fields, NODE.opType);
    this.inputs = textsOf(fields, NODE.input);
    this.outputs = textsOf(fields, NODE.output);
    const attributes = messagesOf(fields, NODE.attribute).map(decode);
    this.attributes = new Map(attributes.map((attribute) => [textsOf(attribute, ATTRIBUTE.name)[0], attribute]));
    this.#domain = textsOf(fields, NODE.domain);
  }

  /** Whether it is one of these operators of the standard. */
  is(...opTypes: string[]): boolean {
    return this.#domain.length === 0 && opTypes.includes(this.opType);
  }

  get subgraphs(): Field[][] {
    return [...this.attributes.values()].flatMap((fields) => messagesOf(fields, ATTRIBUTE.graph).map(decode));
  }

  /** Its inputs, and all the names that its subgraphs use. */
  get reads(): string[] {
    const inner = this.subgraphs.flatMap((graph) => [
      ...messagesOf(graph, GRAPH.node).flatMap((node) => new OnnxNode(decode(node)).reads),
      ...namesOf(graph, GRAPH.output),
    ]);
    return [...this.inputs, ...inner].filter((name) => name !== '');
  }

  /** Of a Constant. */
  get tensorType(): number | undefined {
    return messagesOf(this.attributes.get('value') ?? [], ATTRIBUTE.tensor).map(storedType)[0];
  }

  /** An attribute's integer, or its list of them. Empty if it is missing. */
  integers(name: string): bigint[] {
    return [ATTRIBUTE.integer, ATTRIBUTE.integers].flatMap((field) =>
      integersOf(this.attributes.get(name) ?? [], field),
    );
  }

  floats(name: string): number[] {
    return [ATTRIBUTE.float, ATTRIBUTE.floats]
      .flatMap((field) => messagesOf(this.attributes.get(name) ?? [], field))
      .map(({ buffer, byteOffset }) => new DataView(buffer, byteOffset).getFloat32(0, true));
  }

  integer(name: string, fallback: number): number {
    return Number(this.integers(name)[0] ?? fallback);
  }

  text(name: string): string | undefined {
    return textsOf(this.attributes.get(name) ?? [], ATTRIBUTE.text)[0];
  }

  /** Sets an attribute to an integer or a string. */
  set(name: string, value: number | string): this {
    const field = typeof value === 'string' ? ATTRIBUTE.text : ATTRIBUTE.integer;
    // An attribute's type is the number of the field that holds its value, minus one.
    this.attributes.set(name, [
      [ATTRIBUTE.name, name],
      [field, typeof value === 'string' ? value : BigInt(value)],
      [ATTRIBUTE.type, BigInt(field - 1)],
    ]);
    return this;
  }

  encode(): Uint8Array {
    return encode([
      ...this.inputs.map((name): Field => [NODE.input, name]),
      ...this.outputs.map((name): Field => [NODE.output, name]),
      [NODE.name, this.name],
      [NODE.opType, this.opType],
      ...[...this.attributes.values()].map((fields): Field => [NODE.attribute, encode(fields)]),
      ...this.#domain.map((domain): Field => [NODE.domain, domain]),
    ]);
  }
}

const isStandardOpset = ([number, value]: Field): boolean =>
  number === MODEL.opsetImport && !textsOf(decode(value as Uint8Array), OPSET.domain)[0];

export class OnnxFile {
  opset: number;
  /** Producers come first. */
  nodes: OnnxNode[];
  readonly inputs: string[];
  readonly outputs: string[];
  readonly #model: Field[];
  readonly #graph: Field[];
  readonly #initializers: Map<string, Uint8Array>;
  readonly #names: Set<string>;
  #madeNames = 0;

  constructor(bytes: Uint8Array) {
    this.#model = decode(bytes);
    this.#graph = decode(messagesOf(this.#model, MODEL.graph)[0]);
    this.opset = Number(integersOf(decode(this.#model.find(isStandardOpset)![1] as Uint8Array), OPSET.version)[0]);
    this.nodes = messagesOf(this.#graph, GRAPH.node).map((node) => new OnnxNode(decode(node)));
    this.inputs = namesOf(this.#graph, GRAPH.input);
    this.outputs = namesOf(this.#graph, GRAPH.output);
    const tensors = messagesOf(this.#graph, GRAPH.initializer);
    this.#initializers = new Map(tensors.map((tensor) => [textsOf(decode(tensor), TENSOR.name)[0], tensor]));
    const ofNodes = this.nodes.flatMap(({ name, reads, outputs }) => [name, ...reads, ...outputs]);
    this.#names = new Set([...this.inputs, ...this.#initializers.keys(), ...ofNodes]);
  }

  get hasFunctions(): boolean {
    return messagesOf(this.#model, MODEL.functions).length > 0;
  }

  /** Undefined for a tensor that is no initializer. */
  initializerType(name: string): number | undefined {
    const tensor = this.#initializers.get(name);
    return tensor && storedType(tensor);
  }

  /** Names are short, since a small model has nearly as many bytes of them as of weights. */
  newName(): string {
    const name = `q${this.#madeNames++}`;
    return this.#names.has(name) ? this.newName() : name;
  }

  /** Adds an initializer, and gives its name. */
  store(values: Values, shape: readonly number[] = [values.length]): string {
    const name = this.newName();
    const fields: Field[] = [
      ...shape.map((size): Field => [TENSOR.dims, BigInt(size)]),
      [TENSOR.type, BigInt(elementTypeOf(values))],
      [TENSOR.name, name],
      [TENSOR.rawData, new Uint8Array(values.buffer, values.byteOffset, values.byteLength)],
    ];
    this.#initializers.set(name, encode(fields));
    return name;
  }

  /** A node whose one output has its name. The caller puts it among the `nodes`. */
  newNode(opType: string, inputs: string[]): OnnxNode {
    const name = this.newName();
    return Object.assign(new OnnxNode([]), { name, opType, inputs, outputs: [name] });
  }

  /** Leaves out what no output needs. */
  encode(): Uint8Array {
    const needed = new Set(this.outputs);
    const nodes: Field[] = [];
    for (const node of this.nodes.toReversed()) {
      if (!node.outputs.some((name) => needed.has(name))) continue;
      for (const name of node.reads) needed.add(name);
      nodes.push([GRAPH.node, node.encode()]);
    }
    const tensors = [...this.#initializers].filter(([name]) => needed.has(name));
    const graph = encode([
      ...nodes.reverse(),
      ...tensors.map(([, tensor]): Field => [GRAPH.initializer, tensor]),
      ...without(this.#graph, GRAPH.node, GRAPH.initializer, GRAPH.valueInfo),
    ]);
    return encode([
      ...without(this.#model, MODEL.graph).filter((field) => !isStandardOpset(field)),
      [MODEL.opsetImport, encode([[OPSET.version, BigInt(this.opset)]])],
      [MODEL.graph, graph],
    ]);
  }
}
