// Reads a TFLite file's first graph. The numbers given to a table are the slots of its fields in TFLite's schema.
import { ConvletError } from '../errors.js';
import { plainName } from '../translation/faults.js';
import type { Size } from '../translation/graph.js';
import { OPERATOR_NAMES, TYPE_NAMES } from './schema.js';
import { damaged, Table } from './table.js';

const SCHEMA_VERSION = 3;
const MAX_OPERATORS = 100_000;
const MAX_COMPOSITE_DEPTH = 16;
/** Converters join the names of all that they fuse, to thousands of characters. */
const LONGEST_SHORT_NAME = 200;

/** A real value is `scale * (integer - zeroPoint)`. Lists of several have an entry for each position along `axis`. */
export interface Quantization {
  scales: number[];
  zeroPoints: number[];
  axis: number;
}

export interface Tensor {
  name: string;
  /** For the nodes and weights that are named after it. */
  shortName: string;
  type: string;
  shape: number[];
  /** The shape, without the sizes that may be changed. */
  signature: Size[];
  /** Empty unless it is a constant. */
  bytes: Uint8Array;
  quantization?: Quantization;
  sparsity?: Table;
  /** What Convlet lacks to read it, other than its type. */
  lacking?: string;
}

export interface Operator {
  name: string;
  version: number;
  /** Undefined for an optional one that is left out. */
  inputs: (Tensor | undefined)[];
  outputs: Tensor[];
  options?: Table;
  customOptions: Uint8Array;
}

interface Graph {
  inputs: Tensor[];
  outputs: Tensor[];
  /** Each comes after those whose results it reads. */
  operators: Operator[];
}

export interface TfliteFile extends Graph {
  /** The FlatBuffer that describes inputs and outputs. */
  metadata?: Uint8Array;
}

function entry<T>(list: readonly T[], index: number, what: string): T {
  if (index >= 0 && index < list.length) return list[index];
  throw damaged(`it has no ${what} ${index}`);
}

/** Large files keep their data behind the FlatBuffer, and state an offset and a size in the two slots from `placeSlot`. */
function dataOf(file: Uint8Array, table: Table, slot: number, placeSlot: number): Uint8Array {
  const [offset, size] = [table.long(placeSlot), table.long(placeSlot + 1)];
  if (offset <= 1) return table.bytes(slot);
  if (offset + size > file.length) throw damaged('its weights lie past its end');
  return file.subarray(offset, offset + size);
}

/** Other types may state a scale too, but LiteRT does not use it: that of a bias follows from its operator's. */
const QUANTIZED_TYPES = /^(u?int8|int16|int4)$/;

function quantizationOf(table: Table | undefined, type: string, rank: number): Quantization | undefined {
  const scales = table?.floats(2) ?? [];
  if (!table || !QUANTIZED_TYPES.test(type) || scales.every((scale) => scale === 0)) return undefined;
  const zeroPoints = table.longs(3);
  if (!scales.every((scale) => scale >= 0 && scale < Infinity)) throw damaged('a scale is negative or not finite');
  if (zeroPoints.length > 1 && zeroPoints.length !== scales.length) throw damaged('zero points and scales do not pair');
  return {
    scales,
    zeroPoints: scales.map((_, at) => zeroPoints[at] ?? zeroPoints[0] ?? 0),
    axis: rank === 1 ? 0 : table.int(6),
  };
}

function tensorOf(table: Table, buffers: Uint8Array[]): Tensor {
  const [shape, signature, name, quantization] = [table.ints(0), table.ints(7), table.text(3), table.table(4)];
  const type = TYPE_NAMES[table.byte(1)] ?? `number ${table.byte(1)}`;
  const buffer = table.int(2);
  const tensor: Tensor = {
    name,
    shortName: name.split(';', 1)[0].slice(0, LONGEST_SHORT_NAME) || 'tensor',
    type,
    shape,
    signature: shape.map((size, axis) => (size === -1 || signature[axis] === -1 ? null : size)),
    bytes: buffer === 0 ? new Uint8Array() : entry(buffers, buffer, 'buffer'),
    quantization: quantizationOf(quantization, type, shape.length),
    sparsity: table.table(6),
  };
  if (table.byte(5)) tensor.lacking = 'tensors that keep a state from run to run';
  if (table.int(10)) tensor.lacking = 'weights in other files';
  if (quantization?.byte(4)) tensor.lacking = 'quantisation by blocks, or of a custom kind';
  return tensor;
}

