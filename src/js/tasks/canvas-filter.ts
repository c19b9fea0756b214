// Resizes as Chromium draws an image on an empty canvas, which is how Teachable Machine's library prepares one. Its
// models are sensitive enough that a rounding up in place of down moves a probability by 0.03.
import type { Pixels } from '../types.js';
import { blankImage, forEachRow, type Region } from './pixels.js';

type Size = Pick<Region, 'width' | 'height'>;

/** Positions between two pixels are rounded down to sixteenths. */
const STEPS = 16;

/** For `count` target positions from `start` on: the source positions on either side, and the second's weight. */
function tapsOf(from: number, to: number, start: number, count: number): [low: number, high: number, weight: number][] {
  // In float32, which decides a position that falls on a sixteenth.
  const stride = Math.fround(1 / Math.fround(to / from));
  return Array.from({ length: count }, (_, index) => {
    const position = Math.floor(((start + index + 0.5) * stride - 0.5) * STEPS);
    const low = Math.floor(position / STEPS);
    return [Math.max(low, 0), Math.min(low + 1, from - 1), position - low * STEPS];
  });
}

/** Bilinear between the nearest four pixels, over black. */
async function sample(
  { data, width, height }: Pixels,
  whole: Size,
  part: Region,
  signal?: AbortSignal,
): Promise<Pixels> {
  const across = tapsOf(width, whole.width, part.left, part.width);
  const down = tapsOf(height, whole.height, part.top, part.height);
  const result = blankImage(part.width, part.height);
  function sampleRow(y: number): void {
    const [top, bottom, lower] = [4 * down[y][0] * width, 4 * down[y][1] * width, down[y][2]];
    for (let x = 0, at = 4 * y * part.width; x < part.width; x++, at += 4) {
      const [left, right, share] = across[x];
      // The four neighbours, and their weights with their opacity.
      const a = top + 4 * left;
      const b = top + 4 * right;
      const c = bottom + 4 * left;
      const d = bottom + 4 * right;
      const weightA = (STEPS - lower) * (STEPS - share) * data[a + 3];
      const weightB = (STEPS - lower) * share * data[b + 3];
      const weightC = lower * (STEPS - share) * data[c + 3];
      const weightD = lower * share * data[d + 3];
      for (let i = 0; i < 3; i++) {
        const sum = weightA * data[a + i] + weightB * data[b + i] + weightC * data[c + i] + weightD * data[d + i];
        result.data[at + i] = Math.floor(sum / (255 * STEPS * STEPS));
      }
      result.data[at + 3] = 255;
    }
  }
  await forEachRow(part.height, sampleRow, signal);
  return result;
}

/** Gives `part` of what the image is at the size `whole`. A large image is first halved for as long as it stays larger. */
export async function drawAsOnCanvas(image: Pixels, whole: Size, part: Region, signal?: AbortSignal): Promise<Pixels> {
  const half = { width: Math.ceil(image.width / 2), height: Math.ceil(image.height / 2) };
  const isLarge = half.width >= whole.width && half.height >= whole.height && image.width * image.height > 1;
  if (!isLarge) return sample(image, whole, part, signal);
  return drawAsOnCanvas(await sample(image, half, { left: 0, top: 0, ...half }, signal), whole, part, signal);
}
