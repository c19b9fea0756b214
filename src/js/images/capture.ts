// Turns any image source into one that can cross to a worker. Only this step needs the caller's thread.
import { ConvletError } from '../errors.js';
import { readBlob } from '../blobs.js';
import { isNode } from '../platform.js';
import { copyToBlob, isBlob, isBytes, isLocation, tagOf, viewBytes } from '../realms.js';
import type { ImageSource, Pixels } from '../types.js';
import { bitmapOptions, type Colours } from './colours.js';
import { imageFormat, SIGNATURE_BYTES } from './header.js';
import { checkImageSize } from './limit.js';

/** A bitmap is a copy, which whoever reads it closes. */
export type CapturedImage = Blob | ImageBitmap | Pixels;

const hasPixels = (source: unknown): source is Pixels =>
  typeof source === 'object' && source !== null && 'data' in source;

export const isImageElement = (source: unknown): source is HTMLImageElement => tagOf(source) === 'HTMLImageElement';

/** A canvas, an element, a bitmap or a video frame. */
export const isDrawable = (source: unknown): source is CanvasImageSource =>
  /^(HTML(Canvas|Image|Video)Element|SVGImageElement|OffscreenCanvas|ImageBitmap|VideoFrame)$/.test(tagOf(source));

/** An `ImageData` can be in Display P3. */
const isWideGamut = (pixels: Pixels): boolean => (pixels as Partial<ImageData>).colorSpace === 'display-p3';

const isByteArray = (data: unknown): boolean => /^(Ui|I)nt8/.test(tagOf(data));

/** The copies that `holdImage` has made. The user cannot change these, so they are not copied again. */
const heldPixels = new WeakSet<Pixels>();

/**
 * Copies pixels and file bytes at once, so that the caller may refill its buffer. Any other source is returned as it
 * is. Nothing is checked here: `captureImage` refuses what is no image.
 */
export function holdImage(source: ImageSource): ImageSource {
  if (isBytes(source)) return copyToBlob(source);
  if (!hasPixels(source) || heldPixels.has(source) || !isByteArray(source.data)) return source;
  const { width, height, colorSpace } = source as ImageData;
  const copy = { data: viewBytes(source.data).slice(), width, height, ...(isWideGamut(source) && { colorSpace }) };
  heldPixels.add(copy);
  return copy;
}

/** Maps a list, but visits a source that it holds several times only once. */
export function mapDistinct<T>(sources: readonly ImageSource[], visit: (source: ImageSource) => T): T[] {
  const results = new Map([...new Set(sources)].map((source) => [source, visit(source)]));
  return Array.from(sources, (source) => results.get(source)!);
}

function checkPixels({ data, width, height }: Pixels): void {
  const sized = Number.isInteger(width) && Number.isInteger(height) && width > 0 && height > 0;
  if (!sized || !isByteArray(data) || data.length !== width * height * 4) {
    const given = isByteArray(data) ? `${data.length} bytes` : 'data that is no Uint8Array';
    throw new ConvletError(
      'INVALID_DATA',
      `Pixels need a positive width and height, and 4 bytes (RGBA) for each pixel. These are ${width}x${height} ` +
        `with ${given}.`,
    );
  }
  checkImageSize(width, height);
}

const isLoaded = (element: HTMLImageElement): boolean => element.complete && element.naturalWidth > 0;

async function waitUntilLoaded(element: HTMLImageElement): Promise<void> {
  const { src } = element;
  await element.decode().catch((cause: unknown) => {
    // Browsers also refuse to keep a huge image decoded, which says nothing against it.
    if (isLoaded(element) || element.src !== src) return;
    throw new ConvletError('INVALID_DATA', 'The image element has no picture: its src is unset or failed to load.', {
      cause,
    });
  });
  requireSameSrc(element, src);
}

export function requireSameSrc(element: HTMLImageElement, src: string): void {
  if (element.src === src) return;
  throw new ConvletError(
    'INVALID_DATA',
    "The image element's src changed before its picture was read. Await the call first, or give the URL itself.",
  );
}

/** Takes the picture as it is at the call, unless it is that of an image element which is still loading. */
export async function snapshot(
  source: CanvasImageSource | ImageData,
  options?: ImageBitmapOptions,
): Promise<ImageBitmap> {
  if (
    tagOf(source) === 'HTMLVideoElement' &&
    (source as HTMLVideoElement).readyState < HTMLMediaElement.HAVE_CURRENT_DATA
  ) {
    throw new ConvletError('INVALID_DATA', 'The video has no frame yet. Wait for its "loadeddata" event.');
  }
  if (isImageElement(source)) {
    if (!isLoaded(source)) await waitUntilLoaded(source);
    checkImageSize(source.naturalWidth, source.naturalHeight);
  }
  try {
    return await createImageBitmap(source, options);
  } catch (cause) {
    if (isImageElement(source)) return snapshot((await import('./svg.js')).drawElement(source), options);
    throw new ConvletError('INVALID_DATA', 'The image is empty (0x0), or has been closed.', { cause });
  }
}

/** A worker decodes any file but an SVG, and reports one that cannot be read. */
async function captureFile(file: Blob): Promise<CapturedImage> {
  if (isNode) return file;
  const start = await file
    .slice(0, SIGNATURE_BYTES)
    .arrayBuffer()
    .catch(() => new ArrayBuffer(0));
  if (imageFormat(new Uint8Array(start)) !== 'SVG') return file;
  return snapshot(await (await import('./svg.js')).drawSvgFile(file), bitmapOptions('shown'));
}

/** Whatever can change is copied before this returns its promise. */
export async function captureImage(
  source: ImageSource,
  signal?: AbortSignal,
  colours: Colours = 'stored',
): Promise<CapturedImage> {
  if (isLocation(source)) {
    return captureFile(await readBlob(typeof source === 'string' ? source : new URL(source.href), signal));
  }
  if (isDrawable(source)) return snapshot(source, bitmapOptions(colours));
  if (hasPixels(source)) {
    checkPixels(source);
    if (colours === 'stored' || !isWideGamut(source) || isNode) return holdImage(source) as Pixels;
    const { data, width, height } = source;
    const wide = new ImageData(new Uint8ClampedArray(data), width, height, { colorSpace: 'display-p3' });
    return snapshot(wide, bitmapOptions(colours));
  }
  const file = holdImage(source);
  if (isBlob(file)) return captureFile(file instanceof Blob ? file : new Blob([await (file as Blob).arrayBuffer()]));
  throw new ConvletError(
    'INVALID_DATA',
    'This is no image. Give a canvas, image, bitmap, video, video frame, { data, width, height }, ' +
      'or an image file as a Blob, bytes, a URL or a path.',
  );
}
