// An epoch as a series of chunks: runs of samples that are on the engine's thread together, and are shuffled among
// themselves. Data in memory is one chunk. Data in pieces is cut anew, so that batches do not depend on the pieces.
import { handOver } from '../bridge/model-link.js';
import { kindOf, shapeText } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { HeldArray } from '../host/arrays.js';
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
  targetsOf,
  withArrays,
} from './samples.js';
import { inParts } from './scan.js';
import { orderCheck } from './stream-order.js';

// Changing these changes the order of the samples, so a run that an earlier release saved would resume differently.
const CHUNK_BYTES = 2 ** 25;
const MOST_CHUNK_SAMPLES = 4096;

export interface Chunk {
  samples: Samples;
  held: HeldChunk;
}

/** Gives a stream's chunks epoch after epoch, and undefined at each epoch's end. */
export type Stream = AsyncGenerator<Chunk | undefined, undefined>;

export type Pieces = AsyncIterable<Dataset> | (() => AsyncIterable<Dataset> | Iterable<Dataset>);

export const isInPieces = (data: unknown): data is Pieces =>
  typeof data === 'function' || (typeof data === 'object' && data !== null && Symbol.asyncIterator in data);

export const heldArrays = (chunk?: HeldChunk): HeldArray[] => (chunk ? [...chunk.inputs, ...chunk.targets] : []);

/** In parts, so that a page never freezes. */
async function copyInParts(array: HeldArray, signal?: AbortSignal): Promise<HeldArray> {
  let copy: HeldArray;
  try {
    copy = new { Float32Array, Uint8Array, Int32Array }[kindOf(array) as 'Uint8Array'](array.length);
  } catch {
    throw new ConvletError(
      'OUT_OF_MEMORY',
      'The data do not fit in memory. Give them in pieces, as an async iterable.',
    );
  }
  await inParts(array.length, (start, end) => copy.set(array.subarray(start, end), start), signal);
  return copy;
}

/** For a worker the arrays are copies, which can be handed over. An engine on this thread reads the samples' own. */
export async function makeChunk(
  context: SampleContext,
  samples: Samples,
  batchSize: number,
  first = 0,
): Promise<Chunk> {
  const { isLocal } = context.core.link.connection;
  const arrays: HeldArray[] = [];
  for (const array of arraysOf(samples)) arrays.push(isLocal ? array : await copyInParts(array, context.signal));
  const inputs = arrays.splice(0, inputsOf(samples).length);
  const settings = { ...sampleSettings(samples), batchSize };
  return { samples, held: { inputs, targets: arrays, count: samples.count, first, settings } };
}

/** The argument that resumes a loop which has asked for a stream's next chunk. */
export async function nextHeld(stream: Stream): Promise<HeldChunk | undefined> {
  const held = (await stream.next()).value?.held;
  return held && handOver(held, heldArrays(held));
}

function formatText(samples: Samples): string {
  const inputs = inputsOf(samples).map(
    ({ feed }) => `${feed.pixels ? 'bytes' : 'floats'} of shape ${shapeText(feed.shape.slice(1))}`,
  );
  const sizes = lossesOf(samples).map(({ format }) => format.size);
  return `${inputs.join(' and ')} with ${sizes.join(' and ')} target values${samples.sampleWeights ? ' and sampleWeights' : ''}`;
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
      ...targetsOf(like).map(({ size }) => ({ Kind: Float32Array, size })),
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
export async function* streamOf(
  context: SampleContext,
  pieces: Pieces,
  batchSize: number,
  mustBeMixed = false,
): Stream {
  for (;;) {
    let first = 0;
    let requireMixed: ReturnType<typeof orderCheck> | undefined;
    for await (const samples of recut(context, pieces, batchSize)) {
      requireMixed?.(samples, first);
      if (mustBeMixed) requireMixed ??= orderCheck(samples);
      yield await makeChunk(context, samples, batchSize, first);
      first += samples.count;
    }
    yield undefined;
  }
}
