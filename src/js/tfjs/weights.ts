// Reads a TF.js weights manifest and its shards.
import { type Check, describe, finite, integer, list, oneOf, plainObject, string } from '../checks/check.js';
import { elementCount } from '../checks/tensor.js';
import { ElementType } from '../engine/module.js';
import { widenHalves } from '../halves.js';
import { type ModelFiles, requireSize } from '../sources/model-files.js';
import { invalid } from '../translation/faults.js';

/** A string's length comes before it, in four bytes. */
const BYTES = { float32: 4, int32: 4, bool: 1, float16: 2, uint16: 2, uint8: 1, complex64: 8, string: 4 };

interface Entry {
  name: string;
  shape: number[];
  dtype: 'float32' | 'int32' | 'bool' | 'complex64' | 'string';
  storedAs: keyof typeof BYTES;
  /** Of quantised integers: a value is `min + scale * integer`. */
  scale: number;
  min: number;
  isOptimizerState: boolean;
}

interface Group {
  paths: string[];
  weights: Entry[];
}

export interface StoredTensor {
  /** Undefined for strings and complex numbers, whose data are left empty. */
  type?: number;
  shape: number[];
  data: Float32Array | Int32Array | Uint8Array;
}

const entry: Check<Entry> = (value, where) => {
  const { name, shape, dtype: stated = 'float32', quantization, group } = plainObject(value, where);
  const packing = quantization === undefined || quantization === null ? undefined : plainObject(quantization, where);
  const dtype = (packing ? oneOf('float32', 'int32') : oneOf('float32', 'int32', 'bool', 'complex64', 'string'))(
    stated,
    `${where}.dtype`,
  );
  const storedAs = packing ? oneOf('uint8', 'uint16', 'float16')(packing.dtype, `${where}.quantization.dtype`) : dtype;
  const isAffine = storedAs === 'uint8' || storedAs === 'uint16';
  return {
    name: string(name, `${where}.name`),
    shape: list(integer(0), 0, 8)(shape, `${where}.shape`),
    dtype,
    storedAs,
    scale: isAffine ? finite(packing!.scale, `${where}.quantization.scale`) : 1,
    min: isAffine ? finite(packing!.min, `${where}.quantization.min`) : 0,
    isOptimizerState: group === 'optimizer',
  };
};

export const manifest: Check<Group[]> = list((value, where) => {
  const { paths, weights } = plainObject(value, where);
  return { paths: list(string, 0, 4096)(paths, `${where}.paths`), weights: list(entry)(weights, `${where}.weights`) };
});

/** `buffer` holds this weight alone. */
function decode(buffer: ArrayBuffer, { shape, dtype, storedAs, scale, min }: Entry): StoredTensor {
  if (dtype === 'string' || dtype === 'complex64') return { shape, data: new Uint8Array() };
  if (dtype === 'bool')
    return { type: ElementType.bool, shape, data: new Uint8Array(buffer).map((byte) => Math.min(byte, 1)) };
  if (storedAs === 'int32') return { type: ElementType.int32, shape, data: new Int32Array(buffer) };
  if (storedAs === 'float32') return { type: ElementType.float, shape, data: new Float32Array(buffer) };
  const packed = new (BYTES[storedAs] === 2 ? Uint16Array : Uint8Array)(buffer);
  const values = storedAs === 'float16' ? widenHalves(packed as Uint16Array) : packed;
  if (dtype === 'int32')
    return {
      type: ElementType.int32,
      shape,
      data: new Int32Array(values).map((_, at) => Math.round(min + scale * values[at])),
    };
  const data = values instanceof Float32Array ? values : new Float32Array(values).map((value) => min + scale * value);
  return { type: ElementType.float, shape, data };
}

/** The shards as one array. It stops at the first that makes them longer than `most`. */
async function join(files: ModelFiles, paths: string[], most: number): Promise<Uint8Array> {
  const shards = [];
  let size = 0;
  for (const path of paths) {
    if (size > most) break;
    shards.push(await files.beside(path));
    requireSize((size += shards.at(-1)!.length), `The weight files up to ${describe(path)}`);
  }
  const joined = new Uint8Array(size);
  for (const shard of shards.reverse()) joined.set(shard, (size -= shard.length));
  return joined;
}

const leastBytes = ({ shape, storedAs }: Entry): number => elementCount(shape) * BYTES[storedAs];

/** Where a weight that starts at `offset` ends. That may lie past the bytes. */
function endOf(weight: Entry, view: DataView, offset: number): number {
  if (weight.dtype !== 'string') return offset + leastBytes(weight);
  let left = elementCount(weight.shape);
  for (; left > 0 && offset + BYTES.string <= view.byteLength; left--)
    offset += BYTES.string + view.getUint32(offset, true);
  return offset + left * BYTES.string;
}

/** By name. A weight may span shards. */
export async function readWeights(files: ModelFiles, groups: Group[]): Promise<Map<string, StoredTensor>> {
  const count = groups.flatMap(({ weights }) => weights).reduce((sum, { shape }) => sum + elementCount(shape), 0);
  requireSize(count * BYTES.float32, 'As float32, what the manifest lists');
  const tensors = new Map<string, StoredTensor>();
  for (const { paths, weights } of groups.filter((group) => group.weights.length > 0)) {
    const most = weights.reduce((sum, weight) => sum + (weight.dtype === 'string' ? Infinity : leastBytes(weight)), 0);
    // A group of empty tensors has an empty shard, or none.
    const bytes = await join(files, most === 0 ? [] : paths, most);
    const view = new DataView(bytes.buffer);
    const offsets = [0];
    for (const weight of weights) offsets.push(endOf(weight, view, offsets.at(-1)!));
    if (offsets.at(-1) !== bytes.length) {
      throw invalid(
        `The weight files ${describe(paths)} should hold ${offsets.at(-1)} bytes, but hold ${bytes.length}. ` +
          'They are cut short, or belong to another model.',
      );
    }
    for (const [index, weight] of weights.entries()) {
      if (!weight.isOptimizerState)
        tensors.set(weight.name, decode(bytes.slice(offsets[index], offsets[index + 1]).buffer, weight));
    }
  }
  return tensors;
}
