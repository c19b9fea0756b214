// Operators that move a sliding window, or put back what one has taken.
import { linearTaps, weightedPixels, zeroOutside } from '../interpolation.js';
import type { NodeContext, Operator } from '../node.js';
import { positionsIn, scatterRows } from '../offsets.js';
import { requireFit, requireValid } from '../refusals.js';
import { product, sameShape, type Shape, stridesOf } from '../shapes.js';
import type { Value } from '../value.js';

interface WindowAxis {
  size: number;
  stride: number;
  dilation: number;
  before: number;
  after: number;
}

function readWindow(node: NodeContext, kernel: Shape): WindowAxis[] {
  const list = (name: string, length: number, least: number): number[] => {
    const values = node.has(name) ? node.integers(name) : Array<number>(length).fill(least);
    requireValid(
      values.length === length && values.every((value) => value >= least),
      `The attribute "${name}" must hold ${length} numbers of at least ${least}`,
    );
    return values;
  };
  const { length } = kernel;
  requireValid(length > 0 && kernel.every((size) => size > 0), 'The window must not be empty');
  const [strides, dilations, pads] = [
    list('strides', length, 1),
    list('dilations', length, 1),
    list('pads', 2 * length, 0),
  ];
  return kernel.map((size, i) => ({
    size,
    stride: strides[i],
    dilation: dilations[i],
    before: pads[i],
    after: pads[length + i],
  }));
}

/** How many places the window has along each axis of an image. */
const placesIn = (image: Shape, window: WindowAxis[]): number[] =>
  window.map(
    ({ size, stride, dilation, before, after }, i) =>
      Math.floor((image[i] + before + after - (size - 1) * dilation - 1) / stride) + 1,
  );

/** The pixel along `axis`, for a position that lists a tap of the window and then its place. */
function pixelAt(position: number[], window: WindowAxis[], axis: number): number {
  const { stride, dilation, before } = window[axis];
  return position[axis] * dilation + position[window.length + axis] * stride - before;
}

/** Samples the patches at their shifted taps, and multiplies them by the filters. */
function lowerDeformConv(node: NodeContext): Value {
  const [x, filters, shifts] = [node.floats(0), node.floats(1), node.floats(2)];
  const [batch, channels, ...image] = x.shape;
  const [outputs, groupChannels, ...kernel] = filters.shape;
  const window = readWindow(node, kernel);
  requireValid(
    !node.has('kernel_shape') || sameShape(node.integers('kernel_shape'), kernel),
    'kernel_shape must match the weights',
  );
  const [groups, shiftGroups] = [node.integer('group', 1), node.integer('offset_group', 1)];
  requireFit(
    filters.rank === x.rank &&
      groups > 0 &&
      shiftGroups > 0 &&
      groupChannels * groups === channels &&
      outputs % groups === 0 &&
      channels % shiftGroups === 0,
    'The filters and both numbers of groups must fit the channels',
    x.shape,
    filters.shape,
  );
  const places = placesIn(image, window);
  const [tapCount, placeCount, images] = [product(kernel), product(places), batch * shiftGroups];
  const expected = [batch, shiftGroups * tapCount * image.length, ...places];
  requireFit(
    sameShape(shifts.shape, expected),
    `The offsets must have the shape [${expected.join(', ')}]`,
    shifts.shape,
  );

  const taps = shifts
    .reshape([images, tapCount, image.length, placeCount])
    .unstack(2)
    .map((shift, axis) => {
      const unshifted = node.floatTable([...kernel, ...places], (position) => pixelAt(position, window, axis));
      return linearTaps(shift.add(unshifted.reshape([tapCount, placeCount]))).map((tap) =>
        zeroOutside(tap, image[axis]),
      );
    });
  const pixels = weightedPixels(
    x.reshape([images, channels / shiftGroups, ...image]),
    node.iota(images).reshape([images, 1, 1]),
    taps,
  );
  const patches = node
    .op('Sum', pixels)
    .mul(node.optional(4)?.reshape([images, tapCount, placeCount, 1]) ?? 1)
    .moveAxis(3, 1)
    .reshape([batch, groups, groupChannels * tapCount, placeCount]);
  const y = filters.reshape([groups, outputs / groups, groupChannels * tapCount]).matMul(patches);
  return y
    .reshape([batch, outputs, placeCount])
    .add(node.optional(3)?.reshape([outputs, 1]) ?? 0)
    .reshape([batch, outputs, ...places]);
}

function lowerCol2Im(node: NodeContext): Value {
  const x = node.input(0);
  const [image, kernel] = [node.known(1), node.known(2)];
  requireValid(image.length === kernel.length, 'The image and the block must have as many axes');
  const window = readWindow(node, kernel);
  const places = placesIn(image, window);
  const [batch, depth, count] = x.shape;
  const [tapCount, area] = [product(kernel), product(image)];
  requireFit(
    x.rank === 3 && depth % tapCount === 0 && count === product(places),
    `The input must hold ${product(places)} blocks of ${tapCount} elements`,
    x.shape,
  );
  const strides = stridesOf(image);
  // What falls on the padding goes to a spare row.
  const offsets = node.integerTable([...kernel, ...places], (position) => {
    const pixel = image.map((_, axis) => pixelAt(position, window, axis));
    return pixel.every((at, axis) => at >= 0 && at < image[axis])
      ? pixel.reduce((sum, at, axis) => sum + at * strides[axis], 0)
      : area;
  });
  const planes = (batch * depth) / tapCount;
  const updates = x.reshape([planes, tapCount * count]).transpose([1, 0]);
  const sums = scatterRows(node.filled([area + 1, planes], 0, x.type), offsets, updates, 'add');
  return sums
    .slice(0, 0, area)
    .transpose([1, 0])
    .reshape([batch, depth / tapCount, ...image]);
}

/** The indices count through the whole result, as MaxPool's do through its input. */
function lowerMaxUnpool(node: NodeContext): Value {
  const [x, indices] = [node.input(0), node.input(1)];
  const window = readWindow(node, node.integers('kernel_shape'));
  requireFit(
    x.rank === window.length + 2 && sameShape(indices.shape, x.shape),
    'The window and the indices must fit the input',
    x.shape,
    indices.shape,
  );
  const sizes = window.map(
    ({ size, stride, before, after }, i) => (x.shape[i + 2] - 1) * stride + size - before - after,
  );
  const shape = node.optional(2) ? node.known(2) : [...x.shape.slice(0, 2), ...sizes];
  const zeros = node.filled(shape, 0, x.type).flatten();
  return scatterRows(zeros, positionsIn(zeros.count, indices), x.flatten()).reshape(shape);
}

export const windowOperators = {
  Col2Im: { inputs: 'vkk', attributes: 'dilations pads strides', lower: lowerCol2Im },
  DeformConv: {
    inputs: 'vvvvv',
    attributes: 'dilations group kernel_shape offset_group pads strides',
    lower: lowerDeformConv,
  },
  MaxUnpool: { inputs: 'vvk', attributes: 'kernel_shape pads strides', lower: lowerMaxUnpool },
} satisfies Record<string, Operator>;
