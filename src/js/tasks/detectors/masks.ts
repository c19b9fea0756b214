// Enlarges a detector's coarse mask of one object to the image's pixels.
import { yieldToEventLoop } from '../../engine/pauses.js';
import type { FloatTensor } from '../../types.js';
import type { ImageSize, Layout } from '../framing.js';
import { forEachRow, mix } from '../pixels.js';
import type { Detection, ObjectMask } from '../types.js';

/** For each pixel of the image from `first` up to `end`: the two cells that it lies between, and the second's share. */
function tapsOf(first: number, end: number, cellsPerPixel: number, origin: number, cells: number) {
  return Array.from({ length: end - first }, (_, pixel) => {
    const at = Math.min(Math.max(origin + (first + pixel + 0.5) * cellsPerPixel - 0.5, 0), cells - 1);
    return { low: Math.floor(at), high: Math.ceil(at), share: at - Math.floor(at) };
  });
}

/** The logits span the whole input, and are enlarged bilinearly. The mask has the pixels whose centres are in the box. */
export async function maskWithin(
  box: Detection['box'],
  { data: logits, shape: [rows, columns] }: FloatTensor,
  image: ImageSize,
  { size, place }: Layout,
  signal?: AbortSignal,
): Promise<ObjectMask> {
  // There may be hundreds of masks, each too small to pause in.
  await yieldToEventLoop();
  const [x, y, right, bottom] = [box.x, box.y, box.x + box.width, box.y + box.height].map(Math.round);
  const [zoomY, zoomX] = [rows / size[0], columns / size[1]];
  const across = tapsOf(x, right, (zoomX * place.width) / image.width, zoomX * place.left, columns);
  const down = tapsOf(y, bottom, (zoomY * place.height) / image.height, zoomY * place.top, rows);
  const [width, height] = [across.length, down.length];
  const data = new Uint8Array(width * height);
  const line = new Float32Array(columns);
  function fillRow(row: number): void {
    const { low, high, share } = down[row];
    for (let at = 0; at < columns; at++) line[at] = mix(logits[low * columns + at], logits[high * columns + at], share);
    across.forEach((tap, at) => (data[row * width + at] = Number(mix(line[tap.low], line[tap.high], tap.share) > 0)));
  }
  await forEachRow(height, fillRow, signal);
  return { x, y, width, height, data };
}
