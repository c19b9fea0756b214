// The arrays that the parsers give, and the raw values that IDX and NumPy files share.
import { elementCount, shapeText } from '../checks/tensor.js';
import { checkLimit, MAX_BYTES, MAX_RANK } from './limits.js';
import { invalidData } from './messages.js';
import { inRanges, type Pace } from './pace.js';

export type Numbers = Uint8Array | Int32Array | Float32Array;

/** Row-major. */
export interface NamedArray<Values = Numbers | string[]> {
  name: string;
  values: Values;
  shape: number[];
  /** Of the last axis, if they come from several columns of a table. */
  headings?: string[];
}

/** One file's samples and their labels. */
export interface Samples {
  inputs: NamedArray<Numbers>;
  targets: NamedArray;
}

function halfToFloat(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
}

/** By NumPy's names: the kind, and the size in bytes. */
const READERS = {
  u1: (view, at) => view.getUint8(at),
  i1: (view, at) => view.getInt8(at),
  u2: (view, at, little) => view.getUint16(at, little),
  i2: (view, at, little) => view.getInt16(at, little),
  u4: (view, at, little) => view.getUint32(at, little),
  i4: (view, at, little) => view.getInt32(at, little),
  u8: (view, at, little) => Number(view.getBigUint64(at, little)),
  i8: (view, at, little) => Number(view.getBigInt64(at, little)),
  f2: (view, at, little) => halfToFloat(view.getUint16(at, little)),
  f4: (view, at, little) => view.getFloat32(at, little),
  f8: (view, at, little) => view.getFloat64(at, little),
} satisfies Record<string, (view: DataView, at: number, little: boolean) => number>;

export type NumberType = keyof typeof READERS;

export const isNumberType = (type: string): type is NumberType => Object.hasOwn(READERS, type);

/** How many bytes a header promises after it. */
export function payloadBytes(name: string, shape: readonly number[], itemBytes: number): number {
  checkLimit(`${name} has`, shape.length, MAX_RANK, 'axes');
  if (shape.includes(0)) throw invalidData(`${name} is empty: its shape is ${shapeText(shape)}.`);
  return elementCount(shape) * itemBytes;
}

/** Compares a header's promise with the bytes that follow it, before anything of that size is allocated. */
export function checkPayload(name: string, shape: readonly number[], itemBytes: number, payload: Uint8Array): void {
  const promised = payloadBytes(name, shape, itemBytes);
  if (promised === payload.length) return;
  throw invalidData(
    `${name} is ${promised > payload.length ? 'cut short' : 'damaged'}: its shape ${shapeText(shape)} needs ` +
      `${promised} bytes, and it has ${payload.length}.`,
  );
}

export async function readNumbers(
  name: string,
  payload: Uint8Array,
  type: NumberType,
  littleEndian: boolean,
  pace: Pace,
): Promise<Numbers> {
  if (type === 'u1') return payload;
  const [read, itemBytes] = [READERS[type], Number(type[1])];
  const count = payload.length / itemBytes;
  checkLimit(`${name} takes`, count * 4, MAX_BYTES, 'bytes as 32-bit numbers');
  const view = new DataView(payload.buffer, payload.byteOffset, payload.length);
  const isFloat = type[0] === 'f';
  const values = isFloat ? new Float32Array(count) : new Int32Array(count);
  await inRanges(pace, count, 1, (first, end) => {
    for (let i = first; i < end; i++) {
      const value = read(view, i * itemBytes, littleEndian);
      values[i] = value;
      if (isFloat || values[i] === value) continue;
      throw invalidData(`${name} holds ${value}, which does not fit in 32 bits. Save the array as floats.`);
    }
  });
  return values;
}

/** Gives the array whose axis `i` is axis `order[i]` of `values`. */
export async function transpose<Values extends Numbers | string[]>(
  values: Values,
  shape: readonly number[],
  order: readonly number[],
  pace: Pace,
): Promise<Values> {
  const sizes = order.map((axis) => shape[axis]);
  const strides = order.map((axis) => elementCount(shape.slice(axis + 1)));
  const result = values.slice() as Values;
  const position = sizes.map(() => 0);
  let from = 0;
  await inRanges(pace, values.length, 1, (first, end) => {
    for (let to = first; to < end; to++) {
      result[to] = values[from];
      for (let axis = sizes.length - 1; axis >= 0; axis--) {
        from += strides[axis];
        if (++position[axis] < sizes[axis]) break;
        from -= strides[axis] * sizes[axis];
        position[axis] = 0;
      }
    }
  });
  return result;
}
