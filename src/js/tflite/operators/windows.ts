// Convolutions, pools, matrix products and resizing.
import { elementwise, matMul } from '../../translation/arithmetic.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Value } from '../../translation/graph.js';
import { reduce } from '../../translation/reductions.js';
import { resize } from '../../translation/resizing.js';
import { reshape } from '../../translation/shapes.js';
import { entriesOf } from '../../translation/slicing.js';
import { convolve, convolveTransposed, pool, type Window } from '../../translation/windows.js';
import type { Operation, Rules } from '../operation.js';
import { square, withActivation } from './arithmetic.js';

// From a filter's axes to ONNX's. TFLite has [out, height, width, in], and [1, height, width, out] if it is depthwise.
const FIRST_AXIS_FIRST = [0, 3, 1, 2];
export const LAST_AXIS_FIRST = [3, 0, 1, 2];

function paddingOf(op: Operation): 'same' | 'valid' {
  if (op.byte(0) > 1) throw invalid(`It has the padding ${op.byte(0)}.`);
  return op.byte(0) ? 'valid' : 'same';
}

/** The options of all 2-D windows start alike, and have the width before the height. */
function windowOf(op: Operation, dilationSlot?: number): Window {
  const dilations = dilationSlot ? [op.int(dilationSlot + 1, 1), op.int(dilationSlot, 1)] : undefined;
  return { padding: paddingOf(op), strides: [op.int(2), op.int(1)], dilations };
}

function convolution(op: Operation): Value {
  const x = op.input(0);
  const [filter, bias] = op.weights(x, 1, FIRST_AXIS_FIRST, 2);
  const [channels, depth] = [x.shape.at(-1), filter.shape[1]];
  const groups = channels && depth && channels % depth === 0 ? channels / depth : 1;
  return withActivation(convolve(x, filter, bias, windowOf(op, 4), groups), op.byte(3));
}

/** Some converters write a wrong `depth_multiplier`, so LiteRT goes by the shapes. */
function depthwiseConvolution(op: Operation): Value {
  const x = op.input(0);
  const [filter, bias] = op.weights(x, 1, LAST_AXIS_FIRST, 2);
  const groups = x.shape.at(-1);
  if (!groups) throw unsupported('a depthwise convolution whose number of channels is not fixed');
  return withActivation(convolve(x, filter, bias, windowOf(op, 5), groups), op.byte(4));
}

function transposedConvolution(op: Operation): Value {
  const x = op.input(2);
  const [filter, bias] = op.weights(x, 1, LAST_AXIS_FIRST, 3);
  const sizes = entriesOf(op.input(0)).slice(1, 3);
  return withActivation(convolveTransposed(x, filter, bias, windowOf(op), sizes), op.byte(3));
}

/** The filter is [depth, height, width, in, out]. */
function volumeConvolution(op: Operation): Value {
  const x = op.input(0);
  const [filter, bias] = op.weights(x, 1, [4, 3, 0, 1, 2], 2);
  const [strides, dilations] = [[1, 3, 2].map((slot) => op.int(slot)), [5, 7, 6].map((slot) => op.int(slot, 1))];
  return withActivation(convolve(x, filter, bias, { padding: paddingOf(op), strides, dilations }), op.byte(4));
}

const poolSize = (op: Operation): number[] => [op.int(4), op.int(3)];

/** A window as large as the map is written as a global pool, which also serves a backbone at another size. */
function averagePool(op: Operation, x: Value): Value {
  const [size, window] = [poolSize(op), windowOf(op)];
  const averages = pool('AveragePool', x, size, window);
  const isGlobal = size.every((side, axis) => side === x.shape[axis + 1] && averages.shape[axis + 1] === 1);
  return isGlobal ? reduce('Mean', x, [1, 2], true) : averages;
}

function fullyConnected(op: Operation): Value {
  if (op.byte(1) || op.operator.options?.bytes(5).length) throw unsupported('weights in a packed format');
  const x = op.input(0);
  const [kernel, bias] = op.weights(x, 1, [1, 0], 2);
  const [depth, units] = kernel.shape;
  if (depth === null || units === null) throw unsupported('weights whose shape is not fixed');
  const keepsAxes = op.byte(2) !== 0;
  const isMatrix = x.shape.length === 2 && x.shape[1] === depth;
  const product = matMul(isMatrix || (keepsAxes && x.shape.length > 1) ? x : reshape(x, [-1, depth]), kernel, { bias });
  return withActivation(keepsAxes && x.shape.length === 1 ? reshape(product, [units]) : product, op.byte(0));
}

function resized(op: Operation, method: 'bilinear' | 'nearest', slot: number): Value {
  const sampling = { method, alignCorners: op.byte(slot) !== 0, halfPixelCenters: op.byte(slot + 1) !== 0 };
  if (sampling.alignCorners && sampling.halfPixelCenters) throw unsupported('aligned corners with half-pixel centres');
  return resize(op.input(0), op.input(1), sampling);
}

export const WINDOWS: Rules = {
  CONV_2D: convolution,
  DEPTHWISE_CONV_2D: depthwiseConvolution,
  TRANSPOSE_CONV: transposedConvolution,
  CONV_3D: volumeConvolution,
  MAX_POOL_2D: (op) => withActivation(pool('MaxPool', op.input(0), poolSize(op), windowOf(op)), op.byte(5)),
  AVERAGE_POOL_2D: (op) => withActivation(averagePool(op, op.input(0)), op.byte(5)),
  L2_POOL_2D: (op) => withActivation(elementwise('Sqrt', [averagePool(op, square(op.input(0)))]), op.byte(5)),
  FULLY_CONNECTED: fullyConnected,
  BATCH_MATMUL: (op) => matMul(op.input(0), op.input(1), { transposeA: !!op.byte(0), transposeB: !!op.byte(1) }),
  RESIZE_BILINEAR: (op) => resized(op, 'bilinear', 2),
  RESIZE_NEAREST_NEIGHBOR: (op) => resized(op, 'nearest', 0),
};
