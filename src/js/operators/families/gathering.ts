// Operators that pick or place elements by index.
import { ElementType } from '../../engine/module.js';
import type { NodeContext, Operator } from '../node.js';
import { gatherElements, positionsIn, scatterElements, scatterRows } from '../offsets.js';
import { requireFit, requireSupported, requireValid } from '../refusals.js';
import { checkedAxis, product, range, sameShape, type Shape, stridesOf } from '../shapes.js';
import type { Value } from '../value.js';

const { int64 } = ElementType;

/** `x` as rows that the last axis of `indices` addresses, behind `batchAxes` shared axes. `shape` is of what they pick. */
function addressRows(x: Value, indices: Value, batchAxes: number): { rows: Value; offsets: Value; shape: Shape } {
  const depth = indices.shape.at(-1) ?? 0;
  const batch = x.shape.slice(0, batchAxes);
  const fits = batchAxes >= 0 && batchAxes < indices.rank && batchAxes + depth <= x.rank;
  requireFit(
    fits && sameShape(batch, indices.shape.slice(0, batchAxes)),
    'The indices must address the data',
    x.shape,
    indices.shape,
  );
  const [addressed, rest] = [x.shape.slice(batchAxes, batchAxes + depth), x.shape.slice(batchAxes + depth)];
  const listed = [product(batch), product(indices.shape.slice(batchAxes, -1))];
  const strides = stridesOf(addressed);
  const offsets = indices
    .reshape([...listed, depth])
    .unstack(2)
    .reduce(
      (sum, along, axis) => sum.add(positionsIn(addressed[axis], along).mul(strides[axis])),
      x.node.integerTable(listed, ([sample]) => sample * product(addressed)),
    );
  const rows = x.reshape([product(batch) * product(addressed), product(rest)]);
  return { rows, offsets: offsets.flatten(), shape: [...indices.shape.slice(0, -1), ...rest] };
}

function lowerGatherNd(node: NodeContext): Value {
  const { rows, offsets, shape } = addressRows(node.input(0), node.input(1), node.integer('batch_dims', 0));
  return rows.take(offsets).reshape(shape);
}

function lowerScatterNd(node: NodeContext): Value {
  const [x, updates] = [node.input(0), node.input(2)];
  const { rows, offsets, shape } = addressRows(x, node.input(1), 0);
  requireFit(sameShape(updates.shape, shape), `The updates must have the shape [${shape.join(', ')}]`, updates.shape);
  const listed = updates.reshape([offsets.count, rows.shape[1]]);
  return scatterRows(rows, offsets, listed, node.word('reduction', 'none')).reshape(x.shape);
}

function lowerScatterElements(node: NodeContext): Value {
  const x = node.input(0);
  return scatterElements(x, node.input(1), node.input(2), node.axis(x.rank, 0), node.word('reduction', 'none'));
}

/** A list with one element for each position along `axis`, shaped to broadcast with a tensor of `rank` axes. */
const along = (list: Value, axis: number, rank: number): Value =>
  list.reshape([list.count, ...Array<number>(rank - axis - 1).fill(1)]);

function lowerTensorScatter(node: NodeContext): Value {
  const [cache, update] = [node.input(0), node.input(1)];
  const axis = node.axis(cache.rank, -2);
  requireFit(
    axis > 0 &&
      sameShape(update.shape.toSpliced(axis, 1), cache.shape.toSpliced(axis, 1)) &&
      update.rank === cache.rank,
    'The update must match the cache but for an axis after the batch',
    cache.shape,
    update.shape,
  );
  const starts = node.optional(2) ?? node.list([0]);
  let places = along(starts, 0, cache.rank).add(along(node.iota(update.shape[axis], starts.type), axis, cache.rank));
  if (node.word('mode', 'linear') === 'circular') places = node.op('Mod', [places, cache.shape[axis]]);
  return scatterElements(cache, places.expand(update.shape), update, axis);
}

function lowerTopK(node: NodeContext): Value[] {
  const x = node.input(0);
  const axis = node.axis(x.rank, -1);
  const count = node.opset < 10 ? node.integer('k') : node.knownNumber(1);
  requireFit(count >= 0 && count <= x.shape[axis], `Axis ${axis} must have at least k = ${count} elements`, x.shape);
  // The result is sorted whether or not the node asks for that.
  const last = x.moveAxis(axis, x.rank - 1);
  const others = last.shape.slice(0, -1);
  const rows = last.reshape([product(others), x.shape[axis]]);
  const positions = rows.apply('topPositions', { count, smallest: Number(!node.flag('largest', true)) });
  const values = rows
    .flatten()
    .take(positions.add(node.integerTable([rows.shape[0], 1], ([row]) => row * x.shape[axis])));
  return [values, positions.cast(int64)].map((result) => result.reshape([...others, count]).moveAxis(x.rank - 1, axis));
}

