// Decodes and resizes one image, on the engine's thread.
import type { Pixels, Tensor } from '../types.js';
import type { CapturedImage } from './capture.js';
import { decodeCaptured } from './decode.js';

/** Null stands for the image's own height or width. */
export type ImageShape = readonly [height: number | null, width: number | null, channels: number];

export interface ByteTensor extends Tensor {
  data: Uint8Array;
}

/** The engine's binding. */
export type ResizePixels = (pixels: Pixels, height: number, width: number, channels: number) => Uint8Array;

/** Gives `[height, width, channels]`. */
export async function prepareImage(resize: ResizePixels, image: CapturedImage, shape: ImageShape): Promise<ByteTensor> {
  const pixels = await decodeCaptured(image);
  const size = [shape[0] ?? pixels.height, shape[1] ?? pixels.width, shape[2]] as const;
  return { data: resize(pixels, ...size), shape: [...size] };
}
