// Finds the places of a sparse tensor's values. They are stored as a tree with a level for each axis, and then one for
// each axis of its blocks. A level is dense, or lists its positions as compressed rows.
import { elementCount } from '../checks/tensor.js';
import { invalid } from '../translation/faults.js';
import type { Table } from './table.js';

const MAX_LEVELS = 16;
/** By the type of the union that holds a list. */
const INDEX_ARRAYS = [undefined, Int32Array, Uint16Array, Uint8Array];

interface Level {
  size: number;
  /** In the dense tensor. */
  stride: number;
  /** The positions of node n of the level above are `positions[starts[n]]` up to `positions[starts[n + 1]]`. */
  rows?: { starts: ArrayLike<number>; positions: ArrayLike<number> };
}

const inconsistent = () => invalid("A sparse tensor's indices do not fit its shape and its values.");

function indexList(level: Table, typeSlot: number): ArrayLike<number> {
  const [kind, list] = [INDEX_ARRAYS[level.byte(typeSlot)], level.table(typeSlot + 1)];
  if (!kind || !list) throw inconsistent();
  return new kind(list.copy(0, kind.BYTES_PER_ELEMENT));
}

function levelsOf(sparsity: Table, shape: readonly number[]): Level[] {
  const [order, blockAxes, tables] = [sparsity.ints(0), sparsity.ints(1), sparsity.tables(2)];
  const count = shape.length + blockAxes.length;
  const areDistinct = (axes: number[], end: number): boolean =>
    new Set(axes).size === axes.length && axes.every((axis) => axis >= 0 && axis < end);
  if (count > MAX_LEVELS || order.length !== count || tables.length !== count) throw inconsistent();
  if (!areDistinct(order, count) || !areDistinct(blockAxes, shape.length)) throw inconsistent();

  const blockSizes = shape.map((_, axis) =>
    blockAxes.includes(axis) ? tables[order.indexOf(shape.length + blockAxes.indexOf(axis))].int(1) : 1,
  );
  if (!blockSizes.every((size, axis) => size >= 1 && shape[axis] % size === 0)) throw inconsistent();
  return tables.map((table, at): Level => {
    const isInBlock = order[at] >= shape.length;
    const axis = isInBlock ? blockAxes[order[at] - shape.length] : order[at];
    const [block, stride] = [blockSizes[axis], elementCount(shape.slice(axis + 1))];
    const rows = table.byte(0) ? { starts: indexList(table, 2), positions: indexList(table, 4) } : undefined;
    return isInBlock ? { size: block, stride, rows } : { size: shape[axis] / block, stride: stride * block, rows };
  });
}

/** Tells `place` where in the dense tensor each of the `count` stored values belongs. */
export function placeSparseValues(
  sparsity: Table,
  shape: readonly number[],
  count: number,
  place: (from: number, to: number) => void,
): void {
  const levels = levelsOf(sparsity, shape);
  function visit(depth: number, node: number, offset: number): void {
    if (depth === levels.length) {
      if (node >= count) throw inconsistent();
      return place(node, offset);
    }
    const { size, stride, rows } = levels[depth];
    const [start, end] = rows ? [rows.starts[node], rows.starts[node + 1]] : [node * size, (node + 1) * size];
    if (!(start >= 0 && start <= end && end - start <= size)) throw inconsistent();
    for (let child = start; child < end; child++) {
      const position = rows ? rows.positions[child] : child - start;
      if (!(position >= 0 && position < size)) throw inconsistent();
      visit(depth + 1, child, offset + position * stride);
    }
  }
  if (elementCount(shape) > 0) visit(0, 0, 0);
}
