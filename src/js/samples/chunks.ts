// An epoch as a series of chunks: runs of samples that are on the engine's thread together, and are shuffled among
// themselves. Data in memory is one chunk. Data in pieces is cut anew, so that batches do not depend on the pieces.
import { shapeText } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { HeldArray, SampleRef } from '../host/arrays.js';
import type { HeldChunk } from '../host/epochs.js';
import type { Dataset } from '../types.js';
import { takeData } from './given-data.js';
import {
  arraysOf,
  checkSamples,
  inputsOf,
  lossesOf,
  type SampleContext,
  type Samples,
  sampleSettings,
  withArrays,
} from './samples.js';
import { orderCheck } from './stream-order.js';
import { Uploads } from './uploads.js';

// Resumed runs repeat exactly only while these stay as they are.
const CHUNK_BYTES = 2 ** 25;
const MOST_CHUNK_SAMPLES = 4096;

export interface Chunk {
  samples: Samples;
  ref: SampleRef;
  /** The position of its first sample in the epoch. */
  first: number;
}

export interface Chunks {
  /** The samples in an epoch, if that is known beforehand. */
  count?: number;
  /** A chunk's arrays last until the next one is asked for. */
  epoch(): AsyncIterable<Chunk> | Iterable<Chunk>;
}

export type Pieces = AsyncIterable<Dataset> | (() => AsyncIterable<Dataset> | Iterable<Dataset>);

export const isInPieces = (data: unknown): data is Pieces =>
  typeof data === 'function' || (typeof data === 'object' && data !== null && Symbol.asyncIterator in data);

export function oneChunk(samples: Samples, ref: SampleRef): Chunks {
  return { count: ref.subset?.length ?? ref.count, epoch: () => [{ samples, ref, first: 0 }] };
}

function formatText(samples: Samples): string {
  const inputs = inputsOf(samples).map(
    ({ feed }) => `${feed.pixels ? 'bytes' : 'floats'} of shape ${shapeText(feed.shape.slice(1))}`,
  );
  const sizes = lossesOf(samples).map(({ format }) => format.size);
  return `${inputs.join(' and ')} with ${sizes.join(' and ')} target values`;
}

/**
 * Gathers samples, each copied as it comes, since a producer may reuse its arrays. It reads half a chunk ahead, so
 * that a short end of the stream can join the last chunk and be shuffled with it.
 */
class ChunkBuffer {
  readonly #like: Samples;
  readonly #chunkSize: number;
  readonly #capacity: number;
  readonly #arrays: HeldArray[];
  #count = 0;

  constructor(like: Samples, batchSize: number) {
    const fields = [
      ...inputsOf(like).map(({ feed, data }) => ({
        Kind: feed.pixels ? Uint8Array : Float32Array,
        size: data.length / like.count,
      })),
      ...lossesOf(like).map(({ format }) => ({ Kind: Float32Array, size: format.size })),
    ];
    const fitting = CHUNK_BYTES / fields.reduce((bytes, { Kind, size }) => bytes + size * Kind.BYTES_PER_ELEMENT, 0);
    this.#like = like;
    this.#chunkSize = batchSize * Math.max(Math.floor(Math.min(fitting, MOST_CHUNK_SAMPLES) / batchSize), 1);
    this.#capacity = this.#chunkSize + Math.max(this.#chunkSize >> 1, 2);
    this.#arrays = fields.map(({ Kind, size }) => new Kind(this.#capacity * size));
  }

  /** Gives the chunks that the piece completes. Each is valid until the next is asked for. */
  *add(piece: Samples): Generator<Samples> {
    if (formatText(piece) !== formatText(this.#like)) {
      throw new ConvletError(
        'SHAPE_MISMATCH',
        `A piece of the data has ${formatText(piece)}, but the first had ${formatText(this.#like)}.`,
      );
    }
    for (let start = 0; start < piece.count;) {
      const taken = Math.min(piece.count - start, this.#capacity - this.#count);
      for (const [at, from] of arraysOf(piece).entries()) {
        const size = from.length / piece.count;
        this.#arrays[at].set(from.subarray(start * size, (start + taken) * size), this.#count * size);
      }
      this.#count += taken;
      start += taken;
      if (this.#count < this.#capacity) continue;
      yield this.#first(this.#chunkSize);
      for (const array of this.#arrays) {
        array.copyWithin(0, (array.length / this.#capacity) * this.#chunkSize);
      }
      this.#count -= this.#chunkSize;
    }
  }

  rest(): Samples {
    return this.#first(this.#count);
  }

  #first(count: number): Samples {
    const parts = this.#arrays.map((array) => array.subarray(0, (array.length / this.#capacity) * count));
    return withArrays(this.#like, parts, count);
  }
}

async function* recut(context: SampleContext, pieces: Pieces, batchSize: number): AsyncGenerator<Samples> {
  let buffer: ChunkBuffer | undefined;
  let seen = 0;
  for await (const value of typeof pieces === 'function' ? pieces() : pieces) {
    const piece = await checkSamples(context, takeData(context.core, value, context.signal, false), seen);
    seen += piece.count;
    buffer ??= new ChunkBuffer(piece, batchSize);
    yield* buffer.add(piece);
  }
  if (!buffer) {
    throw new ConvletError(
      'INVALID_DATA',
      'The data gave no samples. A generator can be read only once: pass the function that makes it.',
    );
  }
  yield buffer.rest();
}

/** With `mustBeMixed`, pieces that are sorted by their targets are refused. */
export function chunksOfPieces(context: SampleContext, pieces: Pieces, batchSize: number, mustBeMixed = false): Chunks {
  return {
    async *epoch() {
      const uploads = new Uploads(context.core.link.connection, context.signal);
      let first = 0;
      let requireMixed: ReturnType<typeof orderCheck> | undefined;
      try {
        for await (const samples of recut(context, pieces, batchSize)) {
          requireMixed?.(samples, first);
          if (mustBeMixed) requireMixed ??= orderCheck(samples);
          yield { samples, ref: await uploads.add(samples), first };
          await uploads.release();
          first += samples.count;
        }
      } finally {
        await uploads.release();
      }
    },
  };
}

/** Hands out chunks to a loop on the engine's thread, epoch after epoch. */
export class ChunkReader {
  readonly #batchSize: number;
  readonly #chunks: AsyncGenerator<Chunk | undefined, void>;
  #peeked?: Promise<Chunk | undefined>;

  /** `source` is called at each epoch's start. */
  constructor(source: () => Chunks, batchSize: number) {
    this.#batchSize = batchSize;
    this.#chunks = (async function* () {
      for (;;) {
        yield* source().epoch();
        yield undefined;
      }
    })();
  }

  /** The chunk that `next` will hand out. */
  peek(): Promise<Chunk | undefined> {
    return (this.#peeked ??= this.#chunks.next().then(({ value }) => value ?? undefined));
  }

  /** Gives undefined once at each epoch's end. */
  async next(): Promise<HeldChunk | undefined> {
    const chunk = await this.peek();
    this.#peeked = undefined;
    if (!chunk) return undefined;
    const { samples, ref, first } = chunk;
    return { ref, first, settings: { ...sampleSettings(samples), batchSize: this.#batchSize } };
  }

  /** Ends a stream that is half read. */
  async close(): Promise<void> {
    await this.#chunks.return();
  }
}
