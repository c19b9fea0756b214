// TFLite's element types, and the values of its constant tensors.
import { elementCount, shapeText } from '../checks/tensor.js';
import { ElementType } from '../engine/module.js';
import { widenHalves } from '../halves.js';
import { invalid, unsupported } from '../translation/faults.js';
import type { ConstantData } from '../translation/graph.js';
import type { Tensor } from './file.js';
import { placeSparseValues } from './sparse.js';
import { copyOf } from './table.js';

interface StoredType {
  /** What it becomes. */
  type: number;
  bytes: number;
  decode: (buffer: ArrayBuffer) => ConstantData;
}

/** The first of two is in the low bits. */
function widenNibbles(buffer: ArrayBuffer): Int8Array {
  const pairs = new Int8Array(buffer);
  return new Int8Array(2 * pairs.length).map((_, at) => (at & 1 ? pairs[at >> 1] >> 4 : (pairs[at >> 1] << 28) >> 28));
}

const STORED_TYPES: Record<string, StoredType | undefined> = {
  float32: { type: ElementType.float, bytes: 4, decode: (buffer) => new Float32Array(buffer) },
  float16: { type: ElementType.float, bytes: 2, decode: (buffer) => widenHalves(new Uint16Array(buffer)) },
  float64: { type: ElementType.float, bytes: 8, decode: (buffer) => new Float32Array(new Float64Array(buffer)) },
  int4: { type: ElementType.int8, bytes: 0.5, decode: widenNibbles },
  int8: { type: ElementType.int8, bytes: 1, decode: (buffer) => new Int8Array(buffer) },
  uint8: { type: ElementType.uint8, bytes: 1, decode: (buffer) => new Uint8Array(buffer) },
  int16: { type: ElementType.int16, bytes: 2, decode: (buffer) => new Int16Array(buffer) },
  uint16: { type: ElementType.uint16, bytes: 2, decode: (buffer) => new Uint16Array(buffer) },
  int32: { type: ElementType.int32, bytes: 4, decode: (buffer) => new Int32Array(buffer) },
  int64: { type: ElementType.int64, bytes: 8, decode: (buffer) => new BigInt64Array(buffer) },
  bool: { type: ElementType.bool, bytes: 1, decode: (buffer) => new Uint8Array(buffer).map(Math.sign) },
};

function storedType({ type, lacking }: Tensor): StoredType {
  const stored = STORED_TYPES[type];
  if (stored && !lacking) return stored;
  throw unsupported(lacking ?? `tensors of type ${type}`);
}

/** Floats of every width become float32. */
export const typeOf = (tensor: Tensor): number => storedType(tensor).type;

export const isConstant = ({ bytes, sparsity, shape }: Tensor): boolean =>
  bytes.length > 0 || sparsity !== undefined || shape.includes(0);

/** `reserve` is told how many bytes are about to be allocated. */
export function readConstant(tensor: Tensor, reserve: (bytes: number) => void): ConstantData {
  const { shape, bytes, sparsity } = tensor;
  const stored = storedType(tensor);
  const count = elementCount(shape);
  const storedCount = sparsity ? Math.min(Math.floor(bytes.length / stored.bytes), count) : count;
  if (shape.some((size) => size < 0) || !(storedCount * stored.bytes <= bytes.length)) {
    throw invalid(`${bytes.length} bytes of ${tensor.type} do not fill the shape ${shapeText(shape.slice(0, 16))}.`);
  }
  const empty = stored.decode(new ArrayBuffer(0));
  reserve(count * empty.BYTES_PER_ELEMENT);
  const values = stored.decode(copyOf(bytes.subarray(0, Math.ceil(storedCount * stored.bytes))));
  if (!sparsity) return values.subarray(0, count);
  const dense = new (empty.constructor as new (length: number) => ConstantData)(count);
  placeSparseValues(sparsity, shape, storedCount, (from, to) => (dense[to] = values[from]));
  return dense;
}
