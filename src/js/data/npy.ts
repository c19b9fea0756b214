// NumPy's .npy format: a signature, a version, a Python dict that describes the array, and its values.
import { ConvletError } from '../errors.js';
import { checkPayload, isNumberType, type NamedArray, payloadBytes, readNumbers, transpose } from './array.js';
import { invalidData, quote } from './messages.js';
import { inRanges, type Pace } from './pace.js';
import { cleanLabel } from './text.js';

const SIGNATURE = '\x93NUMPY';
const NEWEST_VERSION = 3;
/** NumPy itself refuses more than 10,000. */
const MAX_HEADER_BYTES = 2 ** 16;

export const isNpy = (bytes: Uint8Array): boolean => String.fromCharCode(...bytes.subarray(0, 6)) === SIGNATURE;

function parseDtype(name: string, dtype: string) {
  const [, byteOrder, kind, size] = /^([<>|=]?)([a-zA-Z])([1-9]\d*)$/.exec(dtype) ?? [];
  const type = kind === 'b' ? `u${size}` : `${kind}${size}`;
  if (!isNumberType(type) && kind !== 'U' && kind !== 'S') {
    const mend = dtype.endsWith('O') ? 'It holds pickled Python objects. ' : '';
    const message = `${name} has the dtype ${quote(dtype)}. ${mend}Convert it to numbers or strings with astype.`;
    throw new ConvletError('UNSUPPORTED', message);
  }
  return { byteOrder, kind, type, itemBytes: Number(size) * (kind === 'U' ? 4 : 1) };
}

function parseHeader(name: string, bytes: Uint8Array) {
  const damaged = () => invalidData(`${name} has a damaged or incomplete .npy header.`);
  if (bytes.length < 12) throw damaged();
  const version = bytes[6];
  if (version > NEWEST_VERSION) {
    throw new ConvletError('UNSUPPORTED', `${name} is in .npy version ${version}; 1 to ${NEWEST_VERSION} can be read.`);
  }
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const [start, length] = version === 1 ? [10, view.getUint16(8, true)] : [12, view.getUint32(8, true)];
  if (length > MAX_HEADER_BYTES) throw damaged();
  const dict = new TextDecoder().decode(bytes.subarray(start, start + length));
  const dtype = /['"]descr['"]: *(?:['"]([^'"]*)['"]|(\[))/.exec(dict);
  const order = /['"]fortran_order['"]: *(True|False)/.exec(dict);
  const sizes = /['"]shape['"]: *\(([\d, L]*)\)/.exec(dict);
  if (!dtype || !order || !sizes) throw damaged();
  return {
    ...parseDtype(name, dtype[1] ?? 'a record'),
    isFortran: order[1] === 'True',
    shape: (sizes[1].match(/\d+/g) ?? []).map(Number),
    headerBytes: start + length,
  };
}

/** The size of the whole file, by the header at its start. */
export function npyFileBytes(name: string, start: Uint8Array): number {
  const { itemBytes, shape, headerBytes } = parseHeader(name, start);
  return headerBytes + payloadBytes(name, shape, itemBytes);
}

/** Strings of a fixed length, padded with zeros: UTF-32 for the kind `U`, bytes for `S`. */
async function readStrings(
  name: string,
  payload: Uint8Array,
  itemBytes: number,
  wide: '<' | '>' | undefined,
  pace: Pace,
) {
  const view = new DataView(payload.buffer, payload.byteOffset, payload.length);
  const decoder = new TextDecoder();
  const decode = (start: number): string => {
    if (!wide) return decoder.decode(payload.subarray(start, start + itemBytes));
    let text = '';
    for (let at = start; at < start + itemBytes; at += 4) {
      const point = view.getUint32(at, wide === '<');
      text += point <= 0x10ffff ? String.fromCodePoint(point) : '\ufffd';
    }
    return text;
  };
  const strings: string[] = [];
  await inRanges(pace, payload.length / itemBytes, 16 * itemBytes, (first, end) => {
    for (let i = first; i < end; i++) strings.push(cleanLabel(decode(i * itemBytes).split('\0', 1)[0], name));
  });
  return strings;
}

export async function parseNpy(name: string, bytes: Uint8Array, pace: Pace): Promise<NamedArray> {
  const { byteOrder, kind, type, itemBytes, isFortran, shape, headerBytes } = parseHeader(name, bytes);
  const payload = bytes.subarray(headerBytes);
  checkPayload(name, shape, itemBytes, payload);
  const values = isNumberType(type)
    ? await readNumbers(name, payload, type, byteOrder !== '>', pace)
    : await readStrings(name, payload, itemBytes, kind === 'S' ? undefined : byteOrder === '>' ? '>' : '<', pace);
  if (!isFortran) return { name, shape, values };
  const reversed = shape.map((_, axis) => shape.length - 1 - axis);
  return { name, shape, values: await transpose(values, shape.toReversed(), reversed, pace) };
}
