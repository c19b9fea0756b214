// Finds a project's samples, and reads them from their Blobs at the network's size.
import type { Dataset, DataSource } from 'convlet';
import { sizeOf, type Batch, type Project, type Shape } from '../project/project.js';
import { createPace } from '../state/pace.js';
import { toShape, type Picture } from './images.js';

/** More than this is never on the heap at once, but is read batch by batch in every epoch. */
const MOST_BYTES_AT_ONCE = 2 ** 25;
const PIECE_BYTES = 2 ** 20;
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
  let bytes = new Uint8Array();
  for (const [at, { batch, index }] of samples.entries()) {
    if (batch !== samples[at - 1]?.batch) bytes = new Uint8Array(await batch.pixels.arrayBuffer());
    const size = sizeOf(batch.shape);
    const data = bytes.subarray(index * size, (index + 1) * size);
    result.set(toShape({ data, shape: batch.shape }, shape).data, at * sizeOf(shape));
    await pace();
  }
  return result;
}

/** Runs of neighbours, of about a megabyte each. */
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
  const pieces = inPieces(samples, shape);
  const order = [...pieces.keys()].sort((a, b) => ((a * GOLDEN_RATIO) % 1) - ((b * GOLDEN_RATIO) % 1));
  return async function* () {
    for (const at of order) yield await read(pieces[at]);
  };
}
