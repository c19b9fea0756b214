// The limit on an image's size.
import { ConvletError } from '../errors.js';

/** As in the engine. A photo of 108 megapixels fits. */
export const MAX_IMAGE_PIXELS = 2 ** 27;

export function checkImageSize(width: number, height: number): void {
  if (width * height <= MAX_IMAGE_PIXELS) return;
  throw new ConvletError(
    'LIMIT_EXCEEDED',
    `The image is ${width}x${height}, and the limit is ${MAX_IMAGE_PIXELS} pixels. Scale it down first.`,
  );
}
