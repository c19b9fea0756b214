// Reads a TF.js weights manifest and its shards, and finds each layer's weights among them.
import { type Check, describe, finite, integer, list, oneOf, plainObject, string } from '../checks/check.js';
import { elementCount } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import { widenHalves } from '../halves.js';
import { type ModelFiles, requireSize } from '../sources/model-files.js';
import type { FloatTensor } from '../types.js';

const BYTES = { float32: 4, int32: 4, bool: 1, float16: 2, uint16: 2, uint8: 1 };

interface Stored {
  name: string;
  shape: number[];
  type: keyof typeof BYTES;
  /** Of quantised integers: a value is `min + scale * integer`. */
  scale: number;
  min: number;
  isOptimizerState: boolean;
}

export interface Group {
  paths: string[];
  weights: Stored[];
}

const stored: Check<Stored> = (value, where) => {
  const { name, shape, dtype = 'float32', quantization, group } = plainObject(value, where);
  const packing = quantization === undefined || quantization === null ? undefined : plainObject(quantization, where);
  const type = packing
    ? oneOf('uint8', 'uint16', 'float16')(packing.dtype, `${where}.quantization.dtype`)
    : oneOf('float32', 'int32', 'bool')(dtype, `${where}.dtype`);
  const isAffine = type === 'uint8' || type === 'uint16';
  return {
    name: string(name, `${where}.name`),
    shape: list(integer(0), 0, 8)(shape, `${where}.shape`),
    type,
    scale: isAffine ? finite(packing!.scale, `${where}.quantization.scale`) : 1,
    min: isAffine ? finite(packing!.min, `${where}.quantization.min`) : 0,
    isOptimizerState: group === 'optimizer',
  };
};

export const manifest: Check<Group[]> = list((value, where) => {
  const { paths, weights } = plainObject(value, where);
  return { paths: list(string, 0, 4096)(paths, `${where}.paths`), weights: list(stored)(weights, `${where}.weights`) };
});

/** `buffer` holds this weight alone. */
function decode(buffer: ArrayBuffer, { type, scale, min }: Stored): Float32Array {
  if (type === 'float32') return new Float32Array(buffer);
  if (type === 'float16') return widenHalves(new Uint16Array(buffer));
  const values = new Float32Array(
    new (type === 'int32' ? Int32Array : BYTES[type] === 2 ? Uint16Array : Uint8Array)(buffer),
  );
  return values.map((value) => min + scale * value);
}

/** By name. A weight may span shards. */
export async function readWeights(files: ModelFiles, groups: Group[]): Promise<Map<string, FloatTensor>> {
  const count = groups.flatMap(({ weights }) => weights).reduce((sum, { shape }) => sum + elementCount(shape), 0);
  requireSize(count * BYTES.float32, 'As float32, what the manifest lists');
  const tensors = new Map<string, FloatTensor>();
  for (const { paths, weights } of groups.filter((group) => group.weights.length > 0)) {
    const sizes = weights.map(({ shape, type }) => elementCount(shape) * BYTES[type]);
    const needed = sizes.reduce((sum, size) => sum + size, 0);
    let joined = new Blob();
    for (const path of paths)
      if (joined.size <= needed) joined = new Blob([joined, (await files.beside(path)) as BlobPart]);
    if (joined.size !== needed) {
      throw new ConvletError(
        'INVALID_MODEL',
        `The weight files ${describe(paths)} should hold ${needed} bytes, but hold ${joined.size}. ` +
          'They are cut short, or belong to another model.',
      );
    }
    let offset = 0;
    for (const [index, weight] of weights.entries()) {
      const buffer = await joined.slice(offset, (offset += sizes[index])).arrayBuffer();
      if (!weight.isOptimizerState) tensors.set(weight.name, { data: decode(buffer, weight), shape: weight.shape });
    }
  }
  return tensors;
}

/** Writers put all, some or none of the enclosing models' names before a layer's, and some number the weights. */
export function nameOfWeight(names: Set<string>, path: string[], roles: string[], position: number): string {
  const candidates = [...roles, String(position)].flatMap((role) =>
    path.map((_, skipped) => [...path.slice(skipped), role].join('/')),
  );
  const exact = candidates.find((name) => names.has(name));
  if (exact !== undefined) return exact;
  for (const candidate of candidates) {
    const endingSo = [...names].filter((name) => name.endsWith(`/${candidate}`));
    if (endingSo.length === 1) return endingSo[0];
  }
  throw new ConvletError('INVALID_MODEL', `The weights lack ${describe(`${path.at(-1)}/${roles[0]}`)}.`);
}