/** Numbers up to 127 may be in an older field alone. */
function kindOf(table: Table): Pick<Operator, 'name' | 'version'> {
  const code = Math.max(table.byte(0), table.int(3));
  const builtIn = OPERATOR_NAMES[code] ?? `operator ${code}`;
  return { name: builtIn === 'CUSTOM' ? plainName(table.text(1)) : builtIn, version: table.int(2, 1) };
}

/** The operators of a composite's own graph, on the composite's inputs and outputs. */
function inlined(composite: Operator, { inputs, outputs, operators }: Graph): Operator[] {
  if (inputs.length !== composite.inputs.length || outputs.length !== composite.outputs.length) {
    throw damaged('a composite operator does not fit its graph');
  }
  const outer = [...composite.inputs, ...composite.outputs];
  const outerOf = new Map([...inputs, ...outputs].map((tensor, at) => [tensor, outer[at]]));
  const renamed = (tensor: Tensor): Tensor => outerOf.get(tensor) ?? tensor;
  return operators.map((operator) => ({
    ...operator,
    inputs: operator.inputs.map((tensor) => tensor && renamed(tensor)),
    outputs: operator.outputs.map(renamed),
  }));
}

const overLimit = (what: string) => new ConvletError('LIMIT_EXCEEDED', `The TFLite file has more than ${what}.`);

export function readFile(file: Uint8Array): TfliteFile {
  const model = Table.root(file);
  if (model.int(0) !== SCHEMA_VERSION) {
    const versions = `version ${model.int(0)} of the schema, and Convlet reads version ${SCHEMA_VERSION}`;
    throw new ConvletError('UNSUPPORTED', `The TFLite file has ${versions}.`);
  }
  const kinds = model.tables(1).map(kindOf);
  const graphs = model.tables(2);
  const buffers = model.tables(4).map((buffer) => dataOf(file, buffer, 0, 1));
  let operatorCount = 0;

  function readGraph(graphIndex: number, depth: number): Graph {
    if (depth > MAX_COMPOSITE_DEPTH) throw overLimit(`${MAX_COMPOSITE_DEPTH} composite operators within each other`);
    const graph = entry(graphs, graphIndex, 'graph');
    const tensors = graph.tables(0).map((tensor) => tensorOf(tensor, buffers));
    const tensorAt = (index: number): Tensor => entry(tensors, index, 'tensor');
    const tables = graph.tables(3);
    if ((operatorCount += tables.length) > MAX_OPERATORS) throw overLimit(`${MAX_OPERATORS} operators`);
    const operators = tables.flatMap((table) => {
      const operator: Operator = {
        ...entry(kinds, table.int(0), 'kind of operator'),
        inputs: table.ints(1).map((index) => (index === -1 ? undefined : tensorAt(index))),
        outputs: table.ints(2).map(tensorAt),
        options: table.table(4),
        customOptions: dataOf(file, table, 5, 9),
      };
      if (operator.name !== 'STABLEHLO_COMPOSITE') return [operator];
      return inlined(operator, readGraph(table.table(12)?.int(1) ?? -1, depth + 1));
    });
    return { inputs: graph.ints(1).map(tensorAt), outputs: graph.ints(2).map(tensorAt), operators };
  }

  const metadata = model.tables(6).find((table) => table.text(0) === 'TFLITE_METADATA');
  return { ...readGraph(0, 0), metadata: metadata && entry(buffers, metadata.int(1), 'buffer') };
}