/** An index outside the depth lights nothing. */
function lowerOneHot(node: NodeContext): Value {
  const indices = node.input(0).cast(int64);
  const depth = Math.trunc(node.knownNumber(1));
  requireValid(depth > 0 && node.input(2).count === 2, 'The depth must be positive, and there must be two values');
  const axis = node.axis(indices.rank + 1, -1);
  const [off, on] = node.input(2).flatten().unstack(0);
  const classes = along(node.iota(depth, int64), axis, indices.rank + 1);
  return indices.less(0).choose(indices.add(depth), indices).unsqueeze(axis).equal(classes).choose(on, off);
}

function lowerTrilu(node: NodeContext): Value {
  const x = node.input(0);
  requireFit(x.rank >= 2, 'The input must be a matrix or a batch of them', x.shape);
  const diagonals = node.integerTable(x.shape.slice(-2), ([row, column]) => column - row).cast(int64);
  const first = node.optional(1)?.reshape([]) ?? 0;
  return (node.flag('upper', true) ? diagonals.less(first) : diagonals.greater(first)).choose(0, x);
}

function lowerEyeLike(node: NodeContext): Value {
  const { shape, type } = node.input(0);
  requireFit(shape.length === 2, 'The input must be a matrix', shape);
  const diagonal = node.integer('k', 0);
  return node.floatTable(shape, ([row, column]) => Number(column - row === diagonal)).cast(node.integer('dtype', type));
}

function lowerReverseSequence(node: NodeContext): Value {
  const x = node.input(0);
  const [time, batch] = [node.integer('time_axis', 0), node.integer('batch_axis', 1)];
  requireValid(time + batch === 1, 'One of the first two axes must be the time, and the other the batch');
  requireFit(
    x.rank >= 2 && sameShape(node.input(1).shape, [x.shape[batch]]),
    'Each sample must have a length',
    x.shape,
    node.input(1).shape,
  );
  const steps = along(node.iota(x.shape[time]), time, 2);
  const lengths = along(positionsIn(x.shape[time] + 1, node.input(1)), batch, 2);
  const sources = steps.less(lengths).choose(lengths.sub(1).sub(steps), steps);
  const strides = [x.shape[1], 1];
  const offsets = sources.mul(strides[time]).add(along(node.iota(x.shape[batch]), batch, 2).mul(strides[batch]));
  return x.reshape([x.shape[0] * x.shape[1], ...x.shape.slice(2)]).take(offsets);
}

function lowerCenterCropPad(node: NodeContext): Value {
  const x = node.input(0);
  const sizes = node.known(1);
  const axes = node.has('axes') ? node.integers('axes').map((axis) => checkedAxis(axis, x.rank)) : range(0, x.rank);
  requireValid(sizes.length === axes.length, 'There must be one size for each axis');
  requireSupported(!node.input(1).isFloat, 'The sizes must be integers');
  return axes.reduce((y, axis, i) => {
    const change = sizes[i] - y.shape[axis];
    return y.pad(axis, Math.trunc(change / 2), change - Math.trunc(change / 2));
  }, x);
}

const REDUCTION = 'reduction=none|add|mul|min|max';

export const gatheringOperators = {
  CenterCropPad: { inputs: 'mk', attributes: 'axes', lower: lowerCenterCropPad },
  EyeLike: { inputs: 's', attributes: 'dtype=1|2|3|4|5|6|7|9|10|11|12|13 k', lower: lowerEyeLike },
  GatherElements: {
    inputs: 'mv',
    attributes: 'axis',
    lower: (node) => gatherElements(node.input(0), node.input(1), node.axis(node.input(0).rank, 0)),
  },
  GatherND: { inputs: 'mv', attributes: 'batch_dims', lower: lowerGatherNd },
  OneHot: { inputs: 'vkv', attributes: 'axis', lower: lowerOneHot },
  ReverseSequence: { inputs: 'mv', attributes: 'batch_axis=0|1 time_axis=0|1', lower: lowerReverseSequence },
  Scatter: { inputs: 'vvv', attributes: 'axis', lower: lowerScatterElements },
  ScatterElements: { inputs: 'vvv', attributes: `axis ${REDUCTION}`, lower: lowerScatterElements },
  ScatterND: { inputs: 'vvv', attributes: REDUCTION, lower: lowerScatterNd },
  TensorScatter: { inputs: 'vvv', attributes: 'axis mode=linear|circular', lower: lowerTensorScatter },
  TopK: { inputs: 'vk', attributes: 'axis k largest sorted', lower: lowerTopK },
  Trilu: { inputs: 'vv', attributes: 'upper', lower: lowerTrilu },
} satisfies Record<string, Operator>;
