// Decodes an image to upright RGBA bytes: with the browser's decoders in pages and workers, with sharp under Node.
import type sharp from 'sharp';
import { describeStrayText } from '../blobs.js';
import { ConvletError } from '../errors.js';
import { importUnderNode } from '../node.js';
import { isNode } from '../platform.js';
import type { Pixels } from '../types.js';
import {
  BITMAP_OPTIONS,
  type CapturedImage,
  checkImageSize,
  isBitmap,
  MAX_IMAGE_PIXELS,
  taintedImageError,
} from './capture.js';
import { declaredSize, imageFormat } from './header.js';

/** Enough to pass the EXIF data, previews and colour profile that come before a JPEG's size. */
const HEADER_BYTES = 2 ** 20;
/** iOS refuses a canvas of more than 4096x4096 pixels, so a photo is read in tiles. */
const TILE_SIDE = 2048;

function undecodable(header: Uint8Array, cause: unknown): ConvletError {
  const format = imageFormat(header);
  const isOptional = format === 'HEIC' || format === (isNode ? 'BMP' : 'TIFF');
  let problem = describeStrayText(header) ?? 'is in no known image format, such as PNG or JPEG';
  if (isOptional) problem = `is a ${format} image, which cannot be decoded here. Convert it to PNG or JPEG`;
  else if (format) problem = `is a damaged or incomplete ${format} image`;
  return new ConvletError('INVALID_DATA', `The file ${problem}.`, { cause });
}

/** Also loads the module, so that a missing one is not blamed on a file. */
export async function loadSharp(): Promise<typeof sharp> {
  try {
    return (await importUnderNode<{ default: typeof sharp }>('sharp')).default;
  } catch (cause) {
    throw new ConvletError(
      'UNSUPPORTED',
      'Reading image files under Node needs the optional package "sharp", which did not load. Run `npm install sharp`.',
      { cause },
    );
  }
}

async function decodeWithSharp(file: Blob, header: Uint8Array): Promise<Pixels> {
  const open = await loadSharp();
  try {
    // Browsers show a file that merely draws a warning, such as a JPEG with stray bytes between its parts.
    const options = { autoOrient: true, ignoreIcc: true, failOn: 'error', limitInputPixels: MAX_IMAGE_PIXELS } as const;
    const { data, info } = await open(new Uint8Array(await file.arrayBuffer()), options)
      .toColourspace('srgb')
      .ensureAlpha()
      .raw({ depth: 'uchar' })
      .toBuffer({ resolveWithObject: true });
    return { data: new Uint8Array(data.buffer, data.byteOffset, data.length), width: info.width, height: info.height };
  } catch (cause) {
    if (!/pixel limit/.test(String(cause))) throw undecodable(header, cause);
    throw new ConvletError(
      'LIMIT_EXCEEDED',
      `The image has more than ${MAX_IMAGE_PIXELS} pixels. Scale it down first.`,
    );
  }
}

function blankContext(width: number, height: number): CanvasDrawImage & CanvasImageData & CanvasRect {
  const settings: CanvasRenderingContext2DSettings = { willReadFrequently: true };
  const context =
    typeof OffscreenCanvas === 'undefined'
      ? Object.assign(document.createElement('canvas'), { width, height }).getContext('2d', settings)
      : new OffscreenCanvas(width, height).getContext('2d', settings);
  if (!context) throw new ConvletError('OUT_OF_MEMORY', 'The browser gave no canvas on which to read the image.');
  return context;
}

function readBitmap(bitmap: ImageBitmap): Pixels {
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

async function decodeFile(file: Blob): Promise<Pixels> {
  const start = file.slice(0, HEADER_BYTES).arrayBuffer();
  const header = new Uint8Array(
    await start.catch((cause: unknown) => {
      throw new ConvletError('IO_ERROR', 'The file cannot be read. It may have been moved or changed.', { cause });
    }),
  );
  checkImageSize(...(declaredSize(header) ?? [0, 0]));
  if (isNode) return decodeWithSharp(file, header);
  // Following the EXIF orientation is the default; older browsers refuse its name, 'from-image'.
  const bitmap = await createImageBitmap(file, BITMAP_OPTIONS).catch((cause: unknown) => {
    throw undecodable(header, cause);
  });
  return readBitmap(bitmap);
}

export async function decodeCaptured(image: CapturedImage): Promise<Pixels> {
  if (image instanceof Blob) return decodeFile(image);
  return isBitmap(image) ? readBitmap(image) : image;
}
