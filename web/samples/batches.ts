// Packs samples that came as arrays of pixels into batches.
import { type Batch, newId, sizeOf } from '../project/project.js';
import { createPace } from '../state/pace.js';
import type { Picture } from './images.js';

// A batch is read whole, and large data is shuffled by batches, so they are kept small.
const BATCH_BYTES = 2 ** 20;
const MOST_BATCH_SAMPLES = 256;

export interface Row {
  picture: Picture;
  classId: number;
  isHeld: boolean;
}

/** The samples of a tensor whose first axis counts them. */
export function picturesIn(data: Picture['data'], [count, ...shape]: readonly number[]): Picture[] {
  const size = sizeOf(shape);
  return Array.from({ length: count }, (_, at) => ({
    data: data.subarray(at * size, (at + 1) * size),
    shape: shape as Picture['shape'],
  }));
}

export async function toBatches(rows: Row[]): Promise<Batch[]> {
  const [batches, pace] = [[] as Batch[], createPace()];
  for (let first = 0, end = 0; first < rows.length; first = end) {
    const { shape } = rows[first].picture;
    const most = Math.min(first + Math.min(Math.ceil(BATCH_BYTES / sizeOf(shape)), MOST_BATCH_SAMPLES), rows.length);
    while (end < most && String(rows[end].picture.shape) === String(shape)) end++;
    const own = rows.slice(first, end);
    const data = new Uint8Array(own.length * sizeOf(shape));
    own.forEach(({ picture }, at) => data.set(picture.data, at * sizeOf(shape)));
    const [classIds, held] = [own.map(({ classId }) => classId), own.map(({ isHeld }) => isHeld)];
    batches.push({ id: newId(), shape, classIds, held, pixels: new Blob([data]) });
    await pace();
  }
  return batches;
}
