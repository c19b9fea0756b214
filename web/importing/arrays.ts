// Reads a data set of arrays, such as IDX, CIFAR-10, NumPy or CSV files, and groups its samples by class.
import { ConvletError, type Tensor } from 'convlet';
import { type DataPart, type LabelledData, listParts, readData, type ReadDataOptions } from 'convlet/data';
import { LONGEST_SIDE, type Shape } from '../project/project.js';
import { picturesIn } from '../samples/batches.js';
import type { Picture } from '../samples/images.js';
import { createPace } from '../state/pace.js';
import type { FoundRow, Group } from './finding.js';

const FLOATS_AT_ONCE = 2 ** 18;

/** Maps floats linearly to 0..255, from their own range widened to include 0 and 1. */
async function toBytes({ data }: Tensor): Promise<Picture['data']> {
  if (data instanceof Uint8Array) return data as Picture['data'];
  const [values, bytes, pace] = [data as Float32Array, new Uint8Array(data.length), createPace()];
  let [low, high] = [0, 1];
  for (let at = 0; at < values.length; at++) {
    if (values[at] < low) low = values[at];
    if (values[at] > high) high = values[at];
    if (at % FLOATS_AT_ONCE === 0) await pace();
  }
  for (let at = 0; at < values.length; at++) {
    bytes[at] = (255 * (values[at] - low)) / (high - low) + 0.5;
    if (at % FLOATS_AT_ONCE === 0) await pace();
  }
  return bytes;
}

const isAboutData = (error: unknown): boolean => error instanceof ConvletError && error.code === 'INVALID_DATA';

/** The samples keep their own size. They get `shape` only if they state none, or one too large for a project. */
async function readPart(files: File[], shape: Shape, options: ReadDataOptions): Promise<LabelledData> {
  const table = await readData(files, options).catch((error: unknown) => {
    if (!isAboutData(error)) throw error;
  });
  const sample = table?.inputs.shape.slice(1) ?? [];
  if (table && sample.length === 3 && sample.every((size) => size <= LONGEST_SIDE)) return table;
  // Floats are stretched to bytes anyway, so those that may be pixels can be taken as such.
  return readData(files, { ...options, shape }).catch((error: unknown) => {
    if (!String(error).includes('`inputKind`')) throw error;
    return readData(files, { ...options, shape, inputKind: 'pixels' });
  });
}

export async function groupArrays(files: File[], shape: Shape, signal: AbortSignal): Promise<Group[]> {
  const marked = await listParts(files, { signal });
  const byClass = new Map<string, FoundRow[]>();
  for (const part of (marked.length > 1 ? marked : [undefined]) as (DataPart | undefined)[]) {
    const { inputs, targets, labels } = await readPart(files, shape, { part, signal, twinLabels: 'keep' });
    const [count, , , channels] = inputs.shape;
    if (!(targets instanceof Int32Array) || targets.length !== count || (channels !== 1 && channels !== 3)) {
      throw new Error(
        'Of arrays, the page takes grey or colour images with one class each, and these are something else.',
      );
    }
    for (const label of labels) if (!byClass.has(label)) byClass.set(label, []);
    const pictures = picturesIn(await toBytes(inputs), inputs.shape);
    pictures.forEach((picture, at) => byClass.get(labels[targets[at]])!.push({ picture, part }));
  }
  const groups = [...byClass].map(([label, samples]) => ({ title: label, className: label, samples, isTaken: true }));
  return groups.filter(({ samples }) => samples.length > 0);
}
