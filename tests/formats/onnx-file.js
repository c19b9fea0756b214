// Reads and writes the messages of onnx.proto that the tests need, without the engine. It runs in pages too.
import { all, encode, integers, join, text } from './protobuf.js';

export const FLOAT = 1;
export const INT64 = 7;
export const BOOL = 9;
export const FLOAT16 = 10;

/** By TensorProto.DataType: how raw_data holds it, and how it crosses Convlet's API. */
const ARRAYS = {
  [FLOAT]: [Float32Array, Float32Array],
  2: [Uint8Array, Uint8Array],
  3: [Int8Array, Int32Array],
  4: [Uint16Array, Int32Array],
  5: [Int16Array, Int32Array],
  6: [Int32Array, Int32Array],
  [INT64]: [BigInt64Array, BigInt64Array],
  [BOOL]: [Uint8Array, Uint8Array],
  [FLOAT16]: [Uint16Array, Float32Array],
  11: [Float64Array, Float32Array],
  12: [Uint32Array, BigInt64Array],
  13: [BigUint64Array, BigInt64Array],
};

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  let size = exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15);
  if (exponent === 31) size = fraction === 0 ? Infinity : NaN;
  return bits & 0x8000 ? -size : size;
}

/** A TensorProto as `{ name, type, shape, data }`. */
export function readTensor(bytes) {
  const type = Number(all(bytes, 2)[0]);
  const [Stored, Passed] = ARRAYS[type];
  const listed = [5, 7, 11].flatMap((field) => integers(bytes, field));
  const stored =
    listed.length > 0
      ? Stored.from(listed, Stored.BYTES_PER_ELEMENT === 8 ? BigInt : Number)
      : new Stored(join([4, 9, 10].flatMap((field) => all(bytes, field))).buffer);
  const convert = type === FLOAT16 ? fromHalf : Passed === BigInt64Array ? BigInt : null;
  const data = convert ? Passed.from(stored, convert) : new Passed(stored);
  return { name: text(bytes, 8), type, shape: integers(bytes, 1).map(Number), data };
}

/** What a ModelProto declares. The inputs leave out those that have an initializer. */
export function readModel(bytes) {
  const [graph] = all(bytes, 7);
  const initializers = all(graph, 5).map((tensor) => text(tensor, 8));
  const declared = (field) =>
    all(graph, field).map((info) => {
      const [tensorType] = all(all(info, 2)[0], 1);
      return { name: text(info, 1), type: tensorType ? Number(all(tensorType, 1)[0]) : 0 };
    });
  return {
    opset: all(bytes, 8).flatMap((entry) => (text(entry, 1) === '' ? integers(entry, 2).map(Number) : []))[0],
    operators: all(graph, 1).map((node) => text(node, 4)),
    inputs: declared(11).filter(({ name }) => !initializers.includes(name)),
    outputs: declared(12),
    initializers,
    metadata: Object.fromEntries(all(bytes, 14).map((entry) => [text(entry, 1), text(entry, 2)])),
  };
}

/** The fields of a TensorProto. Without `values` it has no data. */
export function tensor(name, shape, values, type = FLOAT) {
  const [Stored] = ARRAYS[type] ?? [Uint8Array];
  const data = values && new Uint8Array(Stored.from(values, type === INT64 ? BigInt : Number).buffer);
  return [...shape.map((size) => [1, size]), [2, type], [8, name], ...(data ? [[9, data]] : [])];
}

/** Two floats that lie in another file. */
export function externalTensor(name, location, offset) {
  const entries = Object.entries({ location, offset: String(offset), length: '8' });
  const fields = entries.map(([key, value]) => [
    13,
    [
      [1, key],
      [2, value],
    ],
  ]);
  return [...tensor(name, [2]), ...fields, [14, 1]];
}

function attribute(name, value) {
  if (Array.isArray(value)) return [[1, name], ...value.map((item) => [8, item]), [20, 7]];
  const field = { number: 3, string: 4 }[typeof value] ?? (value.tensor ? 5 : value.graph ? 6 : 2);
  return [
    [1, name],
    [field, value.tensor ?? value.graph ?? value],
    [20, field - 1],
  ];
}

/** An attribute is an integer, a list of them, a string, `{ float }`, `{ tensor }` or `{ graph }`. */
export function node(operator, inputs, outputs, { name = '', domain = '', ...attributes } = {}) {
  return [
    ...inputs.map((input) => [1, input]),
    ...outputs.map((output) => [2, output]),
    [3, name],
    [4, operator],
    ...Object.entries(attributes).map(([key, value]) => [5, attribute(key, value)]),
    [7, domain],
  ];
}

/** A string in `shape` is a free size. */
export function declare(name, shape, type = FLOAT) {
  const sizes = shape.map((size) => [1, [[typeof size === 'string' ? 2 : 1, size]]]);
  const tensorType = [
    [1, type],
    [2, sizes],
  ];
  return [
    [1, name],
    [2, [[1, tensorType]]],
  ];
}

const repeat = (field, messages) => messages.map((message) => [field, message]);

/** The fields of a GraphProto, which may be a node's `{ graph }`. */
export const writeGraph = ({ nodes, inputs = [], outputs, initializers = [] }) => [
  ...repeat(1, nodes),
  [2, 'test'],
  ...repeat(5, initializers),
  ...repeat(11, inputs),
  ...repeat(12, outputs),
];

/** The fields of a FunctionProto of the domain "local". Its inputs and outputs are names. */
export const writeFunction = (name, inputs, outputs, nodes) => [
  [1, name],
  ...repeat(4, inputs),
  ...repeat(5, outputs),
  ...repeat(7, nodes),
  [10, 'local'],
];

export function writeModel({ opset = 17, functions = [], ...parts }) {
  return encode([[1, 8], [7, writeGraph(parts)], [8, [[2, opset]]], ...repeat(25, functions)]);
}
