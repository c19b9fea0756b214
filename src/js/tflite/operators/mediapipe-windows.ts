// MediaPipe's transposed convolution, and its pools that remember where each maximum lay.
import { elementCount, shapeText } from '../../checks/tensor.js';
import { ElementType } from '../../engine/module.js';
import { calculate, elementwise } from '../../translation/arithmetic.js';
import { invalid, unsupported } from '../../translation/faults.js';
import { isKnown, type Value } from '../../translation/graph.js';
import { axisRange, requireRank } from '../../translation/layout.js';
import { pad } from '../../translation/padding.js';
import { reshape, unsqueeze } from '../../translation/shapes.js';
import { sizeOf, sliceAxes } from '../../translation/slicing.js';
import { convolveTransposed, pool, type Window } from '../../translation/windows.js';
import { structOptions } from '../custom-options.js';
import type { Operation, Rules } from '../operation.js';
import { withActivation } from './arithmetic.js';
import { LAST_AXIS_FIRST } from './windows.js';

const MOST_POOLED_POSITIONS = 64;
const LOWEST_FLOAT = -3.4e38;
/** MediaPipe adds this to each position, so that rounding cannot make it the one before. */
const POSITION_MARGIN = 0.1;

/** The options start with the padding and the strides. */
function windowOf(op: Operation): Window {
  const [padding, across, down] = structOptions(op.operator, 3);
  if (padding !== 1 && padding !== 2) throw invalid(`It has the padding ${padding}.`);
  return { padding: padding === 1 ? 'same' : 'valid', strides: [down, across] };
}

function poolOptions(op: Operation): { size: number[]; activation: number } {
  const [, , , width, height, activation] = structOptions(op.operator, 6);
  if (width < 1 || height < 1) throw invalid(`Its window is ${shapeText([height, width])}.`);
  if (width * height > MOST_POOLED_POSITIONS) throw unsupported(`a window of over ${MOST_POOLED_POSITIONS} positions`);
  return { size: [height, width], activation };
}

function transposedConvolution(op: Operation): Value {
  const x = op.input(0);
  const [filter, bias] = op.weights(x, 1, LAST_AXIS_FIRST, 2);
  const sizes = op.output().signature.slice(1, 3);
  const isStated = sizes.length === 2 && isKnown(sizes) && isKnown(x.shape.slice(1));
  return convolveTransposed(x, filter, bias, windowOf(op), isStated ? sizes : undefined);
}

/** The second result counts positions within the window, row by row. The first of equal values wins. */
function poolWithPositions(op: Operation): Value[] {
  const [x, window, { size, activation }] = [op.input(0), windowOf(op), poolOptions(op)];
  const largest = pool('MaxPool', x, size, window);
  const [sides, counts] = [x.shape.slice(1, 3), largest.shape.slice(1, 3)];
  if (!isKnown(sides) || !isKnown(counts)) throw unsupported('this pool on a map whose size is not fixed');
  const spans = counts.map((count, axis) => (count - 1) * window.strides[axis] + 1);
  const margins = spans.map((span, axis) => {
    const total = Math.max(span + size[axis] - 1 - sides[axis], 0);
    return [Math.floor(total / 2), Math.ceil(total / 2)];
  });
  const padded = pad(x, [[0, 0], ...margins, [0, 0]], 'constant', op.graph.scalar(LOWEST_FLOAT));
  function isLargestAt(position: number): Value {
    const starts = [Math.floor(position / size[1]), position % size[1]];
    const ranges = starts.map((start, at) => ({
      axis: at + 1,
      start,
      end: start + spans[at],
      step: window.strides[at],
    }));
    return elementwise('Equal', [sliceAxes(padded, ranges), largest]);
  }
  const positions = axisRange(0, elementCount(size)).reduceRight(
    (later, position) => elementwise('Where', [isLargestAt(position), position + POSITION_MARGIN, later]),
    op.graph.scalar(POSITION_MARGIN),
  );
  return [withActivation(largest, activation), positions];
}

/** Puts each value at its position in a window of zeros. */
function unpool(op: Operation): Value {
  const [x, positions, { strides }, { size }] = [op.input(0), op.input(1), windowOf(op), poolOptions(op)];
  requireRank(x, 4);
  requireRank(positions, 4, 'The positions');
  if (strides.join() !== size.join()) throw unsupported("strides other than the window's size");
  const places = op.graph.literal(ElementType.float, [size[0], 1, size[1], 1], axisRange(0, elementCount(size)));
  // [batch, rows, the window's rows, columns, the window's columns, channels]
  const isChosen = elementwise('Equal', [unsqueeze(elementwise('Floor', [positions]), [2, 4]), places]);
  const windows = elementwise('Where', [isChosen, unsqueeze(x, [2, 4]), 0]);
  const sides = size.map((side, axis) => calculate('Mul', sizeOf(x, axis + 1), side));
  return reshape(windows, [sizeOf(x, 0), ...sides, sizeOf(x, 3)]);
}

export const MEDIAPIPE_WINDOWS: Rules = {
  Convolution2DTransposeBias: transposedConvolution,
  MaxPoolingWithArgmax2D: poolWithPositions,
  MaxUnpooling2D: unpool,
};
