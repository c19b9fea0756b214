// Work on a photo's pixels that never holds the page's thread for long: decoding and resizing happen on the engine's,
// and all else in short slices.
import { nameOfLocation } from '../blobs.js';
import { connect } from '../bridge/connection.js';
import type { ModelLink } from '../bridge/model-link.js';
import { object, oneOf } from '../checks/check.js';
import { yieldToEventLoop } from '../engine/pauses.js';
import { transfer } from '../engine/wire.js';
import { ConvletError } from '../errors.js';
import { isBitmap, taintedImageError } from '../images/bitmaps.js';
import { captureImage } from '../images/capture.js';
import type { Colours } from '../images/colours.js';
import type { ByteTensor, ImageShape } from '../images/prepare.js';
import { isLocation } from '../realms.js';
import type { ImageSource, Pixels } from '../types.js';
import type { ResultImage } from './types.js';

const SLICE_MS = 8;

export interface Region {
  left: number;
  top: number;
  width: number;
  height: number;
}

export async function forEachRow(count: number, visit: (row: number) => void, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  let deadline = performance.now() + SLICE_MS;
  for (let row = 0; row < count; row++) {
    visit(row);
    if (performance.now() < deadline) continue;
    await yieldToEventLoop();
    signal?.throwIfAborted();
    deadline = performance.now() + SLICE_MS;
  }
}

export function blankImage(width: number, height: number): ResultImage {
  try {
    return { data: new Uint8ClampedArray(width * height * 4), width, height };
  } catch (cause) {
    throw new ConvletError('OUT_OF_MEMORY', `There is no memory for an image of ${width}x${height}.`, { cause });
  }
}

type Decode = (image: Blob | ImageBitmap) => Promise<Pixels>;

async function readWith(decode: Decode, source: ImageSource, colours: Colours, signal?: AbortSignal): Promise<Pixels> {
  const image = await captureImage(source, signal, colours);
  if (!(image instanceof Blob) && !isBitmap(image)) return image;
  try {
    return await decode(isBitmap(image) ? transfer(image, [image]) : image);
  } catch (error) {
    if ((error as Error).name === 'DataCloneError') throw taintedImageError(error);
    if (!(error instanceof ConvletError) || !isLocation(source)) throw error;
    throw new ConvletError(error.code, `${nameOfLocation(source)}: ${error.message}`, { cause: error.cause });
  } finally {
    if (isBitmap(image)) image.close();
  }
}

/** A task whose result is a picture reads the colours as `shown`. */
export function readPixels(
  link: ModelLink,
  source: ImageSource,
  signal?: AbortSignal,
  colours: Colours = 'stored',
): Promise<Pixels> {
  const decode: Decode = (image) => link.turn(() => link.connection.host.decodeImage(image, colours));
  return readWith(decode, source, colours, signal);
}

const readingOptions = object({}, { colours: oneOf('shown', 'stored') });

/**
 * Decodes an image, upright and at its own size. It also reads what a browser does not, such as HEIC. Its colours are
 * converted to sRGB for showing, unless they are wanted as `'stored'`, which is what models get.
 */
export async function readImage(
  source: ImageSource,
  options: { colours?: 'shown' | 'stored' } = {},
): Promise<ResultImage> {
  const { colours = 'shown' } = readingOptions(options, 'readImage');
  const decode: Decode = async (image) => {
    const connection = await connect();
    return connection.host.decodeImage(image, colours).finally(() => connection.release());
  };
  return crop(await readWith(decode, source, colours));
}

/** A copy, by default of the whole image. */
export async function crop(pixels: Pixels, signal?: AbortSignal, region?: Region): Promise<ResultImage> {
  const { left, top, width, height } = region ?? { left: 0, top: 0, ...pixels };
  const copy = blankImage(width, height);
  const copyRow = (y: number) => {
    const start = ((top + y) * pixels.width + left) * 4;
    copy.data.set(pixels.data.subarray(start, start + width * 4), y * width * 4);
  };
  await forEachRow(height, copyRow, signal);
  return copy;
}

/** As Pillow's bilinear filter does it, over white. */
export async function resize(
  link: ModelLink,
  pixels: Pixels,
  shape: ImageShape,
  signal?: AbortSignal,
  region?: Region,
): Promise<ByteTensor> {
  // Posting the pixels themselves would copy them all at once.
  const copy = await crop(pixels, signal, region);
  return link.turn(() => link.connection.host.prepareImage(transfer(copy, [copy.data.buffer]), shape));
}

/** The two source positions that each of `to` positions lies between, and the share of the second. */
export function linearTaps(from: number, to: number): { low: Int32Array; high: Int32Array; share: Float32Array } {
  const taps = { low: new Int32Array(to), high: new Int32Array(to), share: new Float32Array(to) };
  for (let i = 0; i < to; i++) {
    const at = Math.min(Math.max(((i + 0.5) * from) / to - 0.5, 0), from - 1);
    taps.low[i] = Math.floor(at);
    taps.high[i] = Math.ceil(at);
    taps.share[i] = at - taps.low[i];
  }
  return taps;
}

export const mix = (a: number, b: number, share: number): number => a + (b - a) * share;
