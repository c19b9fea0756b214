// Decodes photos at the size that a model needs, and keeps as many as fit in a budget.
import type { Connection } from '../../bridge/connection.js';
import { imageToBytes } from '../../bridge/image-tensors.js';
import type { ClassMask, Photo } from '../../data/photos/types.js';
import type { ByteTensor, ImageShape } from '../../images/prepare.js';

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
  readonly #connection: Connection;
  readonly #shapeOf: (photo: Photo) => ImageShape;
  readonly #kept = new Map<Photo, ResizedPhoto>();
  #freeBytes: number;

  constructor(connection: Connection, shapeOf: (photo: Photo) => ImageShape, budget: number) {
    this.#connection = connection;
    this.#shapeOf = shapeOf;
    this.#freeBytes = budget;
  }

  async read(photo: Photo): Promise<ResizedPhoto> {
    const kept = this.#kept.get(photo);
    if (kept) return kept;
    const image = await imageToBytes(this.#connection, await photo.read(), this.#shapeOf(photo));
    const resized = { image, mask: photo.mask && resizeMask(await photo.mask(), image.shape) };
    const bytes = image.data.length + (resized.mask?.length ?? 0);
    if (bytes <= this.#freeBytes && !this.#kept.has(photo)) {
      this.#freeBytes -= bytes;
      this.#kept.set(photo, resized);
    }
    return resized;
  }
}
