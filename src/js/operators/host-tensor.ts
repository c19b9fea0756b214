// Tensors whose values are at hand: known ones during lowering, and the results of a stage.
import { ElementType, type InputArray } from '../engine/module.js';
import type { Shape } from './shapes.js';

export interface HostTensor {
  /** An ElementType, which may be narrower than the data's. */
  type: number;
  shape: Shape;
  data: InputArray;
}

export function typeOfArray(data: InputArray): number {
  if (data instanceof Float32Array) return ElementType.float;
  if (data instanceof Uint8Array) return ElementType.uint8;
  return data instanceof Int32Array ? ElementType.int32 : ElementType.int64;
}

/** Zeros, in the same kind of array. */
export const arrayLike = (data: InputArray, length: number): InputArray =>
  new (data.constructor as new (length: number) => InputArray)(length);

/** Both arrays are of one kind. */
export function copyInto(to: InputArray, at: number, from: InputArray): void {
  (to as Float32Array).set(from as Float32Array, at);
}

export const int64Tensor = (values: readonly number[], shape: Shape = [values.length]): HostTensor => ({
  type: ElementType.int64,
  shape,
  data: BigInt64Array.from(values, (value) => BigInt(value)),
});
