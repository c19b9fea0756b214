// Resizes one image to a model's input, on the engine's thread.
import type { Pixels, Tensor } from '../types.js';

/** Null stands for the image's own height or width. */
export type ImageShape = readonly [height: number | null, width: number | null, channels: number];

export interface ByteTensor extends Tensor {
  data: Uint8Array;
}

/** The engine's binding. */
export type ResizePixels = (pixels: Pixels, height: number, width: number, channels: number) => Uint8Array;

/** Gives `[height, width, channels]`. */
export function resizeImage(resize: ResizePixels, pixels: Pixels, shape: ImageShape): ByteTensor {
  const size = [shape[0] ?? pixels.height, shape[1] ?? pixels.width, shape[2]] as const;
  return { data: resize(pixels, ...size), shape: [...size] };
}
