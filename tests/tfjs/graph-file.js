// Writes small TF.js graph models, as the converter does.
import { elementCount, randomFloats, seededRandom } from '../support/numbers.js';

const shapeProto = (shape) => ({ dim: shape.map((size) => ({ size: String(size) })) });

/** An object is taken as it is. */
function attributeOf(value) {
  if (typeof value === 'boolean') return { b: value };
  if (typeof value === 'number') return Number.isInteger(value) ? { i: String(value) } : { f: value };
  if (typeof value === 'string') return value.startsWith('DT_') ? { type: value } : { s: btoa(value) };
  if (!Array.isArray(value)) return value;
  return { list: typeof value[0] === 'string' ? { s: value.map((text) => btoa(text)) } : { i: value.map(String) } };
}

const shapeOfNested = (values) => (Array.isArray(values) ? [values.length, ...shapeOfNested(values[0])] : []);

/** A method that adds a node gives its name. */
class GraphFile {
  nodes = [];
  functions = [];
  weights = [];
  inputs = [];
  #random = seededRandom(1);
  #count = 0;

  /** Where `isForTfjs` is set, a graph may spell out what TF.js lacks in operators that it has. */
  constructor(isForTfjs) {
    this.isForTfjs = isForTfjs;
  }

  /** Among the inputs, a number or an array stands for a constant of int32. */
  op(op, inputs = [], attributes = {}, name = `${op}_${this.#count++}`) {
    const input = inputs.map((source) => (typeof source === 'string' ? source : this.ints(source)));
    const attr = Object.fromEntries(Object.entries(attributes).map(([key, value]) => [key, attributeOf(value)]));
    this.nodes.push({ name, op, input, attr });
    return name;
  }

  /** `declared` has -1 for each size that the file leaves free. */
  input(shape, declared = [-1, ...shape.slice(1)]) {
    const name = this.op('Placeholder', [], { dtype: 'DT_FLOAT', shape: { shape: shapeProto(declared) } });
    this.inputs.push({ name, shape, data: randomFloats(this.#random, elementCount(shape)) });
    return name;
  }

  /** `entry` is the manifest's, without the name. */
  stored(entry, data) {
    const dtype = { float32: 'DT_FLOAT', int32: 'DT_INT32', bool: 'DT_BOOL', string: 'DT_STRING' }[entry.dtype];
    const name = this.op('Const', [], { dtype });
    this.weights.push({ entry: { name, ...entry }, data });
    return name;
  }

  ints(values) {
    return this.stored({ dtype: 'int32', shape: shapeOfNested(values) }, Int32Array.from([values].flat(4)));
  }

  floats(values) {
    return this.stored({ dtype: 'float32', shape: shapeOfNested(values) }, Float32Array.from([values].flat(4)));
  }

  random(shape, low = -0.5, high = 0.5) {
    return this.stored({ dtype: 'float32', shape }, randomFloats(this.#random, elementCount(shape), low, high));
  }

  /** Gives the attribute that names the function. `build` gets the names of its arguments, and gives its results. */
  define(name, count, build) {
    const outer = this.nodes.splice(0);
    const parameters = Array.from({ length: count }, (_, index) => `${name}_argument${index}`);
    const results = build(...parameters);
    const named = (source) => (parameters.includes(source) || source.includes(':') ? source : `${source}:output:0`);
    const nodeDef = this.nodes.splice(0, Infinity, ...outer).map((node) => ({ ...node, input: node.input.map(named) }));
    const inputArg = parameters.map((argument) => ({ name: argument, type: 'DT_FLOAT' }));
    const outputArg = results.map((_, index) => ({ name: `result${index}`, type: 'DT_FLOAT' }));
    const ret = Object.fromEntries(results.map((result, index) => [`result${index}`, named(result)]));
    this.functions.push({ signature: { name, inputArg, outputArg }, nodeDef, ret });
    return { func: { name } };
  }

  /** A loop of TensorFlow 1's nodes, which runs `count` times. `body` gets the counter and the other values. */
  loop(count, values, body) {
    const frame = `loop${this.#count++}`;
    const enter = (value) => this.op('Enter', [value], { frame_name: frame, parallel_iterations: 10 });
    const merges = [0, count, ...values].map((value, at) => this.op('Merge', [enter(value), `${frame}_next${at}`]));
    const condition = this.op('LoopCond', [this.op('Less', merges.slice(0, 2))]);
    const switches = merges.map((merge) => this.op('Switch', [merge, condition]));
    const [counter, limit, ...inner] = switches.map((name) => this.op('Identity', [`${name}:1`]));
    const next = [this.op('AddV2', [counter, 1]), limit, ...body(counter, ...inner)];
    next.forEach((value, at) => this.op('NextIteration', [value], {}, `${frame}_next${at}`));
    return switches.slice(2).map((name) => this.op('Exit', [name]));
  }
}

/** `build` adds nodes to a GraphFile, and gives the outputs. Returns the contents of the two files, and inputs for a run. */
export function writeGraph(build, { isForTfjs = false } = {}) {
  const graph = new GraphFile(isForTfjs);
  const outputs = build(graph).map((source) => graph.op('Identity', [source]));
  const ports = (names, key) => Object.fromEntries(names.map((name, at) => [`${key}${at}`, { name: `${name}:0` }]));
  const model = {
    format: 'graph-model',
    signature: {
      inputs: ports(
        graph.inputs.map(({ name }) => name),
        'x',
      ),
      outputs: ports(outputs, 'y'),
    },
    modelTopology: { node: graph.nodes, library: { function: graph.functions }, versions: { producer: 1 } },
    weightsManifest: [{ paths: ['weights.bin'], weights: graph.weights.map(({ entry }) => entry) }],
  };
  const weights = Buffer.concat(graph.weights.map(({ data }) => new Uint8Array(data.buffer)));
  return { model, weights, inputs: graph.inputs.map(({ data, shape }) => ({ data, shape })) };
}
