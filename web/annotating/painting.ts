// Paints classes into regions. Each function gives the rectangle that it may have changed.
import type { Rectangle } from '../components/box-labels.js';
import type { Regions } from '../samples/masks.js';
import { clamp, type Point } from './view.js';

function around(points: Point[], margin: number, { width, height }: Regions): Rectangle {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [x, y] = [
    clamp(Math.floor(Math.min(...xs) - margin), 0, width),
    clamp(Math.floor(Math.min(...ys) - margin), 0, height),
  ];
  const [right, bottom] = [
    clamp(Math.ceil(Math.max(...xs) + margin), 0, width),
    clamp(Math.ceil(Math.max(...ys) + margin), 0, height),
  ];
  return { x, y, width: right - x, height: bottom - y };
}

/** The pixels whose centres lie within `radius` of the line. */
export function paintStroke(regions: Regions, from: Point, to: Point, radius: number, value: number): Rectangle {
  const part = around([from, to], radius, regions);
  const [across, down] = [to[0] - from[0], to[1] - from[1]];
  const squaredLength = across ** 2 + down ** 2 || 1;
  for (let y = part.y; y < part.y + part.height; y++) {
    for (let x = part.x; x < part.x + part.width; x++) {
      const dx = x + 0.5 - from[0];
      const dy = y + 0.5 - from[1];
      const share = clamp((dx * across + dy * down) / squaredLength, 0, 1);
      if ((dx - share * across) ** 2 + (dy - share * down) ** 2 <= radius ** 2)
        regions.data[y * regions.width + x] = value;
    }
  }
  return part;
}

/** The pixels whose centres the closed outline winds around, so that one which crosses itself leaves no gaps. */
export function paintInside(regions: Regions, outline: Point[], value: number): Rectangle {
  const part = around(outline, 0, regions);
  for (let y = part.y; y < part.y + part.height; y++) {
    const crossings = outline.flatMap(([x0, y0], at) => {
      const [x1, y1] = outline[(at + 1) % outline.length];
      if (y0 <= y + 0.5 === y1 <= y + 0.5) return [];
      return { x: Math.round(x0 + ((y + 0.5 - y0) / (y1 - y0)) * (x1 - x0)), turn: Math.sign(y1 - y0) };
    });
    crossings.sort((a, b) => a.x - b.x);
    for (let at = 0, winding = 0; at < crossings.length - 1; at++) {
      winding += crossings[at].turn;
      if (winding !== 0)
        regions.data.fill(value, y * regions.width + crossings[at].x, y * regions.width + crossings[at + 1].x);
    }
  }
  return part;
}
