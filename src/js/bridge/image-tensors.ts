// Turns images into a model's input bytes. Decoding and resizing happen on the engine's thread.
import { nameOfLocation } from '../blobs.js';
import { transfer } from '../engine/wire.js';
import { ConvletError } from '../errors.js';
import { isBitmap, taintedImageError } from '../images/bitmaps.js';
import {
  captureImage,
  holdImage,
  isDrawable,
  isImageElement,
  mapDistinct,
  requireSameSrc,
  snapshot,
} from '../images/capture.js';
import type { ByteTensor, ImageShape } from '../images/prepare.js';
import { isLocation } from '../realms.js';
import type { ImageSource } from '../types.js';
import type { Connection } from './connection.js';

/** The longest typed array that every supported platform allocates. */
export const MAX_TENSOR_BYTES = 2 ** 31 - 2 ** 21;

/** Decoders run on threads of their own, but each decoded photo holds some 50 MB until it is resized. */
const IMAGES_IN_FLIGHT = 3;

/** Gives `[height, width, channels]`. */
export async function imageToBytes(
  connection: Connection,
  source: ImageSource,
  shape: ImageShape,
  signal?: AbortSignal,
): Promise<ByteTensor> {
  const image = await captureImage(source, signal);
  // Pixels that `holdImage` gave may be read again, so they are not given away.
  if (image instanceof Blob || image === source) return connection.host.prepareImage(image, shape);
  if (!isBitmap(image)) return connection.host.prepareImage(transfer(image, [image.data.buffer]), shape);
  try {
    return await connection.host.prepareImage(transfer(image, [image]), shape);
  } catch (error) {
    throw (error as Error).name === 'DataCloneError' ? taintedImageError(error) : error;
  } finally {
    image.close();
  }
}

/** Visits the indices from `first` up to `end`, a few at a time, and starts no more once a visit has failed. */
export async function forEachImage(
  first: number,
  end: number,
  visit: (index: number) => Promise<void>,
  signal?: AbortSignal,
): Promise<void> {
  const failures = new Map<number, unknown>();
  let next = first;
  const work = async () => {
    while (next < end && failures.size === 0 && !signal?.aborted) {
      const index = next++;
      await visit(index).catch((error: unknown) => failures.set(index, error));
    }
  };
  await Promise.all(Array.from({ length: IMAGES_IN_FLIGHT }, work));
  signal?.throwIfAborted();
  if (failures.size > 0) throw failures.get(Math.min(...failures.keys()));
}

export function allocateImages(count: number, shape: readonly number[]): ByteTensor {
  const [height, width, channels] = shape;
  const length = count * height * width * channels;
  if (length > MAX_TENSOR_BYTES) {
    throw new ConvletError(
      'LIMIT_EXCEEDED',
      `${count} images of ${height}x${width}x${channels} take ${length} bytes, and the limit is ${MAX_TENSOR_BYTES}. ` +
        'Use a smaller size, or give the data in pieces, as streamData does.',
    );
  }
  return { data: new Uint8Array(length), shape: [count, ...shape] };
}

function nameOf(source: ImageSource): string | undefined {
  if (isLocation(source)) return nameOfLocation(source);
  const { webkitRelativePath, name } = Object(source) as Partial<File>;
  return isDrawable(source) ? undefined : webkitRelativePath || name;
}

/** An image of a list, as it was at the call. */
interface WaitingImage {
  take(): ImageSource | Promise<ImageSource>;
  release?(): void;
}

function keepUntilRead(source: ImageSource): WaitingImage {
  if (isImageElement(source)) {
    // A snapshot would decode it, and a long list of photos would not fit in memory.
    const { src } = source;
    return {
      take() {
        requireSameSrc(source, src);
        return source;
      },
    };
  }
  if (!isDrawable(source)) {
    const held = holdImage(source);
    return { take: () => held };
  }
  // With no conversion asked for, a bitmap can share the canvas's memory until the canvas is next drawn on.
  const bitmap = snapshot(source);
  const made = bitmap.catch(() => undefined);
  return { take: () => bitmap, release: () => void made.then((copy) => copy?.close()) };
}

/**
 * Gives bytes of `[count, height, width, channels]`. A null in `shape` takes the first image's own size. Whatever can
 * change, the list included, is copied before this returns its promise.
 */
export async function imagesToTensor(
  connection: Connection,
  sources: readonly ImageSource[],
  shape: ImageShape,
  signal?: AbortSignal,
): Promise<ByteTensor> {
  signal?.throwIfAborted();
  if (sources.length === 0) throw new ConvletError('INVALID_DATA', 'The list of images is empty.');
  const names = Array.from(sources, nameOf);
  // The first image is read at once, and needs no keeping.
  const waiting = mapDistinct(sources.slice(1), keepUntilRead);

  async function read(index: number, size: ImageShape): Promise<ByteTensor> {
    try {
      return await imageToBytes(connection, index === 0 ? sources[0] : await waiting[index - 1].take(), size, signal);
    } catch (error) {
      const name = names[index];
      if (!(error instanceof ConvletError) || (name && error.message.includes(name))) throw error;
      if (name === undefined && names.length === 1) throw error;
      throw new ConvletError(error.code, `${name ?? `Image ${index}`}: ${error.message}`, { cause: error.cause });
    }
  }

  try {
    const first = await read(0, shape);
    const [height, width, channels] = first.shape;
    const images = allocateImages(names.length, first.shape);
    images.data.set(first.data);
    const place = async (index: number) =>
      images.data.set((await read(index, [height, width, channels])).data, index * first.data.length);
    await forEachImage(1, names.length, place, signal);
    return images;
  } finally {
    for (const image of waiting) image.release?.();
  }
}
