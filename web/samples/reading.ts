// Reads samples from their Blobs, as the user's own layers see them.
import type { Dataset, DataSource } from 'convlet';
import { type Batch, sizeOf } from '../project/project.js';
import { createPace } from '../state/pace.js';
import { toShape, type Picture } from './images.js';
import type { Sample } from './samples.js';
import { seeAll, type Sight } from './seeing.js';

/** A larger data set is not loaded whole, but read piece by piece in every epoch. */
const MOST_BYTES_AT_ONCE = 2 ** 25;
const PIECE_BYTES = 2 ** 20;
const PHOTOS_AT_ONCE = 8;
/**
 * These limit a run of neighbouring samples that stays together. `fit` shuffles only within chunks of at least 16 MB or
 * 2,048 samples, and runs must be short enough for each chunk to get its share of every class.
 */
const RUN_BYTES = 2 ** 17;
const RUN_SAMPLES_TIMES_CLASSES = 256;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** Decoding a photo takes far longer than learning from it. The results for the latest sight are kept, in Blobs. */
let seen = { sight: '', byFile: new WeakMap<Blob, Blob>() };

async function readPhotos(files: Blob[], sight: Sight): Promise<Uint8Array> {
  if (seen.sight !== JSON.stringify(sight)) seen = { sight: JSON.stringify(sight), byFile: new WeakMap() };
  const { byFile } = seen;
  const unseen = files.filter((file) => !byFile.has(file));
  if (unseen.length > 0) {
    const [bytes, size] = [await seeAll(unseen, sight), sizeOf(sight.shape)];
    unseen.forEach((file, at) => byFile.set(file, new Blob([bytes.subarray(at * size, (at + 1) * size)])));
  }
  return new Uint8Array(await new Blob(files.map((file) => byFile.get(file)!)).arrayBuffer());
}

/** At the batch's own size. The `indices` ascend. */
export async function readPictures({ pixels, shape }: Batch, indices: number[]): Promise<Picture[]> {
  const [size, first] = [sizeOf(shape), indices[0]];
  const bytes = new Uint8Array(await pixels.slice(first * size, (indices.at(-1)! + 1) * size).arrayBuffer());
  return indices.map((index) => ({ data: bytes.subarray((index - first) * size, (index - first + 1) * size), shape }));
}

async function readFromBatch(
  batch: Batch,
  indices: number[],
  sight: Sight,
  pace: () => Promise<void>,
): Promise<Uint8Array> {
  const shape: Picture['shape'] = sight.drawing ? [batch.shape[0], batch.shape[1], sight.shape[2]] : sight.shape;
  const data = new Uint8Array(indices.length * sizeOf(shape));
  for (const [at, picture] of (await readPictures(batch, indices)).entries()) {
    data.set(toShape(picture, shape).data, at * sizeOf(shape));
    await pace();
  }
  return sight.drawing ? seeAll([{ data, shape: [indices.length, ...shape] }], sight) : data;
}

const indexOf = (sample: Sample): number => (sample.batch ? sample.index : 0);

/** Gives `[count, ...sight.shape]`. */
export async function readSamples(samples: Sample[], sight: Sight, signal?: AbortSignal): Promise<Picture['data']> {
  const result = new Uint8Array(samples.length * sizeOf(sight.shape));
  const pace = createPace(signal);
  for (let first = 0, end = 1; first < samples.length; first = end++) {
    const { batch } = samples[first];
    const goesOn = (): boolean =>
      batch ? indexOf(samples[end]) > indexOf(samples[end - 1]) : end - first < PHOTOS_AT_ONCE;
    while (end < samples.length && samples[end].batch === batch && goesOn()) end++;
    const run = samples.slice(first, end);
    const bytes = batch
      ? await readFromBatch(batch, run.map(indexOf), sight, pace)
      : await readPhotos(
          run.map(({ photo }) => photo!.file),
          sight,
        );
    result.set(bytes, first * sizeOf(sight.shape));
    await pace();
  }
  return result;
}

export const readSample = async (sample: Sample, sight: Sight): Promise<Picture> => ({
  data: await readSamples([sample], sight),
  shape: sight.shape,
});

/** Cuts the list into consecutive pieces of about a megabyte. */
export function inPieces(samples: Sample[], { shape }: Sight): Sample[][] {
  const step = Math.min(Math.ceil(PIECE_BYTES / sizeOf(shape)), 256);
  return Array.from({ length: Math.ceil(samples.length / step) }, (_, at) => samples.slice(at * step, (at + 1) * step));
}

/** The targets are places among `classIds`. */
export async function toDataSource(
  samples: Sample[],
  classIds: number[],
  sight: Sight,
  signal: AbortSignal,
): Promise<DataSource> {
  const targets = new Map(classIds.map((id, target) => [id, target]));
  const read = async (piece: Sample[]): Promise<Dataset> => ({
    inputs: { data: await readSamples(piece, sight, signal), shape: [piece.length, ...sight.shape] },
    targets: Int32Array.from(piece, ({ annotation }) => targets.get(annotation.classId!)!),
  });
  if (samples.length * sizeOf(sight.shape) <= MOST_BYTES_AT_ONCE) return read(samples);
  // Neighbours tend to share a class. Multiples of the golden ratio spread them, in the same order every time.
  const length = Math.ceil(Math.min(RUN_BYTES / sizeOf(sight.shape), RUN_SAMPLES_TIMES_CLASSES / classIds.length));
  const place = (at: number) => (Math.floor(at / length) * GOLDEN_RATIO) % 1;
  const spread = [...samples.keys()].sort((a, b) => place(a) - place(b)).map((at) => samples[at]);
  return async function* () {
    for (const piece of inPieces(spread, sight)) yield await read(piece);
  };
}
