// MNIST's format: two zero bytes, a type, a rank, big-endian sizes, big-endian values.
import { checkPayload, type NamedArray, type NumberType, readNumbers } from './array.js';
import { invalidData } from './messages.js';
import type { Pace } from './pace.js';

const TYPES: Record<number, NumberType | undefined> = { 8: 'u1', 9: 'i1', 11: 'i2', 12: 'i4', 13: 'f4', 14: 'f8' };

export const isIdx = ([a, b, type, rank]: Uint8Array): boolean => a === 0 && b === 0 && type in TYPES && rank > 0;

export async function parseIdx(name: string, bytes: Uint8Array, pace: Pace): Promise<NamedArray> {
  const [type, rank] = [TYPES[bytes[2]], bytes[3]];
  const headerBytes = 4 + 4 * rank;
  if (!type || !(bytes.length >= headerBytes)) throw invalidData(`${name} is cut short within its IDX header.`);
  const view = new DataView(bytes.buffer, bytes.byteOffset, headerBytes);
  const shape = Array.from({ length: rank }, (_, axis) => view.getUint32(4 + 4 * axis));
  const payload = bytes.subarray(headerBytes);
  checkPayload(name, shape, Number(type[1]), payload);
  return { name, shape, values: await readNumbers(name, payload, type, false, pace) };
}
