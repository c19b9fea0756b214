// Operators that read an image at coordinates which are themselves computed.
import { cubicTaps, linearTaps, onlyWhere, type Tap, weightedPixels, zeroOutside } from '../interpolation.js';
import type { NodeContext, Operator } from '../node.js';
import { positionsIn } from '../offsets.js';
import { requireFit, requireValid, requireWithin } from '../refusals.js';
import { product, range, sameShape } from '../shapes.js';
import type { Value } from '../value.js';

/** Of the pixels that one sample of a GridSample draws on. */
const MOST_CORNERS = 256;

/** Mirrors about the middles of the edge pixels if the corners are aligned, and otherwise about their outer sides. */
function reflected({ position, weight }: Tap, size: number, alignsCorners: boolean): Tap {
  const period = Math.max(alignsCorners ? 2 * size - 2 : 2 * size, 1);
  // The half keeps a quotient that is computed a little too low on the right side of a whole number.
  const phase = position.sub(position.add(0.5).div(period).apply('Floor').mul(period));
  return { position: phase.less(size).choose(phase, phase.from(alignsCorners ? period : period - 1)), weight };
}

function lowerGridSample(node: NodeContext): Value {
  const [x, grid] = [node.floats(0), node.floats(1)];
  const [batch, channels, ...sizes] = x.shape;
  const places = grid.shape.slice(1, -1);
  requireFit(
    sizes.length > 0 && grid.rank === x.rank && grid.shape[0] === batch && grid.shape.at(-1) === sizes.length,
    'The grid must have a coordinate for each axis of each image',
    x.shape,
    grid.shape,
  );
  const [mode, padding] = [node.word('mode', 'linear'), node.word('padding_mode', 'zeros')];
  const alignsCorners = node.flag('align_corners');
  // The grid lists the last axis first.
  const coordinates = grid
    .reshape([batch, product(places), sizes.length])
    .unstack(2)
    .reverse();
  const taps = sizes.map((size, axis) => {
    const shifted = coordinates[axis].add(1);
    const at = alignsCorners ? shifted.mul(0.5).mul(size - 1) : shifted.mul(size).sub(1).mul(0.5);
    const own =
      mode === 'nearest' ? [{ position: at.apply('Round') }] : (mode.endsWith('cubic') ? cubicTaps : linearTaps)(at);
    if (padding === 'border') return own;
    return own.map((tap) => (padding === 'zeros' ? zeroOutside(tap, size) : reflected(tap, size, alignsCorners)));
  });
  requireWithin(product(taps.map(({ length }) => length)), MOST_CORNERS, 'pixels for each sample');
  const samples = node.op('Sum', weightedPixels(x, node.iota(batch).unsqueeze(1), taps));
  return samples.reshape([batch, ...places, channels]).moveAxis(x.rank - 1, 1);
}

function lowerAffineGrid(node: NodeContext): Value {
  const theta = node.floats(0, 3);
  const [batch, , ...sizes] = node.known(1);
  const { length } = sizes;
  requireFit(
    length > 0 && sameShape(theta.shape, [batch, length, length + 1]),
    `There must be a matrix for each of ${batch} images of ${length} axes`,
    theta.shape,
  );
  const alignsCorners = node.flag('align_corners');
  const points = node.floatTable([...sizes, length + 1], (position) => {
    const axis = length - 1 - position[length];
    if (axis < 0) return 1;
    const [at, size] = [position[axis], sizes[axis]];
    return alignsCorners ? (2 * at) / Math.max(size - 1, 1) - 1 : (2 * at + 1) / size - 1;
  });
  return points
    .reshape([product(sizes), length + 1])
    .matMul(theta.transpose([0, 2, 1]))
    .reshape([batch, ...sizes, length]);
}

/** The pooled height and width, and how a region's corners become pixels. */
function readAlignment(node: NodeContext) {
  const bins = [node.integer('output_height', 1), node.integer('output_width', 1)];
  requireValid(bins[0] > 0 && bins[1] > 0, 'The height and width must be positive');
  const mode = node.word('coordinate_transformation_mode', node.opset < 16 ? 'output_half_pixel' : 'half_pixel');
  return { bins, scale: node.number('spatial_scale', 1), isHalfPixel: mode === 'half_pixel' };
}

