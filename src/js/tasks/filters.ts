// Resizes with those of Pillow's filters that the engine lacks. The bytes equal Pillow's: the width is resized first, and
// each axis is rounded to bytes, with fixed-point weights.
import type { Framing } from '../model/traits.js';
import type { Pixels } from '../types.js';
import { blankImage, forEachRow, type Region } from './pixels.js';

type Filter = Exclude<Framing['filter'], 'bilinear' | 'canvas'>;

/** The source positions, from `first` on, that make one target position. */
interface Taps {
  first: number;
  weights: Int32Array;
}

const WEIGHT_BITS = 22;
const ONE = 1 << WEIGHT_BITS;

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));

/** `at` takes a distance below the radius. */
const KERNELS = {
  bicubic: {
    radius: 2,
    at: (x: number) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (((x - 5) * x + 8) * x - 4)),
  },
  lanczos: { radius: 3, at: (x: number) => sinc(x) * sinc(x / 3) },
};

function nearestTaps(from: number, to: number, start: number, count: number): Taps[] {
  const [step, weights] = [from / to, Int32Array.of(ONE)];
  const taps: Taps[] = [];
  // Pillow adds up the steps, and that rounding decides where a centre falls between two pixels.
  for (let at = 0, centre = step / 2; at < start + count; at++, centre += step) {
    if (at >= start) taps.push({ first: Math.min(Math.floor(centre), from - 1), weights });
  }
  return taps;
}

/** Of `count` target positions from `start` on. A kernel widens when it shrinks. */
function tapsOf(filter: Filter, from: number, to: number, start: number, count: number): Taps[] {
  if (filter === 'nearest') return nearestTaps(from, to, start, count);
  const { radius, at } = KERNELS[filter];
  const step = from / to;
  const spread = Math.max(step, 1);
  return Array.from({ length: count }, (_, index) => {
    const centre = (start + index + 0.5) * step;
    const first = Math.max(Math.floor(centre - radius * spread + 0.5), 0);
    const end = Math.min(Math.floor(centre + radius * spread + 0.5), from);
    const heights = Array.from({ length: end - first }, (_, tap) => {
      const distance = Math.abs(first + tap + 0.5 - centre) / spread;
      return distance < radius ? at(distance) : 0;
    });
    const total = heights.reduce((sum, height) => sum + height, 0);
    return { first, weights: Int32Array.from(heights, (height) => (height / total) * ONE + Math.sign(height) / 2) };
  });
}

/** Writes one opaque pixel. The source's pixels lie `step` bytes apart. */
function blend(
  source: Uint8ClampedArray,
  from: number,
  step: number,
  weights: Int32Array,
  target: Uint8ClampedArray,
  to: number,
): void {
  let red = ONE / 2;
  let green = red;
  let blue = red;
  for (let tap = 0, at = from; tap < weights.length; tap++, at += step) {
    red += source[at] * weights[tap];
    green += source[at + 1] * weights[tap];
    blue += source[at + 2] * weights[tap];
  }
  target[to] = red >> WEIGHT_BITS;
  target[to + 1] = green >> WEIGHT_BITS;
  target[to + 2] = blue >> WEIGHT_BITS;
  target[to + 3] = 255;
}

function layOverWhite(row: Uint8ClampedArray): void {
  for (let at = 0; at < row.length; at += 4) {
    const alpha = row[at + 3];
    if (alpha === 255) continue;
    for (let channel = at; channel < at + 3; channel++) row[channel] = 255 - ((255 - row[channel]) * alpha) / 255;
  }
}

/** Gives `part` of what the image is at the size `whole`, over white. */
export async function resample(
  pixels: Pixels,
  whole: Pick<Region, 'width' | 'height'>,
  part: Region,
  filter: Filter,
  signal?: AbortSignal,
): Promise<Pixels> {
  const across = tapsOf(filter, pixels.width, whole.width, part.left, part.width);
  const down = tapsOf(filter, pixels.height, whole.height, part.top, part.height);
  const [top, last] = [down[0].first, down.at(-1)!];
  const rowBytes = 4 * part.width;

  const narrow = blankImage(part.width, last.first + last.weights.length - top);
  const row = new Uint8ClampedArray(4 * pixels.width);
  function resizeRow(y: number): void {
    row.set(pixels.data.subarray((top + y) * row.length, (top + y + 1) * row.length));
    layOverWhite(row);
    across.forEach(({ first, weights }, x) => blend(row, 4 * first, 4, weights, narrow.data, y * rowBytes + 4 * x));
  }
  await forEachRow(narrow.height, resizeRow, signal);

  const result = blankImage(part.width, part.height);
  function mixRows(y: number): void {
    const { first, weights } = down[y];
    for (let at = 0; at < rowBytes; at += 4) {
      blend(narrow.data, (first - top) * rowBytes + at, rowBytes, weights, result.data, y * rowBytes + at);
    }
  }
  await forEachRow(part.height, mixRows, signal);
  return result;
}
