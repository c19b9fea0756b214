// MNIST's format: two zero bytes, a type, a rank, big-endian sizes, big-endian values.
import { checkPayload, type NamedArray, type NumberType, payloadBytes, readNumbers } from './array.js';
import { invalidData } from './messages.js';
import type { Pace } from './pace.js';

const TYPES: Record<number, NumberType | undefined> = { 8: 'u1', 9: 'i1', 11: 'i2', 12: 'i4', 13: 'f4', 14: 'f8' };

export const isIdx = ([a, b, type, rank]: Uint8Array): boolean => a === 0 && b === 0 && type in TYPES && rank > 0;

function parseHeader(name: string, bytes: Uint8Array) {
  const [type, rank] = [TYPES[bytes[2]], bytes[3]];
  const headerBytes = 4 + 4 * rank;
  if (!type || bytes.length < headerBytes) throw invalidData(`${name} is cut short within its IDX header.`);
  const view = new DataView(bytes.buffer, bytes.byteOffset, headerBytes);
  const shape = Array.from({ length: rank }, (_, axis) => view.getUint32(4 + 4 * axis));
  return { type, itemBytes: Number(type[1]), shape, headerBytes };
}

/** The size of the whole file, by the header at its start. */
export function idxFileBytes(name: string, start: Uint8Array): number {
  const { itemBytes, shape, headerBytes } = parseHeader(name, start);
  return headerBytes + payloadBytes(name, shape, itemBytes);
}

export async function parseIdx(name: string, bytes: Uint8Array, pace: Pace): Promise<NamedArray> {
  const { type, itemBytes, shape, headerBytes } = parseHeader(name, bytes);
  const payload = bytes.subarray(headerBytes);
  checkPayload(name, shape, itemBytes, payload);
  return { name, shape, values: await readNumbers(name, payload, type, false, pace) };
}
