// Gives invisible pixels the colour of a near visible one. They are mostly stored as black, which a model would smear
// into the visible edge as a dark fringe.
import type { Pixels } from '../types.js';
import { crop, forEachRow } from './pixels.js';

/** Colours are carried no further: that is past the reach of usual models. */
const FAR = 255;

async function hasInvisible({ data, width, height }: Pixels, signal?: AbortSignal): Promise<boolean> {
  let found = false;
  const search = (y: number) => {
    for (let at = y * width * 4 + 3, end = at + width * 4; !found && at < end; at += 4) found = data[at] === 0;
  };
  await forEachRow(height, search, signal);
  return found;
}

/** Alpha stays as it is. An image with no invisible pixel is not copied. */
export async function spreadColours(pixels: Pixels, signal?: AbortSignal): Promise<Pixels> {
  if (!(await hasInvisible(pixels, signal))) return pixels;
  const result = await crop(pixels, signal);
  const { data, width, height } = result;
  // FAR less the city-block distance to the pixel whose colour was taken. Two sweeps, one each way, find the nearest.
  const nearness = new Uint8Array(width * height);
  function take(at: number, from: number): void {
    if (nearness[from] <= nearness[at] + 1) return;
    nearness[at] = nearness[from] - 1;
    for (let channel = 0; channel < 3; channel++) data[at * 4 + channel] = data[from * 4 + channel];
  }
  for (const step of [1, -1]) {
    const sweep = (row: number) => {
      let at = step > 0 ? row * width : (height - row) * width - 1;
      for (let column = 0; column < width; column++, at += step) {
        if (data[at * 4 + 3] > 0) nearness[at] = FAR;
        if (column > 0) take(at, at - step);
        if (row > 0) take(at, at - step * width);
      }
    };
    await forEachRow(height, sweep, signal);
  }
  return result;
}
