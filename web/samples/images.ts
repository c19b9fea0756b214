// Small images as bytes of `[height, width, channels]`, and a camera's frames as pixels.
import { sizeOf, type Shape } from '../project/project.js';

export interface Picture {
  data: Uint8Array<ArrayBuffer>;
  shape: Shape;
}

/** The side at which a camera's frames are taken for a classifier. */
export const FRAME_SIDE = 320;

const luma = (red: number, green: number, blue: number): number => 0.299 * red + 0.587 * green + 0.114 * blue + 0.5;

function toChannels(data: Uint8Array | Uint8ClampedArray, from: number, to: number): Uint8Array<ArrayBuffer> {
  const result = new Uint8Array((data.length / from) * to);
  for (let at = 0, out = 0; at < data.length; at += from) {
    if (to === 1 && from > 1) result[out++] = luma(data[at], data[at + 1], data[at + 2]);
    else for (let channel = 0; channel < to; channel++) result[out++] = data[from === 1 ? at : at + channel];
  }
  return result;
}

/** Resizes the middle axis of `[outer, from, inner]` with a triangle filter, which widens when it shrinks. */
function resizeAxis(data: Uint8Array, outer: number, from: number, to: number, inner: number): Uint8Array<ArrayBuffer> {
  const result = new Uint8Array(outer * to * inner);
  const radius = Math.max(from / to, 1);
  for (let position = 0; position < to; position++) {
    const centre = ((position + 0.5) * from) / to - 0.5;
    const first = Math.max(Math.ceil(centre - radius), 0);
    const length = Math.min(Math.floor(centre + radius), from - 1) - first + 1;
    const weights = Array.from({ length }, (_, tap) => 1 - Math.abs(first + tap - centre) / radius);
    const total = weights.reduce((a, b) => a + b);
    for (let row = 0; row < outer; row++) {
      for (let column = 0; column < inner; column++) {
        let sum = 0;
        for (let tap = 0; tap < length; tap++) sum += weights[tap] * data[(row * from + first + tap) * inner + column];
        result[(row * to + position) * inner + column] = sum / total + 0.5;
      }
    }
  }
  return result;
}

export function toShape(picture: Picture, shape: Shape): Picture {
  const [[height, width, channels], [rows, columns, depth]] = [picture.shape, shape];
  let { data } = picture;
  if (width !== columns) data = resizeAxis(data, height, width, columns, channels);
  if (height !== rows) data = resizeAxis(data, 1, height, rows, columns * channels);
  return { data: channels === depth ? data : toChannels(data, channels, depth), shape };
}

/** With `squareSide`, the middle square, which is what the camera's view shows, at no more than that side. */
export function fromFrame(frame: ImageBitmap | HTMLVideoElement, squareSide?: number): ImageData {
  const [width, height] = 'videoWidth' in frame ? [frame.videoWidth, frame.videoHeight] : [frame.width, frame.height];
  const [across, down] = [width, height].map((side) => (squareSide ? Math.min(width, height) : side));
  const [columns, rows] = [across, down].map((side) => Math.min(side, squareSide ?? side));
  const context = new OffscreenCanvas(columns, rows).getContext('2d', { willReadFrequently: true })!;
  context.imageSmoothingQuality = 'high';
  context.drawImage(frame, (width - across) / 2, (height - down) / 2, across, down, 0, 0, columns, rows);
  return context.getImageData(0, 0, columns, rows);
}

export function toImageData({ data, shape }: Picture): ImageData {
  const image = new ImageData(shape[1], shape[0]);
  const step = shape[2] === 1 ? 0 : 1;
  for (let at = 0, out = 0; at < sizeOf(shape); at += shape[2]) {
    for (let channel = 0; channel < 3; channel++) image.data[out++] = data[at + channel * step];
    image.data[out++] = 255;
  }
  return image;
}
