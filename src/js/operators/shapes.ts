// Arithmetic on shapes and axes.
import { Refusal, requireWithin } from './refusals.js';

export type Shape = readonly number[];

/** The most elements of a table that an operator computes on the host. */
const LARGEST_TABLE = 2 ** 26;

export const product = (sizes: Shape): number => sizes.reduce((count, size) => count * size, 1);

export const sameShape = (a: Shape, b: Shape): boolean => String(a) === String(b);

/** The numbers in [first, end). */
export const range = (first: number, end: number): number[] => Array.from({ length: end - first }, (_, i) => first + i);

/** For each axis, the step in elements. */
export const stridesOf = (shape: Shape): number[] => shape.map((_, axis) => product(shape.slice(axis + 1)));

/** A negative axis counts from the end. */
export function checkedAxis(axis: number, rank: number): number {
  if (!(axis >= -rank && axis < rank))
    throw new Refusal('SHAPE_MISMATCH', `A tensor with ${rank} axes has no axis ${axis}.`);
  return axis < 0 ? axis + rank : axis;
}

/** The number of elements, for a table that is about to be made. */
export function tableSize(shape: Shape): number {
  const odd = shape.find((size) => !Number.isInteger(size) || size < 0);
  if (odd !== undefined) throw new Refusal('SHAPE_MISMATCH', `An axis would have the size ${odd}.`);
  requireWithin(Math.max(product(shape), ...shape), LARGEST_TABLE, 'elements in a table');
  return product(shape);
}

/** Fills `table` in row-major order. `element` must not keep the position, which is changed in place. */
export function tabulate<Table extends Float32Array | Int32Array>(
  Kind: new (length: number) => Table,
  shape: Shape,
  element: (position: number[]) => number,
): Table {
  const table = new Kind(tableSize(shape));
  const position = shape.map(() => 0);
  for (let at = 0; at < table.length; at++) {
    table[at] = element(position);
    for (let axis = shape.length - 1; axis >= 0 && ++position[axis] === shape[axis]; axis--) position[axis] = 0;
  }
  return table;
}
