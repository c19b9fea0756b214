// Reading and writing a tensor by computed indices. Every such operator comes down to offsets into its rows.
import { ElementType } from '../engine/module.js';
import { requireFit, requireValid } from './refusals.js';
import { stridesOf } from './shapes.js';
import type { Value } from './value.js';

/** Up to this many rows, writing at known offsets is turned into reading, which every back end can do. */
const MOST_REORDERED_ROWS = 2 ** 20;

/** The indices as int32 from 0. Looking them up also fails the run for one that lies outside the axis. */
export function positionsIn(size: number, indices: Value): Value {
  requireValid(!indices.isFloat && indices.type !== ElementType.bool, 'Indices must be integers');
  return indices.node.iota(size).take(indices);
}

/** Into `x` as a flat list: each element's own position, but for `axis`, along which the indices say where. */
export function elementOffsets(x: Value, indices: Value, axis: number): Value {
  const fits = indices.rank === x.rank && indices.shape.every((size, i) => i === axis || size <= x.shape[i]);
  requireFit(fits, 'The indices must lie within the data along the other axes', x.shape, indices.shape);
  const strides = stridesOf(x.shape);
  const starts = x.node.integerTable(indices.shape, (position) =>
    position.reduce((sum, at, i) => (i === axis ? sum : sum + at * strides[i]), 0),
  );
  return positionsIn(x.shape[axis], indices).mul(strides[axis]).add(starts);
}

export const gatherElements = (x: Value, indices: Value, axis: number): Value =>
  x.flatten().take(elementOffsets(x, indices, axis));

/** `offsets` are int32, lie within the rows, and have one element for each row of `updates`. */
export function scatterRows(rows: Value, offsets: Value, updates: Value, reduction = 'none'): Value {
  const { node } = rows;
  const [count] = rows.shape;
  requireValid(updates.type === rows.type, 'Updates must have the type of the data');
  if (updates.count === 0) return rows;
  if (reduction === 'none' && offsets.isKnown && count <= MOST_REORDERED_ROWS) {
    const sources = new Int32Array(count).map((_, row) => row);
    node.read(offsets, 'The offsets').data.forEach((offset, update) => (sources[Number(offset)] = count + update));
    return node.concat([rows, updates], 0).take(node.constant(sources));
  }
  // A sum of booleans must stay one.
  const combine = rows.type === ElementType.bool && reduction === 'add' ? 'max' : reduction;
  return node.op('scatterRows', [rows, offsets.flatten(), updates], { reduction: combine });
}

export function scatterElements(x: Value, indices: Value, updates: Value, axis: number, reduction?: string): Value {
  requireFit(
    String(indices.shape) === String(updates.shape),
    'Each update must have one index',
    indices.shape,
    updates.shape,
  );
  return scatterRows(x.flatten(), elementOffsets(x, indices, axis), updates.flatten(), reduction).reshape(x.shape);
}
