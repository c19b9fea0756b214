// Operators that rearrange, pick or make values, and do no arithmetic on them.
import { ElementType } from '../../engine/module.js';
import { calculate, elementwise } from '../../translation/arithmetic.js';
import { asInt64, cast } from '../../translation/cast.js';
import { invalid } from '../../translation/faults.js';
import { isKnown, type Value } from '../../translation/graph.js';
import { axisOf, axisRange, transpose } from '../../translation/layout.js';
import { batchToSpace, depthToSpace, pad, spaceToBatch, spaceToDepth } from '../../translation/padding.js';
import { broadcastTo, concat, reshape, squeeze, stack, tile, unsqueeze } from '../../translation/shapes.js';
import {
  entriesOf,
  gather,
  gatherNd,
  reverse,
  shapeOf,
  slice,
  split,
  stridedSlice,
  unstack,
} from '../../translation/slicing.js';
import type { Operation, Rules } from '../operation.js';
import { withActivation } from './arithmetic.js';

/** Older files have the shape in the options, where [0] stands for no axes. */
function reshaped(op: Operation): Value {
  if (op.has(1) && op.input(1).shape.length === 1) return reshape(op.input(0), op.input(1));
  const shape = op.ints(0);
  return reshape(op.input(0), shape.join() === '0' ? [] : shape);
}

function strided(op: Operation): Value {
  const [begin, end, ellipsis, newAxis, shrinkAxis] = axisRange(0, 5).map((slot) => op.int(slot));
  const [starts, stated] = [entriesOf(op.input(1)), entriesOf(op.input(2))];
  // With the option `offset`, an end counts from its start.
  const ends = op.byte(5) ? stated.map((length, at) => calculate('Add', starts[at] ?? 0, length)) : stated;
  return stridedSlice(op.input(0), starts, ends, op.input(3), { begin, end, ellipsis, newAxis, shrinkAxis });
}

const padded = (op: Operation): Value => pad(op.input(0), op.input(1), 'constant', op.has(2) ? op.input(2) : undefined);

function range(op: Operation): Value {
  const bounds = [0, 1, 2].map((index) => reshape(op.input(index), []));
  const known = bounds.map(({ data }) => (data ? Number(data[0]) : null));
  if (known[2] === 0) throw invalid('Its step is 0.');
  const count = isKnown(known) ? Math.max(Math.ceil(Math.fround((known[1] - known[0]) / known[2])), 0) : null;
  return op.graph.node('Range', bounds, { shape: [count] });
}

/** An index that is out of range, or negative, turns nothing on. */
function oneHot(op: Operation): Value {
  const indices = asInt64(op.input(0));
  const axis = axisOf(op.int(0), indices.shape.length + 1);
  const depth = op.number(1, 'a depth');
  const bounds = [0, depth, 1].map((bound) => op.graph.scalar(bound, ElementType.int64));
  const classes = unsqueeze(
    op.graph.node('Range', bounds, { shape: [depth] }),
    axisRange(1, indices.shape.length + 1 - axis),
  );
  return elementwise('Where', [elementwise('Equal', [unsqueeze(indices, [axis]), classes]), op.input(2), op.input(3)]);
}

/** Updates of the same place are added up. */
function scatter(op: Operation): Value {
  const updates = op.input(1);
  const zeros = broadcastTo(op.graph.scalar(0, updates.type), op.input(2));
  return op.graph.node('ScatterND', [zeros, asInt64(op.input(0)), updates], {}, { reduction: 'add' });
}

function nonZero(op: Operation): Value {
  const x = op.input(0);
  return transpose(op.graph.node('NonZero', [x], { type: ElementType.int64, shape: [x.shape.length, null] }), [1, 0]);
}

/** The shape that two shapes broadcast to. */
function broadcastArguments(op: Operation): Value {
  const shapes = [op.input(0), op.input(1)].map(entriesOf);
  const rank = Math.max(shapes[0].length, shapes[1].length);
  const sizes = axisRange(-rank, 0).map((axis) => calculate('Max', shapes[0].at(axis) ?? 1, shapes[1].at(axis) ?? 1));
  const scalars = sizes.map((size) => (typeof size === 'number' ? op.graph.scalar(size, ElementType.int64) : size));
  return stack(
    scalars.map((size) => cast(size, ElementType.int64)),
    0,
  );
}

export const MOVEMENT: Rules = {
  RESHAPE: reshaped,
  SQUEEZE: (op) => squeeze(op.input(0), op.ints(0).length > 0 ? op.ints(0) : undefined),
  EXPAND_DIMS: (op) => unsqueeze(op.input(0), [op.number(1, 'an axis')]),
  TRANSPOSE: (op) => transpose(op.input(0), op.numbers(1, 'an order of axes')),
  REVERSE_V2: (op) => reverse(op.input(0), op.numbers(1, 'axes')),
  DEPTH_TO_SPACE: (op) => depthToSpace(op.input(0), op.int(0)),
  SPACE_TO_DEPTH: (op) => spaceToDepth(op.input(0), op.int(0)),
  SPACE_TO_BATCH_ND: (op) => spaceToBatch(op.input(0), op.numbers(1, 'a block'), op.input(2)),
  BATCH_TO_SPACE_ND: (op) => batchToSpace(op.input(0), op.numbers(1, 'a block'), op.input(2)),

  CONCATENATION: (op) => withActivation(concat(op.inputs(), op.int(0)), op.byte(1)),
  PACK: (op) => stack(op.inputs(), op.int(1)),
  UNPACK: (op) => unstack(op.input(0), op.int(1), op.int(0)),
  SPLIT: (op) => split(op.input(1), op.number(0, 'an axis'), op.int(0)),
  SPLIT_V: (op) => split(op.input(0), op.number(2, 'an axis'), op.input(1)),
  SLICE: (op) => slice(op.input(0), op.input(1), op.input(2)),
  STRIDED_SLICE: strided,
  GATHER: (op) => gather(op.input(0), op.input(1), op.int(0), op.int(1)),
  GATHER_ND: (op) => gatherNd(op.input(0), op.input(1)),
  EMBEDDING_LOOKUP: (op) => gather(op.input(1), op.input(0)),
  SCATTER_ND: scatter,
  WHERE: nonZero,

  PAD: padded,
  PADV2: padded,
  MIRROR_PAD: (op) => pad(op.input(0), op.input(1), op.byte(0) ? 'symmetric' : 'reflect'),
  TILE: (op) => tile(op.input(0), op.input(1)),
  BROADCAST_TO: (op) => broadcastTo(op.input(0), op.input(1)),
  BROADCAST_ARGS: broadcastArguments,

  SHAPE: (op) => shapeOf(op.input(0)),
  RANK: (op) => op.graph.scalar(op.input(0).shape.length, ElementType.int32),
  FILL: (op) => broadcastTo(op.input(1), op.input(0)),
  ZEROS_LIKE: (op) => broadcastTo(op.graph.scalar(0, op.input(0).type), shapeOf(op.input(0))),
  RANGE: range,
  ONE_HOT: oneHot,
};
