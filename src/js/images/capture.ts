// Turns any image source into one that can cross to a worker. Only this step needs the caller's thread.
import { ConvletError } from '../errors.js';
import { readBlob } from '../blobs.js';
import type { ImageSource, Pixels } from '../types.js';

/** A bitmap is a copy, which whoever reads it closes. */
export type CapturedImage = Blob | ImageBitmap | Pixels;

/** As in the engine. A photo of 108 megapixels fits. */
export const MAX_IMAGE_PIXELS = 2 ** 27;

/** Colour profiles are ignored, as under Node and in Pillow. */
export const BITMAP_OPTIONS: ImageBitmapOptions = { premultiplyAlpha: 'none', colorSpaceConversion: 'none' };

export function checkImageSize(width: number, height: number): void {
  if (width * height <= MAX_IMAGE_PIXELS) return;
  throw new ConvletError(
    'LIMIT_EXCEEDED',
    `The image is ${width}x${height}, and the limit is ${MAX_IMAGE_PIXELS} pixels. Scale it down first.`,
  );
}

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

function checkedPixels({ data, width, height }: Pixels): Pixels {
  const sized = Number.isInteger(width) && Number.isInteger(height) && width > 0 && height > 0;
  const isBytes = ArrayBuffer.isView(data) && data.BYTES_PER_ELEMENT === 1;
  if (!sized || !isBytes || data.length !== width * height * 4) {
    const given = isBytes ? `${data.length} bytes` : 'data that is no Uint8Array';
    throw new ConvletError(
      'INVALID_DATA',
      `Pixels need a positive width and height, and 4 bytes (RGBA) for each pixel. These are ${width}x${height} ` +
        `with ${given}.`,
    );
  }
  checkImageSize(width, height);
  return { data, width, height };
}

/** Elements are told by their tag, since one from another frame is no instance of this frame's classes. */
async function waitUntilDrawable(element: HTMLImageElement | HTMLVideoElement): Promise<void> {
  if ('readyState' in element) {
    if (element.readyState >= element.HAVE_CURRENT_DATA) return;
    throw new ConvletError('INVALID_DATA', 'The video has no frame yet. Wait for its "loadeddata" event.');
  }
  await element.decode().catch((cause: unknown) => {
    // Browsers also refuse to keep a huge image decoded, which says nothing against it.
    if (element.complete && element.naturalWidth > 0) return;
    throw new ConvletError('INVALID_DATA', 'The image element has no picture: its src is unset or failed to load.', {
      cause,
    });
  });
  checkImageSize(element.naturalWidth, element.naturalHeight);
}

const NOT_AN_IMAGE =
  'This is no image. Give a canvas, image, bitmap, video, video frame, { data, width, height }, ' +
  'or an image file as a Blob, bytes, a URL or a path.';

async function snapshot(source: CanvasImageSource): Promise<ImageBitmap> {
  if (typeof createImageBitmap === 'undefined') throw new ConvletError('INVALID_DATA', NOT_AN_IMAGE);
  if ('tagName' in source && ['IMG', 'VIDEO'].includes(source.tagName)) {
    await waitUntilDrawable(source as HTMLImageElement | HTMLVideoElement);
  }
  try {
    return await createImageBitmap(source, BITMAP_OPTIONS);
  } catch (cause) {
    const message = cause instanceof TypeError ? NOT_AN_IMAGE : 'The image is empty (0x0), or has been closed.';
    throw new ConvletError('INVALID_DATA', message, { cause });
  }
}

export async function captureImage(source: ImageSource, signal?: AbortSignal): Promise<CapturedImage> {
  if (typeof source === 'string' || source instanceof URL) return readBlob(source, signal);
  if (typeof source !== 'object' || source === null) throw new ConvletError('INVALID_DATA', NOT_AN_IMAGE);
  if (source instanceof Blob) return source;
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) return new Blob([source as BlobPart]);
  if ('data' in source) return checkedPixels(source);
  return snapshot(source);
}
