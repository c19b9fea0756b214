// Padding, and the operators that move blocks of pixels to other axes.
import { calculate } from './arithmetic.js';
import { invalid, unsupported } from './faults.js';
import { isKnown, type Value } from './graph.js';
import { axisRange, requireRank, toChannelsFirst, toChannelsLast, transpose, workingLayout } from './layout.js';
import { concat, type Index, knownIndex, reshape, vectorOf } from './shapes.js';
import { entriesOf, sizeOf, sliceAxes } from './slicing.js';

/** What lies before and after each axis: as pairs, or as a value of shape [axes, 2]. */
export type Margins = readonly (readonly Index[])[] | Value;

function pairsOf(margins: Margins, count: number): (readonly Index[])[] {
  const flat = 'graph' in margins ? entriesOf(reshape(margins, [-1])) : margins.flat();
  if (flat.length !== 2 * count) throw invalid(`There must be two margins for each of ${count} axes.`);
  return axisRange(0, count).map((axis) => flat.slice(2 * axis, 2 * axis + 2));
}

/** Mirrors an axis at its edge, so that the last position comes twice. ONNX has no such mode. */
function padSymmetrically(x: Value, margins: readonly Index[], axis: number): Value {
  const known = margins.map(knownIndex);
  if (!isKnown(known)) throw unsupported('symmetric padding that is computed as the model runs');
  const [before, after] = known;
  const head = before > 0 ? [sliceAxes(x, [{ axis, start: before - 1, step: -1 }])] : [];
  const tail = after > 0 ? [sliceAxes(x, [{ axis, end: -after - 1, step: -1 }])] : [];
  return concat([...head, x, ...tail], axis);
}

export function pad(
  x: Value,
  margins: Margins,
  mode: 'constant' | 'edge' | 'reflect' | 'symmetric' = 'constant',
  value?: Value,
): Value {
  const pairs = pairsOf(margins, x.shape.length);
  if (pairs.flat().every((margin) => knownIndex(margin) === 0)) return x;
  if (mode === 'symmetric') return pairs.reduce(padSymmetrically, x);
  const { order, enter, leave } = workingLayout([x]);
  const pads = vectorOf(
    x.graph,
    [0, 1].flatMap((side) => order.map((axis) => pairs[axis][side])),
  );
  const shape = order.map((axis) => {
    const parts = [x.shape[axis], ...pairs[axis].map(knownIndex)];
    return isKnown(parts) ? parts[0] + parts[1] + parts[2] : null;
  });
  return leave(x.graph.node('Pad', [enter(x), pads, ...(value ? [reshape(value, [])] : [])], { shape }, { mode }));
}

const sizesOf = (x: Value): Index[] => x.shape.map((_, axis) => sizeOf(x, axis));

function blockCount(x: Value, block: readonly number[]): number {
  if (block.length >= x.shape.length || !block.every((size) => size >= 1))
    throw invalid('The block does not fit the input.');
  return block.reduce((count, size) => count * size, 1);
}

/** This and `batchToSpace` stand around an ordinary convolution, where TensorFlow has a dilated one. */
export function spaceToBatch(x: Value, block: readonly number[], margins: Margins): Value {
  const count = blockCount(x, block);
  const untouched = x.shape.slice(block.length + 1).map(() => [0, 0]);
  const padded = pad(x, [[0, 0], ...pairsOf(margins, block.length), ...untouched]);
  const [batch, ...sizes] = sizesOf(padded);
  const [coarse, rest] = [block.map((size, axis) => calculate('Div', sizes[axis], size)), sizes.slice(block.length)];
  const blocks = reshape(padded, [batch, ...coarse.flatMap((size, axis) => [size, block[axis]]), ...rest]);
  const [inner, outer] = [2, 1].map((first) => block.map((_, axis) => first + 2 * axis));
  const moved = transpose(blocks, [...inner, 0, ...outer, ...axisRange(2 * block.length + 1, blocks.shape.length)]);
  return reshape(moved, [calculate('Mul', batch, count), ...coarse, ...rest]);
}

export function batchToSpace(x: Value, block: readonly number[], crops: Margins): Value {
  const count = blockCount(x, block);
  const [stacked, ...sizes] = sizesOf(x);
  const batch = calculate('Div', stacked, count);
  const blocks = reshape(x, [...block, batch, ...sizes]);
  const paired = block.flatMap((_, axis) => [block.length + 1 + axis, axis]);
  const moved = transpose(blocks, [block.length, ...paired, ...axisRange(2 * block.length + 1, blocks.shape.length)]);
  const fine = sizes.map((size, axis) => calculate('Mul', size, block[axis] ?? 1));
  const ranges = pairsOf(crops, block.length).map(([start, after], axis) => ({
    axis: axis + 1,
    start,
    end: calculate('Sub', fine[axis], after),
  }));
  return sliceAxes(reshape(moved, [batch, ...fine]), ranges);
}

function moveBlocks(opType: 'DepthToSpace' | 'SpaceToDepth', x: Value, blocksize: number): Value {
  requireRank(x, 4);
  if (!Number.isInteger(blocksize) || blocksize < 1) throw invalid(`The block's size is ${blocksize}.`);
  const input = toChannelsFirst(x);
  const factors = [1, 1 / blocksize ** 2, blocksize, blocksize];
  // A size that the block does not divide is refused by the engine.
  const shape = input.shape.map((size, axis) =>
    size === null ? null : Math.round(opType === 'DepthToSpace' ? size * factors[axis] : size / factors[axis]),
  );
  return toChannelsLast(x.graph.node(opType, [input], { shape }, { blocksize }));
}

export const depthToSpace = (x: Value, block: number): Value => moveBlocks('DepthToSpace', x, block);
export const spaceToDepth = (x: Value, block: number): Value => moveBlocks('SpaceToDepth', x, block);
