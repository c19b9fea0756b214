// Finds a project's samples, and reads them from their Blobs at the network's size.
import type { Dataset, DataSource } from 'convlet';
import { sizeOf, type Batch, type Project, type Shape } from '../project/project.js';
import { createPace } from '../state/pace.js';
import { toShape, type Picture } from './images.js';

/** A larger data set is not loaded whole, but read piece by piece in every epoch. */
const MOST_BYTES_AT_ONCE = 2 ** 25;
const PIECE_BYTES = 2 ** 20;
/**
 * These limit a run of neighbouring samples that stays together. `fit` shuffles only within chunks of at least 16 MB or
 * 2,048 samples, and runs must be short enough for each chunk to get its share of every class.
 */
const RUN_BYTES = 2 ** 17;
const RUN_SAMPLES_TIMES_CLASSES = 256;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

export interface SampleRef {
  batch: Batch;
  index: number;
  /** The place of its class among the project's. */
  target: number;
}

export const isHeld = ({ batch, index }: SampleRef): boolean => batch.held[index];

/** In the order of the batches. */
export function listSamples({ classes, batches }: Pick<Project, 'classes' | 'batches'>): SampleRef[] {
  const targets = new Map(classes.map(({ id }, target) => [id, target]));
  const samples: SampleRef[] = [];
  for (const batch of batches) {
    batch.classIds.forEach((id, index) => targets.has(id) && samples.push({ batch, index, target: targets.get(id)! }));
  }
  return samples;
}

/** A class that has only held-back samples left learns from those. */
export function splitSamples(samples: SampleRef[]): { training: SampleRef[]; validation: SampleRef[] } {
  const learnt = new Set<number>();
  for (const sample of samples) if (!isHeld(sample)) learnt.add(sample.target);
  const validates = (sample: SampleRef) => isHeld(sample) && learnt.has(sample.target);
  return { training: samples.filter((sample) => !validates(sample)), validation: samples.filter(validates) };
}

export async function readSample({ batch, index }: SampleRef, shape: Shape): Promise<Picture> {
  const size = sizeOf(batch.shape);
  const data = new Uint8Array(await batch.pixels.slice(index * size, (index + 1) * size).arrayBuffer());
  return toShape({ data, shape: batch.shape }, shape);
}

/** Gives `[count, ...shape]`. */
export async function readSamples(samples: SampleRef[], shape: Shape, signal?: AbortSignal): Promise<Picture['data']> {
  const result = new Uint8Array(samples.length * sizeOf(shape));
  const pace = createPace(signal);
  for (let first = 0, end = 1; first < samples.length; first = end++) {
    const { batch, index } = samples[first];
    while (samples[end]?.batch === batch && samples[end].index > samples[end - 1].index) end++;
    const size = sizeOf(batch.shape);
    const run = batch.pixels.slice(index * size, (samples[end - 1].index + 1) * size);
    const bytes = new Uint8Array(await run.arrayBuffer());
    for (let at = first; at < end; at++) {
      const start = (samples[at].index - index) * size;
      result.set(
        toShape({ data: bytes.subarray(start, start + size), shape: batch.shape }, shape).data,
        at * sizeOf(shape),
      );
      await pace();
    }
  }
  return result;
}

/** Cuts the list into consecutive pieces of about a megabyte. */
export function inPieces(samples: SampleRef[], shape: Shape): SampleRef[][] {
  const step = Math.min(Math.ceil(PIECE_BYTES / sizeOf(shape)), 256);
  return Array.from({ length: Math.ceil(samples.length / step) }, (_, at) => samples.slice(at * step, (at + 1) * step));
}

export async function toDataSource(samples: SampleRef[], shape: Shape, signal: AbortSignal): Promise<DataSource> {
  const read = async (piece: SampleRef[]): Promise<Dataset> => ({
    inputs: { data: await readSamples(piece, shape, signal), shape: [piece.length, ...shape] },
    targets: Int32Array.from(piece, ({ target }) => target),
  });
  if (samples.length * sizeOf(shape) <= MOST_BYTES_AT_ONCE) return read(samples);
  // Neighbours tend to share a class. Multiples of the golden ratio spread them, in the same order every time.
  const classes = new Set(samples.map(({ target }) => target)).size;
  const length = Math.ceil(Math.min(RUN_BYTES / sizeOf(shape), RUN_SAMPLES_TIMES_CLASSES / classes));
  const place = (at: number) => (Math.floor(at / length) * GOLDEN_RATIO) % 1;
  const spread = [...samples.keys()].sort((a, b) => place(a) - place(b)).map((at) => samples[at]);
  return async function* () {
    for (const piece of inPieces(spread, shape)) yield await read(piece);
  };
}
