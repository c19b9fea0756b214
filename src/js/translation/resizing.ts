// Resizes images as TensorFlow does.
import { ElementType } from '../engine/module.js';
import { cast } from './cast.js';
import { invalid } from './faults.js';
import { type Attributes, countOf, isKnown, type Value } from './graph.js';
import { axisRange, requireRank, toChannelsFirst, toChannelsLast } from './layout.js';
import { type Indices, knownIndex, vectorOf } from './shapes.js';
import { entriesOf, gather, sizeOf } from './slicing.js';

/** With neither flag, the top left corners of the first pixels meet. */
export interface Sampling {
  method: 'bilinear' | 'nearest';
  alignCorners?: boolean;
  halfPixelCenters?: boolean;
}

const LONGEST_LISTED_SIDE = 2 ** 14;

function attributesOf({ method, alignCorners, halfPixelCenters }: Sampling): Attributes {
  const coordinates = alignCorners ? 'align_corners' : halfPixelCenters ? 'half_pixel' : 'asymmetric';
  if (method === 'bilinear') return { mode: 'linear', coordinate_transformation_mode: coordinates };
  const rounding = coordinates === 'asymmetric' ? 'floor' : 'round_prefer_ceil';
  return { mode: 'nearest', coordinate_transformation_mode: coordinates, nearest_mode: rounding };
}

/** ONNX divides by a rounded scale, which at a pixel's very edge can give the neighbour. These positions are exact. */
function nearestPositions(from: number, to: number, { alignCorners, halfPixelCenters }: Sampling): number[] {
  return axisRange(0, to).map((at) => {
    if (alignCorners) return to === 1 ? 0 : Math.round((at * (from - 1)) / (to - 1));
    return Math.floor(((halfPixelCenters ? at + 0.5 : at) * from) / to);
  });
}

const imageOf = (x: Value, { method }: Sampling): Value => {
  requireRank(x, 4);
  return toChannelsFirst(method === 'bilinear' ? cast(x, ElementType.float) : x);
};

/** By whole factors for the height and the width. */
export function enlarge(x: Value, factors: readonly number[], sampling: Sampling): Value {
  const image = imageOf(x, sampling);
  const scales = [1, 1, ...factors];
  const shape = image.shape.map((size, axis) => countOf([size, scales[axis]]));
  const inputs = [image, undefined, x.graph.literal(ElementType.float, [4], scales)];
  return toChannelsLast(x.graph.node('Resize', inputs, { shape }, attributesOf(sampling)));
}

/** `size` is the height and the width. */
export function resize(x: Value, size: Indices, sampling: Sampling): Value {
  const { graph } = x;
  const image = imageOf(x, sampling);
  const sides = entriesOf(size);
  const [from, to] = [image.shape.slice(2), sides.map(knownIndex)];
  if (to.length !== 2 || to.some((side) => side !== null && side < 1))
    throw invalid('The new size must be a height and a width.');
  if (isKnown(from) && isKnown(to)) {
    const factors = to.map((side, axis) => side / from[axis]);
    if (factors.every(Number.isInteger) && !sampling.alignCorners) return enlarge(x, factors, sampling);
    if (sampling.method === 'nearest' && Math.max(...to) <= LONGEST_LISTED_SIDE) {
      const positions = to.map((side, axis) => graph.integers(nearestPositions(from[axis], side, sampling)));
      return toChannelsLast(positions.reduce((part, list, axis) => gather(part, list, axis + 2), image));
    }
  }
  const sizes = vectorOf(graph, [sizeOf(image, 0), sizeOf(image, 1), ...sides]);
  const shape = [...image.shape.slice(0, 2), ...to];
  return toChannelsLast(graph.node('Resize', [image, undefined, undefined, sizes], { shape }, attributesOf(sampling)));
}