/** [regions, height, width, channels], from so many samples along each axis of each bin. */
function alignRegions(node: NodeContext, regions: Value, images: Value, samples: number[]): Value {
  const x = node.input(0);
  const { bins, scale, isHalfPixel } = readAlignment(node);
  const [count, channels] = [regions.shape[0], x.shape[1]];
  if (samples.includes(0)) return node.filled([count, ...bins, channels], 0, x.type);
  const [left, top, right, bottom] = regions
    .mul(scale)
    .sub(isHalfPixel ? 0.5 : 0)
    .reshape([count, 4, 1])
    .split(1, 4);
  const taps = [
    [top, bottom],
    [left, right],
  ].map(([start, end], axis) => {
    const size = x.shape[axis + 2];
    const extent = isHalfPixel ? end.sub(start) : end.sub(start).clip(1, Infinity);
    const along = bins[axis] * samples[axis];
    const shares = node.floatTable(axis === 0 ? [along, 1] : [along], ([i]) => (i + 0.5) / along);
    const at = extent.mul(shares).add(start);
    return linearTaps(at.clip(0, size - 1)).map((tap) => onlyWhere(at.equal(at.clip(-1, size)), tap));
  });
  // ONNX's maximum is that of the weighted pixels, and not of their sum.
  const isMaximum = node.word('mode', 'avg') === 'max';
  return node
    .op(isMaximum ? 'Max' : 'Sum', weightedPixels(x, images.reshape([count, 1, 1]), taps))
    .reshape([count, bins[0], samples[0], bins[1], samples[1], channels])
    .reduce(isMaximum ? 'Max' : 'Mean', [2, 4])
    .reshape([count, ...bins, channels]);
}

/** Each region has about one sample for each pixel. Those with the same numbers of samples are pooled together. */
function alignAdaptively(node: NodeContext, regions: Value, images: Value): Value {
  const { bins, scale, isHalfPixel } = readAlignment(node);
  const corners = (node.knownTensor(1).data as Float32Array).map(
    (value) => Math.fround(value * scale) - (isHalfPixel ? 0.5 : 0),
  );
  const groups = new Map<string, { samples: number[]; members: number[] }>();
  for (const region of range(0, regions.shape[0])) {
    const samples = [1, 0].map((corner, axis) => {
      const extent = Math.fround(corners[4 * region + corner + 2] - corners[4 * region + corner]);
      return Math.ceil(Math.fround(Math.max(extent, isHalfPixel ? 0 : 1) / bins[axis]));
    });
    if (!groups.has(String(samples))) groups.set(String(samples), { samples, members: [] });
    groups.get(String(samples))!.members.push(region);
  }
  const parts = Array.from(groups.values(), ({ samples, members }) =>
    alignRegions(node, regions.take(node.list(members)), images.take(node.list(members)), samples),
  );
  const places = new Int32Array(regions.shape[0]);
  [...groups.values()].flatMap(({ members }) => members).forEach((region, place) => (places[region] = place));
  return node.concat(parts, 0).take(node.constant(places));
}

function lowerRoiAlign(node: NodeContext): Value {
  const [x, regions] = [node.floats(0, 4), node.floats(1, 2)];
  const [count, corners] = regions.shape;
  requireFit(
    corners === 4 && node.input(2).count === count,
    'Each region must have four coordinates and an image',
    regions.shape,
    node.input(2).shape,
  );
  const images = positionsIn(x.shape[0], node.input(2).flatten());
  const ratio = Math.max(node.integer('sampling_ratio', 0), 0);
  const pooled =
    ratio > 0 || count === 0
      ? alignRegions(node, regions, images, [ratio, ratio])
      : alignAdaptively(node, regions, images);
  return pooled.moveAxis(3, 1);
}

export const samplingOperators = {
  AffineGrid: { inputs: 'vk', attributes: 'align_corners', lower: lowerAffineGrid },
  GridSample: {
    inputs: 'vv',
    attributes: 'align_corners mode=linear|bilinear|nearest|cubic|bicubic padding_mode=zeros|border|reflection',
    lower: lowerGridSample,
  },
  RoiAlign: {
    inputs: 'vhv',
    attributes:
      'coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height output_width sampling_ratio spatial_scale',
    lower: lowerRoiAlign,
  },
} satisfies Record<string, Operator>;
