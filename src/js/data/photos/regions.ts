// Finds the pixels inside polygons and COCO's run-length codes. They are the same pixels as pycocotools gives.
import { invalidData } from '../messages.js';
import type { Box, Size } from './orientation.js';

/** The start and the end of each run of pixels in turn. Pixels are counted down the columns, as COCO does. */
export type Runs = ArrayLike<number>;

/** COCO traces an edge on a grid that is this much finer than the pixels. */
const FINE = 5;
/** A pixel's centre lies between this step of the fine grid and the next. */
const CENTRE = 2;

const snap = (value: number): number => Math.trunc(value + 0.5);

/** On the fine grid, the y at which an edge from left to right passes from `x` to `x + 1`. */
function crossing(x0: number, y0: number, x1: number, y1: number, x: number): number {
  const [across, down] = [x1 - x0, y1 - y0];
  if (across >= Math.abs(down)) {
    const slope = down / across;
    return Math.min(snap(y0 + slope * (x - x0)), snap(y0 + slope * (x + 1 - x0)));
  }
  // A steep edge is traced from its top. This finds its last step before the crossing.
  const [topX, topY, slope] = down > 0 ? [x0, y0, across / down] : [x1, y1, across / down];
  let [before, after] = [0, Math.abs(down)];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    const isRight = snap(topX + slope * middle) > x;
    if (isRight === down > 0) after = middle;
    else before = middle;
  }
  return topY + before;
}

/** `points` has x and y in turn. Where the polygon overlaps itself, inside and outside alternate. */
export function polygonRuns(points: readonly number[], { width, height }: Size): Runs {
  const fine = points.map((value) => snap(FINE * value));
  const ends: number[] = [];
  for (let at = 0; at < fine.length; at += 2) {
    const next = (at + 2) % fine.length;
    const [left, right] = fine[at] <= fine[next] ? [at, next] : [next, at];
    const [x0, y0, x1, y1] = [fine[left], fine[left + 1], fine[right], fine[right + 1]];
    const first = Math.max(Math.ceil((x0 - CENTRE) / FINE), 0);
    for (let column = first; column < width && FINE * column + CENTRE < x1; column++) {
      const y = Math.ceil((crossing(x0, y0, x1, y1, FINE * column + CENTRE) - CENTRE) / FINE);
      ends.push(column * height + Math.min(Math.max(y, 0), height));
    }
  }
  return Int32Array.from(ends).sort();
}

/** Each character holds five bits of a signed number, which from the fourth on is added to the last but one. */
function unpackCounts(text: string): number[] {
  const counts: number[] = [];
  let [value, unit] = [0, 1];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at) - 48;
    value += (code & 31) * unit;
    unit *= 32;
    if (code & 32) continue;
    counts.push(value - (code & 16 ? unit : 0) + (counts.length > 2 ? counts.at(-2)! : 0));
    [value, unit] = [0, 1];
  }
  return counts;
}

/** `counts` are the lengths of the runs outside and inside in turn, as numbers or in COCO's compressed form. */
export function codedRuns(counts: string | readonly number[], { width, height }: Size, where: string): Runs {
  const lengths = typeof counts === 'string' ? unpackCounts(counts) : counts;
  let total = 0;
  const ends = lengths.map((length) => (total += Number.isInteger(length) && length >= 0 ? length : NaN));
  if (total !== width * height) throw invalidData(`${where} has a run-length code that does not fill its mask.`);
  return ends.slice(0, ends.length - (ends.length % 2));
}

/** `mask` is row by row. */
export function paintRuns(mask: Uint8Array, { width, height }: Size, runs: Runs, value: number): void {
  for (let run = 0; run < runs.length; run += 2) {
    let [x, y] = [Math.floor(runs[run] / height), runs[run] % height];
    for (let left = runs[run + 1] - runs[run]; left > 0; left--) {
      mask[y * width + x] = value;
      if (++y === height) [x, y] = [x + 1, 0];
    }
  }
}

/** `points` has x and y in turn. */
export function boxAround(points: readonly number[]): Box {
  if (points.length === 0) return { x: 0, y: 0, width: 0, height: 0 };
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (let at = 0; at < points.length; at += 2) {
    [left, right] = [Math.min(left, points[at]), Math.max(right, points[at])];
    [top, bottom] = [Math.min(top, points[at + 1]), Math.max(bottom, points[at + 1])];
  }
  return { x: left, y: top, width: right - left, height: bottom - top };
}

export function boxAroundRuns(runs: Runs, { height }: Size): Box {
  const corners: number[] = [];
  for (let run = 0; run < runs.length; run += 2) {
    const [first, last] = [runs[run], runs[run + 1] - 1];
    const [left, right] = [Math.floor(first / height), Math.floor(last / height)];
    if (last < first) continue;
    if (left < right) corners.push(left, 0, right + 1, height);
    else corners.push(left, first % height, right + 1, (last % height) + 1);
  }
  return boxAround(corners);
}
