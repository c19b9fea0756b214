// TensorFlow's operators that make tensors, reshape them, or take parts of them.
import { ElementType } from '../../engine/module.js';
import { elementwise } from '../../translation/arithmetic.js';
import { asInt64, cast } from '../../translation/cast.js';
import { invalid, unsupported } from '../../translation/faults.js';
import { countOf, isKnown, type Value } from '../../translation/graph.js';
import { axisOf, axisRange, transpose } from '../../translation/layout.js';
import { batchToSpace, pad, spaceToBatch } from '../../translation/padding.js';
import { broadcastTo, concat, reshape, squeeze, stack, tile, unsqueeze } from '../../translation/shapes.js';
import { gather, gatherNd, reverse, shapeOf, slice, split, stridedSlice, unstack } from '../../translation/slicing.js';
import type { Node, Operator } from './node.js';

/** A longer range is left to the engine. */
const LONGEST_LISTED_RANGE = 64;

const passOn =
  (...irrelevant: string[]): Operator =>
  (node) => {
    node.dismiss(...irrelevant);
    return node.operand(0);
  };

const sizesOf = (x: Value): Value => cast(shapeOf(x), ElementType.int32);

function sizeOf(x: Value): Value {
  const known = [countOf(x.shape)];
  return cast(x.graph.node('Size', [x], { type: ElementType.int64, shape: [], known }), ElementType.int32);
}

function rangeOf(...bounds: Value[]): Value {
  const [{ graph, type }] = bounds;
  const numbers = bounds.map(({ data }) => (data?.length === 1 ? Number(data[0]) : null));
  if (!isKnown(numbers)) return graph.node('Range', bounds, { shape: [null] });
  const [start, limit, delta] = numbers;
  const count = Math.max(Math.ceil((limit - start) / delta), 0);
  const isListed = type !== ElementType.float && count <= LONGEST_LISTED_RANGE;
  return graph.node('Range', bounds, {
    shape: [count],
    known: isListed ? axisRange(0, count).map((at) => start + at * delta) : undefined,
  });
}

const filledLike =
  (value: number): Operator =>
  (node) =>
    broadcastTo(node.graph.scalar(value, node.input(0).type), shapeOf(node.input(0)));

function oneHot(node: Node): Value {
  const [indices, depth, on, off] = [0, 1, 2, 3].map((index) => node.input(index));
  const rank = indices.shape.length + 1;
  const axis = axisOf(node.integer('axis', -1), rank);
  const classes = rangeOf(node.graph.scalar(0, depth.type), depth, node.graph.scalar(1, depth.type));
  const hits = elementwise('Equal', [
    unsqueeze(cast(indices, depth.type), [axis]),
    unsqueeze(classes, axisRange(1, rank - axis)),
  ]);
  return elementwise('Where', [hits, on, off]);
}

function stridedSliceOf(node: Node): Value {
  const [begin, end, ellipsis, newAxis, shrinkAxis] = ['begin', 'end', 'ellipsis', 'new_axis', 'shrink_axis'].map(
    (name) => node.integer(`${name}_mask`),
  );
  return stridedSlice(node.input(0), node.input(1), node.input(2), node.input(3), {
    begin,
    end,
    ellipsis,
    newAxis,
    shrinkAxis,
  });
}

/** The places of the elements that are not zero. */
function where(node: Node): Value {
  const x = node.input(0);
  if (x.shape.length === 0) throw unsupported('a scalar condition');
  const places = node.graph.node('NonZero', [x], { type: ElementType.int64, shape: [x.shape.length, null] });
  return cast(transpose(places, [1, 0]), ElementType.int32);
}

const scatter = (x: Value, indices: Value, updates: Value, reduction: string): Value =>
  x.graph.node('ScatterND', [x, asInt64(indices), updates], {}, { reduction });

function concatenation(parts: Value[], axis: number): Value {
  // TensorFlow lets an empty vector join tensors of any rank.
  const kept = parts.filter(({ shape }) => shape.join() !== '0');
  return concat(kept.length > 0 ? kept : parts, axis);
}

