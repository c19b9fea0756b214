// Checks that a value is a tensor.
import { ConvletError } from '../errors.js';
import type { Tensor } from '../types.js';
import { describe } from './check.js';

const DATA_KINDS = ['Float32Array', 'Float16Array', 'Uint8Array', 'Uint8ClampedArray', 'Int32Array', 'BigInt64Array'];

export const elementCount = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

export const shapeText = (shape: readonly (number | string | null)[]): string =>
  `[${shape.map((size) => size ?? 'any').join(', ')}]`;

export const fitsShape = (shape: readonly number[], declared: readonly (number | null)[]): boolean =>
  shape.length === declared.length && declared.every((size, axis) => size === null || size === shape[axis]);

/** The shape that `given` has for an input, or else its own with a batch of 1; undefined if that has other free sizes. */
export function wholeShape(
  { name, shape: declared }: { name: string; shape: readonly (number | null)[] | null },
  given: Record<string, number[]>,
): number[] | undefined {
  if (Object.hasOwn(given, name)) return given[name];
  const shape = declared?.map((size, axis) => size ?? (axis === 0 ? 1 : NaN));
  return shape?.includes(NaN) ? undefined : shape;
}

/** By tag, since `instanceof` fails for an array from another frame. */
export const kindOf = (data: unknown): string => Object.prototype.toString.call(data).slice(8, -1);

export const isBytes = (data: unknown): data is Uint8Array | Uint8ClampedArray => kindOf(data).startsWith('Uint8');

export const looksLikeTensor = (value: unknown): value is Tensor =>
  typeof value === 'object' && value !== null && 'shape' in value;

/** Half floats come back as a Float32Array. */
export function checkTensor(value: unknown, where: string): Tensor {
  if (!looksLikeTensor(value)) {
    throw new ConvletError('INVALID_DATA', `${where} must be a tensor, { data, shape }, but is ${describe(value)}.`);
  }
  const { data, shape } = value;
  if (!DATA_KINDS.includes(kindOf(data))) {
    throw new ConvletError(
      'INVALID_DATA',
      `${where}: data must be one of ${DATA_KINDS.join(', ')}, but is ${describe(data)}.`,
    );
  }
  if (!Array.isArray(shape) || !shape.every((size) => Number.isInteger(size) && size >= 0 && size < 2 ** 31)) {
    throw new ConvletError('INVALID_DATA', `${where}: shape must be an array of sizes, but is ${describe(shape)}.`);
  }
  if (elementCount(shape) !== data.length) {
    const needed = `the shape ${shapeText(shape)} needs ${elementCount(shape)} values`;
    throw new ConvletError('SHAPE_MISMATCH', `${where}: ${needed}, but data has ${data.length}.`);
  }
  return { data: kindOf(data) === 'Float16Array' ? new Float32Array(data as Float32Array) : data, shape: [...shape] };
}

/** The index of the first NaN or infinity, or -1. */
export function findNonFinite(data: Float32Array): number {
  for (let i = 0; i < data.length; i++) if (data[i] - data[i] !== 0) return i;
  return -1;
}

/** A copy that no one else holds. A Node Buffer's own `slice` would share its memory. */
export function copyData<T extends Tensor['data']>(data: T, start?: number, end?: number): T {
  return (isBytes(data) ? new Uint8Array(data.subarray(start, end)) : data.slice(start, end)) as T;
}
