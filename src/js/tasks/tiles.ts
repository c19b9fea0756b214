// Cuts one axis of an image into overlapping tiles of one size, so that one compiled pass serves all.
import type { ReceptiveField } from '../engine/module.js';

/** Of the tile that begins at `start`, the results from `from` up to `to` are kept. All count the image's pixels. */
export interface Stretch {
  start: number;
  from: number;
  to: number;
}

export interface AxisTiles {
  size: number;
  stretches: Stretch[];
}

export const roundUp = (size: number, unit: number): number => Math.ceil(size / unit) * unit;

export const overlapOf = ({ reach, stride }: ReceptiveField): number => roundUp(reach, stride);

/** The least size with which tiles advance. */
export const smallestTile = (field: ReceptiveField): number => 2 * overlapOf(field) + field.stride;

/**
 * Tiles are as few as `largest` allows, and then as small as can be, unless `isFixed`. They stay within the image, so
 * that the model pads its edges as it would the whole; only a length that is no multiple of the stride, or is less than
 * a fixed size, makes a tile pass the end. `largest` must hold the whole length or `smallestTile`.
 */
export function cutAxis(length: number, largest: number, field: ReceptiveField, isFixed = false): AxisTiles {
  const { stride } = field;
  const whole = roundUp(length, stride);
  if (whole <= largest) return { size: isFixed ? largest : whole, stretches: [{ start: 0, from: 0, to: length }] };

  const overlap = overlapOf(field);
  const inner = whole - 2 * overlap;
  const longestStep = Math.floor((largest - 2 * overlap) / stride) * stride;
  const count = Math.ceil(inner / longestStep);
  const step = isFixed ? longestStep : roundUp(inner / count, stride);
  const size = isFixed ? largest : step + 2 * overlap;
  const stretches: Stretch[] = [];
  for (let from = 0, start = 0; from < length; start += step) {
    const isLast = start + size >= whole;
    const to = isLast ? length : Math.min(start + step + overlap, length);
    stretches.push({ start: isLast ? roundUp(whole - size, stride) : start, from, to });
    from = to;
  }
  return { size, stretches };
}