function unpack(node: Node): Value[] {
  if (node.inputCount !== 1) throw invalid('It must have one input.');
  return unstack(node.input(0), node.integer('axis'), node.integer('num'));
}

export const SHAPES: Record<string, Operator> = {
  Identity: passOn(),
  IdentityN: (node) => axisRange(0, node.inputCount).map((index) => node.operand(index)),
  Snapshot: passOn(),
  StopGradient: passOn(),
  LoopCond: passOn(),
  CheckNumerics: passOn('message'),
  EnsureShape: passOn('shape'),
  PlaceholderWithDefault: passOn('shape'),
  Print: passOn('message', 'first_n', 'summarize'),
  // TF.js does not round here either.
  FakeQuantWithMinMaxVars: passOn('num_bits', 'narrow_range'),
  NoOp: () => [],

  Shape: (node) => sizesOf(node.input(0)),
  ShapeN: (node) => node.inputs().map(sizesOf),
  Size: (node) => sizeOf(node.input(0)),
  Rank: (node) => node.graph.scalar(node.input(0).shape.length, ElementType.int32),
  Fill: (node) => broadcastTo(node.input(1), node.input(0)),
  ZerosLike: filledLike(0),
  OnesLike: filledLike(1),
  Range: (node) => rangeOf(node.input(0), node.input(1), node.input(2)),
  OneHot: oneHot,

  Reshape: (node) => reshape(node.input(0), node.input(1)),
  ExpandDims: (node) => unsqueeze(node.input(0), [node.constant(1, 'an axis')]),
  Squeeze(node) {
    const axes = node.integers('squeeze_dims');
    return squeeze(node.input(0), axes.length > 0 ? axes : undefined);
  },
  Transpose: (node) => transpose(node.input(0), node.constants(1, 'an order of axes')),
  BroadcastTo: (node) => broadcastTo(node.input(0), node.input(1)),
  Tile: (node) => tile(node.input(0), node.input(1)),
  Concat: (node) => concatenation(node.inputs(1), node.constant(0, 'an axis')),
  ConcatV2: (node) => concatenation(node.inputs().slice(0, -1), node.constant(-1, 'an axis')),
  Pack: (node) => stack(node.inputs(), node.integer('axis')),
  Pad: (node) => pad(node.input(0), node.input(1)),
  PadV2: (node) => pad(node.input(0), node.input(1), 'constant', node.input(2)),
  MirrorPad: (node) =>
    pad(
      node.input(0),
      node.input(1),
      node.word('mode', 'REFLECT', 'SYMMETRIC') === 'REFLECT' ? 'reflect' : 'symmetric',
    ),
  SpaceToBatchND: (node) => spaceToBatch(node.input(0), node.constants(1, 'a block'), node.input(2)),
  BatchToSpaceND: (node) => batchToSpace(node.input(0), node.constants(1, 'a block'), node.input(2)),

  Slice: (node) => slice(node.input(0), node.input(1), node.input(2)),
  StridedSlice: stridedSliceOf,
  Split: (node) => split(node.input(1), node.constant(0, 'an axis'), node.integer('num_split')),
  SplitV(node) {
    node.dismiss('num_split');
    return split(node.input(0), node.constant(2, 'an axis'), node.input(1));
  },
  Unpack: unpack,
  ReverseV2: (node) => reverse(node.input(0), node.constants(1, 'axes')),
  Gather: (node) => gather(node.input(0), node.input(1)),
  GatherV2: (node) => gather(node.input(0), node.input(1), node.constant(2, 'an axis'), node.integer('batch_dims')),
  GatherNd: (node) => gatherNd(node.input(0), node.input(1)),
  Where: where,
  ScatterNd: (node) =>
    scatter(broadcastTo(node.graph.scalar(0, node.input(1).type), node.input(2)), node.input(0), node.input(1), 'add'),
  TensorScatterUpdate: (node) => scatter(node.input(0), node.input(1), node.input(2), 'none'),
};
