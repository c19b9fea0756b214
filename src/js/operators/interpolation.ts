// Reads images at computed coordinates, as a weighted sum of the pixels around each.
import { ElementType } from '../engine/module.js';
import { product, type Shape, stridesOf } from './shapes.js';
import type { Value } from './value.js';

/** One of the pixels that a coordinate draws on, along one axis. Its position is a whole float. */
export interface Tap {
  position: Value;
  weight?: Value;
}

export function linearTaps(coordinate: Value): Tap[] {
  const low = coordinate.apply('Floor');
  const fraction = coordinate.sub(low);
  return [
    { position: low, weight: fraction.from(1) },
    { position: low.add(1), weight: fraction },
  ];
}

/** Keys's cubic convolution, with a = -0.75. */
export function cubicTaps(coordinate: Value): Tap[] {
  const low = coordinate.apply('Floor');
  const fraction = coordinate.sub(low);
  const near = (d: Value): Value => d.mul(1.25).sub(2.25).mul(d).mul(d).add(1);
  const far = (d: Value): Value => d.sub(5).mul(d).add(8).mul(d).sub(4).mul(-0.75);
  const weights = [far(fraction.add(1)), near(fraction), near(fraction.from(1)), far(fraction.from(2))];
  return weights.map((weight, i) => ({ position: low.add(i - 1), weight }));
}

/** Gives the tap no weight where `keeps` is false. */
export const onlyWhere = (keeps: Value, { position, weight }: Tap): Tap => ({
  position,
  weight: weight ? keeps.choose(weight, 0) : keeps.cast(ElementType.float),
});

/** For an image with zeros around it. */
export const zeroOutside = (tap: Tap, size: number): Tap =>
  onlyWhere(tap.position.equal(tap.position.clip(0, size - 1)), tap);

/**
 * The weighted pixels for each combination of taps, as [...places, channels]. `images` are [images, channels, ...sizes],
 * `image` has the number of the one that each place reads, and `taps` has a list for each of the sizes. All broadcast
 * to the places. A position outside its axis reads the edge.
 */
export function weightedPixels(images: Value, image: Value, taps: Tap[][]): Value[] {
  const [count, channels, ...sizes]: Shape = images.shape;
  const rows = images.moveAxis(1, images.rank - 1).reshape([count * product(sizes), channels]);
  const strides = stridesOf(sizes);
  let corners: { offset: Value; weight?: Value }[] = [{ offset: image.mul(product(sizes)) }];
  for (const [axis, own] of taps.entries()) {
    // Offsets are integers, since a float would round them in a large image.
    const steps = own.map(({ position }) =>
      position
        .clip(0, sizes[axis] - 1)
        .cast(ElementType.int32)
        .mul(strides[axis]),
    );
    corners = corners.flatMap(({ offset, weight }) =>
      own.map((tap, i) => ({ offset: offset.add(steps[i]), weight: weight?.mul(tap.weight ?? 1) ?? tap.weight })),
    );
  }
  return corners.map(({ offset, weight }) => rows.take(offset).mul(weight?.unsqueeze(weight.rank) ?? 1));
}
