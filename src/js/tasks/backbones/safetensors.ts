// Reads a safetensors file: the length of a JSON header in eight bytes, that header, and then the tensors' bytes.
import { type Check, describe, integer, list, plainObject, string } from '../../checks/check.js';
import { parseJson } from '../../checks/json.js';
import { elementCount, findNonFinite, shapeText } from '../../checks/tensor.js';
import { ConvletError } from '../../errors.js';
import { widenHalves } from '../../halves.js';

const LENGTH_BYTES = 8;

export interface StoredTensor {
  shape: number[];
  /** Decoded at the first call, so a tensor of another type is refused only if it is used. */
  values(): Float32Array;
}

/** A typed array must start at a multiple of its elements' size, and the format does not promise that. */
function placeOf(bytes: Uint8Array, size: number): [buffer: ArrayBuffer, offset: number, length: number] {
  const aligned = bytes.byteOffset % size === 0 ? bytes : new Uint8Array(bytes);
  return [aligned.buffer as ArrayBuffer, aligned.byteOffset, aligned.length / size];
}

/** A bfloat16 is the upper half of a float32. */
function widenBrainFloats(halves: Uint16Array): Float32Array {
  const bits = new Uint32Array(halves.length);
  for (let at = 0; at < bits.length; at++) bits[at] = halves[at] << 16;
  return new Float32Array(bits.buffer);
}

const FLOAT_TYPES = new Map<string, { size: number; decode: (bytes: Uint8Array) => Float32Array }>([
  ['F32', { size: 4, decode: (bytes) => new Float32Array(...placeOf(bytes, 4)) }],
  ['F16', { size: 2, decode: (bytes) => widenHalves(new Uint16Array(...placeOf(bytes, 2))) }],
  ['BF16', { size: 2, decode: (bytes) => widenBrainFloats(new Uint16Array(...placeOf(bytes, 2))) }],
]);

function damaged(problem: string, cause?: unknown): ConvletError {
  return new ConvletError('INVALID_MODEL', `The safetensors file is damaged: ${problem}`, { cause });
}

interface Entry {
  name: string;
  type: string;
  shape: number[];
  offsets: number[];
}

const offsets: Check<number[]> = list(integer(0, Number.MAX_SAFE_INTEGER), 2, 2);

function readHeader(bytes: Uint8Array): Entry[] {
  try {
    return Object.entries(plainObject(parseJson(new TextDecoder().decode(bytes)), 'it'))
      .filter(([name]) => name !== '__metadata__')
      .map(([name, value]) => {
        const entry = plainObject(value, describe(name));
        return {
          name,
          type: string(entry.dtype, `the dtype of ${describe(name)}`),
          shape: list(integer(0))(entry.shape, `the shape of ${describe(name)}`),
          offsets: offsets(entry.data_offsets, `the data_offsets of ${describe(name)}`),
        };
      });
  } catch (cause) {
    throw damaged(cause instanceof ConvletError ? `in its header, ${cause.message}` : 'its header is no JSON.', cause);
  }
}

function storedTensor({ name, type, shape }: Entry, bytes: Uint8Array): StoredTensor {
  const format = FLOAT_TYPES.get(type);
  if (format && bytes.length !== format.size * elementCount(shape)) {
    throw damaged(`${describe(name)} has ${bytes.length} bytes, which is not ${shapeText(shape)} of ${type}.`);
  }
  function decode(): Float32Array {
    if (!format) {
      const problem = `The tensor ${describe(name)} has the type ${describe(type)}`;
      throw new ConvletError('UNSUPPORTED', `${problem}, and only F32, F16 and BF16 are read.`);
    }
    const values = format.decode(bytes);
    if (findNonFinite(values) >= 0) throw damaged(`${describe(name)} holds a NaN or an infinity.`);
    return values;
  }
  let decoded: Float32Array | undefined;
  return { shape, values: () => (decoded ??= decode()) };
}

/** By name. The values may be views of `file`. */
export function readSafetensors(file: Uint8Array): Map<string, StoredTensor> {
  const view = new DataView(file.buffer, file.byteOffset, file.length);
  const start = LENGTH_BYTES + (file.length < LENGTH_BYTES ? 0 : Number(view.getBigUint64(0, true)));
  if (start > file.length) throw damaged('it ends within its header, or is another kind of file.');
  const entries = readHeader(file.subarray(LENGTH_BYTES, start));

  // The tensors follow each other without gaps.
  let length = 0;
  for (const { name, offsets } of [...entries].sort(
    (a, b) => a.offsets[0] - b.offsets[0] || a.offsets[1] - b.offsets[1],
  )) {
    if (offsets[0] !== length || offsets[1] < length) throw damaged(`the offsets of ${describe(name)} are wrong.`);
    length = offsets[1];
  }
  if (start + length !== file.length) {
    const mend = start + length > file.length ? ' It was cut short; download it again.' : '';
    throw damaged(`it has ${file.length} bytes, and its header describes ${start + length}.${mend}`);
  }
  const data = file.subarray(start);
  return new Map(entries.map((entry) => [entry.name, storedTensor(entry, data.subarray(...entry.offsets))]));
}
