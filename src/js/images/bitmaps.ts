// Tells a bitmap and reads its pixels, in a page or a worker.
import { ConvletError } from '../errors.js';
import type { Pixels } from '../types.js';
import { checkImageSize } from './limit.js';

export function isBitmap(value: unknown): value is ImageBitmap {
  return typeof ImageBitmap !== 'undefined' && value instanceof ImageBitmap;
}

export function taintedImageError(cause: unknown): ConvletError {
  return new ConvletError(
    'INVALID_DATA',
    'The browser forbids reading the image: it comes from another origin, or is a canvas on which such an image was ' +
      'drawn. Serve it with CORS headers and set crossOrigin = "anonymous" before loading it.',
    { cause },
  );
}

/** iOS refuses a canvas of more than 4096x4096 pixels, so a photo is read in tiles. */
const TILE_SIDE = 2048;

function blankContext(width: number, height: number): CanvasDrawImage & CanvasImageData & CanvasRect {
  const settings: CanvasRenderingContext2DSettings = { willReadFrequently: true };
  const context =
    typeof OffscreenCanvas === 'undefined'
      ? Object.assign(document.createElement('canvas'), { width, height }).getContext('2d', settings)
      : new OffscreenCanvas(width, height).getContext('2d', settings);
  if (!context) throw new ConvletError('OUT_OF_MEMORY', 'The browser gave no canvas on which to read the image.');
  return context;
}

/** Closes the bitmap. */
export function readBitmap(bitmap: ImageBitmap): Pixels {
  const { width, height } = bitmap;
  try {
    checkImageSize(width, height);
    const context = blankContext(Math.min(width, TILE_SIDE), Math.min(height, TILE_SIDE));
    const data = new Uint8Array(width * height * 4);
    for (let top = 0; top < height; top += TILE_SIDE) {
      for (let left = 0; left < width; left += TILE_SIDE) {
        context.clearRect(0, 0, TILE_SIDE, TILE_SIDE);
        context.drawImage(bitmap, -left, -top);
        const tile = context.getImageData(0, 0, Math.min(TILE_SIDE, width - left), Math.min(TILE_SIDE, height - top));
        const [bytes, rowSize] = [tile.data, tile.width * 4];
        for (let y = 0; y < tile.height; y++) {
          data.set(bytes.subarray(y * rowSize, (y + 1) * rowSize), ((top + y) * width + left) * 4);
        }
      }
    }
    return { data, width, height };
  } catch (error) {
    throw (error as Error).name === 'SecurityError' ? taintedImageError(error) : error;
  } finally {
    bitmap.close();
  }
}
