// The geometry of editing boxes.
import type { Box } from '../project/project.js';
import type { Size } from '../samples/masks.js';
import { clamp, type Point } from './view.js';

/** Along each axis: the box's start, its middle, or its end. */
export type Handle = [across: 0 | 0.5 | 1, down: 0 | 0.5 | 1];

const LEAST_SIDE = 1;

export function spanning(classId: number, [x0, y0]: Point, [x1, y1]: Point): Box {
  return { classId, x: Math.min(x0, x1), y: Math.min(y0, y1), width: Math.abs(x1 - x0), height: Math.abs(y1 - y0) };
}

export const contains = ({ x, y, width, height }: Box, point: Point, reach = 0): boolean =>
  point[0] >= x - reach && point[0] <= x + width + reach && point[1] >= y - reach && point[1] <= y + height + reach;

/** The smallest of the boxes under the point, so that one within another can be reached. -1 if there is none. */
export function boxAt(boxes: Box[], point: Point, reach: number): number {
  const [best] = boxes
    .filter((box) => contains(box, point, reach))
    .sort((a, b) => a.width * a.height - b.width * b.height);
  return boxes.indexOf(best);
}

/** The corner or edge at a point that the box contains. In the middle of both axes there is none. */
export function handleAt({ x, y, width, height }: Box, point: Point, reach: number): Handle {
  function along(position: number, start: number, length: number): Handle[0] {
    // A small box keeps a middle to move it by.
    const inner = Math.min(reach, length / 4);
    return position <= start + inner ? 0 : position >= start + length - inner ? 1 : 0.5;
  }
  return [along(point[0], x, width), along(point[1], y, height)];
}

/** Moves the handle's edges, or with no edge the whole box. It stays within the photo, and may flip over. */
export function dragged(box: Box, handle: Handle, [across, down]: Point, photo: Size): Box {
  const isWhole = handle[0] === 0.5 && handle[1] === 0.5;
  function along(side: Handle[0], start: number, length: number, step: number, limit: number): [number, number] {
    if (isWhole) return [clamp(start + step, 0, limit - length), length];
    const ends = [start + (side === 0 ? step : 0), start + length + (side === 1 ? step : 0)].map((end) =>
      clamp(end, 0, limit),
    );
    const size = Math.max(Math.abs(ends[1] - ends[0]), Math.min(LEAST_SIDE, length));
    return [Math.min(...ends, limit - size), size];
  }
  const [x, width] = along(handle[0], box.x, box.width, across, photo.width);
  const [y, height] = along(handle[1], box.y, box.height, down, photo.height);
  return { ...box, x, y, width, height };
}
