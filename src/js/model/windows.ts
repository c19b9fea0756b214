// An epoch as a series of windows: runs of samples that are on the engine's thread together, and are shuffled among
// themselves. Data in memory is one window. Data in pieces is cut anew, so that batches do not depend on the pieces.
import { shapeText } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { HeldArray, SampleRef } from '../host/arrays.js';
import { isNode } from '../platform.js';
import type { Dataset } from '../types.js';
import { withCount } from './feeds.js';
import { checkSamples, type SampleContext, type Samples, Uploads } from './samples.js';

// Resumed runs repeat exactly only while these stay as they are.
const WINDOW_BYTES = 2 ** 25;
const MOST_WINDOW_SAMPLES = 4096;

export interface Window {
  samples: Samples;
  ref: SampleRef;
  /** The position of its first sample in the epoch. */
  first: number;
}

export interface Windows {
  /** The samples in an epoch, if that is known beforehand. */
  count?: number;
  /** A window's arrays last until the next one is asked for. */
  epoch(): AsyncIterable<Window> | Iterable<Window>;
}

type Pieces = AsyncIterable<Dataset> | (() => AsyncIterable<Dataset> | Iterable<Dataset>);

export const isInPieces = (data: unknown): data is Pieces =>
  typeof data === 'function' || (typeof data === 'object' && data !== null && Symbol.asyncIterator in data);

export function oneWindow(samples: Samples, ref: SampleRef): Windows {
  return { count: ref.subset?.length ?? ref.count, epoch: () => [{ samples, ref, first: 0 }] };
}

const formatText = ({ feed, format }: Samples): string =>
  `${feed.pixels ? 'bytes' : 'floats'} of shape ${shapeText(feed.shape.slice(1))} with ${format.size} target values`;

/** Gathers samples, each copied as it comes, since a producer may reuse its arrays. */
class WindowBuffer {
  readonly #like: Samples;
  readonly #capacity: number;
  readonly #data: Float32Array | Uint8Array;
  readonly #targets: HeldArray;
  count = 0;

  constructor(like: Samples, batchSize: number) {
    const size = like.data.length / like.count;
    const fitting = WINDOW_BYTES / (size * like.data.BYTES_PER_ELEMENT + 4 * like.format.size);
    this.#like = like;
    this.#capacity = batchSize * Math.max(Math.floor(Math.min(fitting, MOST_WINDOW_SAMPLES) / batchSize), 1);
    this.#data = new (like.feed.pixels ? Uint8Array : Float32Array)(this.#capacity * size);
    this.#targets = new Float32Array(this.#capacity * like.format.size);
  }

  get isFull(): boolean {
    return this.count === this.#capacity;
  }

  /** Takes samples of `piece` from `start` on, and returns how many. */
  add(piece: Samples, start: number): number {
    if (formatText(piece) !== formatText(this.#like)) {
      throw new ConvletError(
        'SHAPE_MISMATCH',
        `A piece of the data has ${formatText(piece)}, but the first had ${formatText(this.#like)}.`,
      );
    }
    const taken = Math.min(piece.count - start, this.#capacity - this.count);
    for (const [from, to] of [
      [piece.data, this.#data],
      [piece.targets, this.#targets],
    ]) {
      const size = from.length / piece.count;
      to.set(from.subarray(start * size, (start + taken) * size), this.count * size);
    }
    this.count += taken;
    return taken;
  }

  /** Valid until the next `add`. */
  take(): Samples {
    const { count } = this;
    const part = <T extends HeldArray>(array: T): T => array.subarray(0, (array.length / this.#capacity) * count) as T;
    this.count = 0;
    return {
      ...this.#like,
      count,
      feed: withCount(this.#like.feed, count),
      data: part(this.#data),
      targets: part(this.#targets),
    };
  }
}

async function* recut(context: SampleContext, pieces: Pieces, batchSize: number): AsyncGenerator<Samples> {
  let buffer: WindowBuffer | undefined;
  let seen = 0;
  let { labels } = context;
  for await (const value of typeof pieces === 'function' ? pieces() : pieces) {
    const piece = await checkSamples({ ...context, labels }, value, seen);
    labels = piece.labels;
    seen += piece.count;
    buffer ??= new WindowBuffer(piece, batchSize);
    for (let start = 0; start < piece.count;) {
      start += buffer.add(piece, start);
      if (buffer.isFull) yield buffer.take();
    }
  }
  if (!buffer) {
    throw new ConvletError(
      'INVALID_DATA',
      'The data gave no samples. A generator can be read only once: pass the function that makes it.',
    );
  }
  if (buffer.count > 0) yield buffer.take();
}

export function windowsOfPieces(context: SampleContext, pieces: Pieces, batchSize: number): Windows {
  return {
    async *epoch() {
      const uploads = new Uploads(context.core.link.connection, context.signal);
      let first = 0;
      try {
        for await (const samples of recut(context, pieces, batchSize)) {
          // After a lost GPU the engine replays from a window while the next one fills, so it cannot borrow the buffer.
          const isLent = context.core.link.connection.isLocal && !isNode;
          const held = isLent ? { ...samples, data: samples.data.slice(), targets: samples.targets.slice() } : samples;
          yield { samples, ref: await uploads.add(held), first };
          await uploads.release();
          first += samples.count;
        }
      } finally {
        await uploads.release();
      }
    },
  };
}
