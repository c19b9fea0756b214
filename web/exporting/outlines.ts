// Turns the regions of a mask into polygons that run along the pixels' edges, so that filling them gives the mask back.
import { IGNORED, type Regions } from '../samples/masks.js';

type Corner = [x: number, y: number];

/** Right, down, left and up. An edge runs with its pixel on its right hand. */
const STEPS: Corner[] = [
  [1, 0],
  [0, 1],
  [-1, 0],
  [0, -1],
];
/** For each direction: the pixel on the right of the edge that leaves a corner, from that corner. */
const RIGHT_OF: Corner[] = [
  [0, 0],
  [-1, 0],
  [-1, -1],
  [0, -1],
];

/** Numbers the connected regions from 1, by sides and not by corners. Background is 0. */
function numberRegions({ data, width }: Regions): Int32Array {
  const numbers = new Int32Array(data.length);
  for (let seed = 0, count = 0; seed < data.length; seed++) {
    if (numbers[seed] || data[seed] === 0 || data[seed] === IGNORED) continue;
    numbers[seed] = ++count;
    for (const open = [seed]; open.length > 0;) {
      const at = open.pop()!;
      for (const next of [at - width, at + width, at % width > 0 ? at - 1 : -1, (at + 1) % width > 0 ? at + 1 : -1]) {
        if (data[next] !== data[seed] || numbers[next]) continue;
        numbers[next] = count;
        open.push(next);
      }
    }
  }
  return numbers;
}

/** YOLO has no holes, so a cut of no width leads from the nearest corner to each. */
function withHole(outline: Corner[], hole: Corner[]): Corner[] {
  const distances = outline.map(([x, y]) => Math.hypot(x - hole[0][0], y - hole[0][1]));
  const nearest = distances.reduce((best, distance, at) => (distance < distances[best] ? at : best), 0);
  return outline.slice(0, nearest + 1).concat(hole, [hole[0]], outline.slice(nearest));
}

/** One polygon for each connected region. `value` is that of its pixels. */
export function outlinesOf(regions: Regions): { value: number; corners: Corner[] }[] {
  const { data, width, height } = regions;
  const numbers = numberRegions(regions);
  const numberAt = (x: number, y: number): number =>
    x < 0 || y < 0 || x >= width || y >= height ? 0 : numbers[y * width + x];
  const isTopTraced = new Uint8Array(data.length);

  /** Follows the loop that the top edge of this pixel is part of. */
  function trace(startX: number, startY: number): Corner[] {
    const own = numberAt(startX, startY);
    const corners: Corner[] = [];
    let [x, y, heading] = [startX, startY, 0];
    const isOwn = (side: number): boolean => numberAt(x + RIGHT_OF[side % 4][0], y + RIGHT_OF[side % 4][1]) === own;
    do {
      if (heading === 0) isTopTraced[y * width + x] = 1;
      [x, y] = [x + STEPS[heading][0], y + STEPS[heading][1]];
      const turn = !isOwn(heading) ? 1 : isOwn(heading + 3) ? 3 : 0;
      if (turn !== 0) corners.push([x, y]);
      heading = (heading + turn) % 4;
    } while (x !== startX || y !== startY || heading !== 0);
    return corners;
  }

  // Row by row, a region's outer loop is met before its holes.
  const outlines: ReturnType<typeof outlinesOf> = [];
  for (let at = 0; at < data.length; at++) {
    if (numbers[at] === 0 || numbers[at - width] === numbers[at] || isTopTraced[at]) continue;
    const loop = trace(at % width, Math.floor(at / width));
    const outer = outlines.at(numbers[at] - 1);
    if (outer) outer.corners = withHole(outer.corners, loop);
    else outlines.push({ value: data[at], corners: loop });
  }
  return outlines;
}
