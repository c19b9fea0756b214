// Decodes photos at the size that a model needs, and keeps as many as fit in a budget.
import type { ClassMask, Photo } from '../../data/photos/types.js';
import type { ByteTensor, ImageShape } from '../../images/prepare.js';
import { Semaphore } from '../ahead.js';
import { DECODED_AT_ONCE, type Imaging } from './imaging/imaging.js';

/**
 * How many photos are read, and how many views are made, ahead of the engine. Under Node a file takes several turns of
 * the event loop to read, and the engine leaves only one turn between two of its jobs.
 */
export const PHOTOS_AHEAD = 16;

export interface ResizedPhoto {
  /** `[height, width, channels]`. */
  image: ByteTensor;
  /** Of the image's height and width. */
  mask?: Uint8Array;
}

/** Each pixel takes the class at its centre. */
function resizeMask({ data, width, height }: ClassMask, [rows, columns]: number[]): Uint8Array {
  const resized = new Uint8Array(rows * columns);
  for (let y = 0; y < rows; y++) {
    const row = Math.floor(((y + 0.5) * height) / rows) * width;
    for (let x = 0; x < columns; x++) resized[y * columns + x] = data[row + Math.floor(((x + 0.5) * width) / columns)];
  }
  return resized;
}

/** Epochs visit all photos in turn, so nothing is gained by dropping a kept photo for a new one. */
export class PhotoStore {
  readonly #imaging: Imaging;
  readonly #shapeOf: (photo: Photo) => ImageShape;
  readonly #kept = new Map<Photo, ResizedPhoto>();
  readonly #files = new Semaphore(PHOTOS_AHEAD);
  readonly #masks = new Semaphore(DECODED_AT_ONCE);
  #freeBytes: number;

  constructor(imaging: Imaging, shapeOf: (photo: Photo) => ImageShape, budget: number) {
    this.#imaging = imaging;
    this.#shapeOf = shapeOf;
    this.#freeBytes = budget;
  }

  /** After an abort, a photo that is still waiting for its turn is not read. */
  async read(photo: Photo, signal: AbortSignal): Promise<ResizedPhoto> {
    const kept = this.#kept.get(photo);
    if (kept) return kept;
    const image = await this.#files.run(async () => {
      signal.throwIfAborted();
      return this.#imaging.decode(await photo.read(), this.#shapeOf(photo));
    });
    const mask = photo.mask && (await this.#masks.run(async () => resizeMask(await photo.mask!(), image.shape)));
    const resized = { image, mask };
    const bytes = image.data.length + (resized.mask?.length ?? 0);
    if (bytes <= this.#freeBytes && !this.#kept.has(photo)) {
      this.#freeBytes -= bytes;
      this.#kept.set(photo, resized);
    }
    return resized;
  }
}
