// TensorFlow's operators on images: convolutions, pools, norms and resizing.
import { describe } from '../../checks/check.js';
import { elementwise } from '../../translation/arithmetic.js';
import { invalid, unsupported } from '../../translation/faults.js';
import { countOf, isKnown, type Value } from '../../translation/graph.js';
import { axisRange, requireRank, toChannelsFirst, toChannelsLast } from '../../translation/layout.js';
import { depthToSpace, spaceToDepth } from '../../translation/padding.js';
import { reduce } from '../../translation/reductions.js';
import { resize, type Sampling } from '../../translation/resizing.js';
import { entriesOf } from '../../translation/slicing.js';
import { convolve, convolveTransposed, pool, type Window } from '../../translation/windows.js';
import { depthwiseFilter, planarFilter } from '../filters.js';
import { withFusedOperators } from './fused.js';
import type { Node, Operator } from './node.js';

const isPlanar = (node: Node): boolean => node.word('data_format', 'NHWC', 'NDHWC', 'NCHW', 'NCDHW').startsWith('NC');

/** Gives `translate` the image with its channels last, whatever the node's format. */
function onImage(node: Node, translate: (x: Value) => Value, index = 0): Value {
  const x = node.input(index);
  return isPlanar(node) ? toChannelsFirst(translate(toChannelsLast(x))) : translate(x);
}

/** Leaves the batch and the channels out of a list with an entry for each axis. */
const spatial = <T>(node: Node, entries: readonly T[]): T[] =>
  isPlanar(node) ? entries.slice(2) : entries.slice(1, -1);

function spatialSizes(node: Node, key: string): number[] {
  const sizes = node.integers(key);
  if (countOf(sizes) !== countOf(spatial(node, sizes))) throw unsupported(`${key} ${describe(sizes)}`);
  return spatial(node, sizes);
}

function windowOf(node: Node): Window {
  const [strides, dilations] = ['strides', 'dilations'].map((key) => spatialSizes(node, key));
  const explicit = node.integers('explicit_paddings');
  const pairs = axisRange(0, explicit.length >> 1).map((axis) => explicit.slice(2 * axis, 2 * axis + 2));
  const paddings = { SAME: 'same', VALID: 'valid', EXPLICIT: spatial(node, pairs) } as const;
  return {
    strides,
    dilations: dilations.length > 0 ? dilations : undefined,
    padding: paddings[node.word('padding', 'VALID', 'SAME', 'EXPLICIT')],
  };
}

function convolution(node: Node, bias?: Value): Value {
  node.word('filter_format', 'HWIO');
  const filter = planarFilter(node.input(1));
  return onImage(node, (x) => {
    const [channels, depth] = [x.shape.at(-1), filter.shape[1]];
    return convolve(x, filter, bias, windowOf(node), channels && depth ? Math.ceil(channels / depth) : 1);
  });
}

function depthwiseConvolution(node: Node, bias?: Value): Value {
  const filter = node.input(1);
  if (!isKnown(filter.shape)) throw unsupported('a filter whose size is not fixed');
  return onImage(node, (x) => convolve(x, depthwiseFilter(filter), bias, windowOf(node), filter.shape.at(-2)!));
}

function transposedConvolution(node: Node): Value {
  const sizes = spatial(node, entriesOf(node.input(0)));
  return onImage(node, (x) => convolveTransposed(x, planarFilter(node.input(1)), undefined, windowOf(node), sizes), 2);
}

const pooling =
  (opType: 'MaxPool' | 'AveragePool'): Operator =>
  (node) =>
    onImage(node, (x) => pool(opType, x, spatialSizes(node, 'ksize'), windowOf(node)));

/** Like TF.js, it takes the stored statistics whatever `is_training` says. Without any, as in a layer norm, it takes the input's. */
function batchNorm(node: Node): Value {
  node.dismiss('is_training', 'exponential_avg_factor');
  const [scale, offset, mean, variance] = [1, 2, 3, 4].map((index) => node.input(index));
  const epsilon = node.float('epsilon', 1e-4);
  return onImage(node, (x) => {
    if (countOf(mean.shape) !== 0) {
      const inputs = [toChannelsFirst(x), scale, offset, mean, variance];
      return toChannelsLast(node.graph.node('BatchNormalization', inputs, {}, { epsilon: { float: epsilon } }));
    }
    const average = (value: Value) => reduce('Mean', value, axisRange(0, x.shape.length - 1), true);
    const centred = elementwise('Sub', [x, average(x)]);
    const deviation = elementwise('Sqrt', [
      elementwise('Add', [average(elementwise('Mul', [centred, centred])), epsilon]),
    ]);
    return elementwise('Add', [elementwise('Mul', [elementwise('Div', [centred, deviation]), scale]), offset]);
  });
}

function responseNorm(node: Node): Value {
  requireRank(node.input(0), 4);
  const size = 2 * node.integer('depth_radius', 5) + 1;
  // ONNX divides alpha by the size.
  const factors = { alpha: size * node.float('alpha', 1), beta: node.float('beta', 0.5), bias: node.float('bias', 1) };
  const attributes = Object.fromEntries(Object.entries(factors).map(([key, float]) => [key, { float }]));
  return toChannelsLast(node.graph.node('LRN', [toChannelsFirst(node.input(0))], {}, { ...attributes, size }));
}

const resizing =
  (method: Sampling['method']): Operator =>
  (node) => {
    const [alignCorners, halfPixelCenters] = [node.flag('align_corners'), node.flag('half_pixel_centers')];
    if (alignCorners && halfPixelCenters) throw invalid('It has both align_corners and half_pixel_centers.');
    return resize(node.input(0), node.input(1), { method, alignCorners, halfPixelCenters });
  };

export const IMAGES: Record<string, Operator> = {
  Conv2D: (node) => convolution(node),
  Conv3D: (node) => convolution(node),
  _FusedConv2D: withFusedOperators(convolution),
  DepthwiseConv2dNative: (node) => depthwiseConvolution(node),
  FusedDepthwiseConv2dNative: withFusedOperators(depthwiseConvolution),
  Conv2DBackpropInput: transposedConvolution,
  AvgPool: pooling('AveragePool'),
  AvgPool3D: pooling('AveragePool'),
  MaxPool: pooling('MaxPool'),
  MaxPool3D: pooling('MaxPool'),
  FusedBatchNorm: batchNorm,
  FusedBatchNormV2: batchNorm,
  FusedBatchNormV3: batchNorm,
  LRN: responseNorm,
  ResizeBilinear: resizing('bilinear'),
  ResizeNearestNeighbor: resizing('nearest'),
  DepthToSpace: (node) => onImage(node, (x) => depthToSpace(x, node.integer('block_size'))),
  SpaceToDepth: (node) => onImage(node, (x) => spaceToDepth(x, node.integer('block_size'))),
};
