// Brings files into the open project: loose images, a folder or zip of classes, or any data set that the package reads.
import { ConvletError, type Tensor } from 'convlet';
import { listParts, readData, streamData, type DataPart, type LabelledData, type ReadDataOptions } from 'convlet/data';
import { edit, project } from '../project/current.js';
import { LONGEST_SIDE, shapeOf, type Shape } from '../project/project.js';
import { createPace } from '../state/pace.js';
import { classesNamed, samplesPerBatch, toBatches } from './collection.js';
import type { Picture } from './images.js';

const IMAGE_NAME = /\.(a?png|p?jpe?g|jpe|jf?if|pjp|webp|gif|bmp|avif|hei[cf]|hif|svg|tiff?)$/i;
const DATA_SET_NAME = /\.(zip|gz|bin|np[yz]|[ct]sv)$|idx\d/i;
const FLOATS_AT_ONCE = 2 ** 18;
/** `readData` wants every image in the folder of a class, so loose images are put in a folder of this name. */
const STAND_IN = 'photos';

const isImage = ({ name, type }: File): boolean => IMAGE_NAME.test(name) || type.startsWith('image/');

const folderOf = ({ name, webkitRelativePath }: File): string => (webkitRelativePath || name).replace(/[^/]*$/, '');

/** Whether these are images from one folder. Other files may lie among them, unless they look like a data set. */
function areLooseImages(files: File[]): boolean {
  const folder = folderOf(files[0]);
  const isLoose = (file: File) => folderOf(file) === folder && (isImage(file) || !DATA_SET_NAME.test(file.name));
  return folder.split('/').length <= 2 && files.some(isImage) && files.every(isLoose);
}

/** `number` keeps images of equal names apart. Other files keep their names, by which `readData` ignores them. */
const inStandInFolder = (file: File, number = 0): File =>
  new File([file], `${STAND_IN}/${isImage(file) ? `${number} ` : ''}${file.name.split('/').at(-1)}`);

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

/**
 * Image files come a batch at a time, resized to `shape`. Arrays and tables come whole, and keep their own size unless
 * that is too large for a project.
 */
async function* pieces(files: File[], shape: Shape, options: ReadDataOptions): AsyncIterable<LabelledData> {
  const stream = await streamData(files, { ...options, shape, pieceSize: samplesPerBatch(shape) }).catch(
    (error: unknown) => {
      if (!isAboutData(error)) throw error;
    },
  );
  if (stream) return yield* stream;
  const table = await readData(files, options).catch((error: unknown) => {
    if (!isAboutData(error)) throw error;
  });
  const sample = table?.inputs.shape.slice(1) ?? [];
  const fits = sample.length === 3 && sample.every((size) => size <= LONGEST_SIDE);
  if (table && fits) return yield table;
  // Floats are stretched to bytes anyway, so those that may be pixels can be taken as such.
  yield await readData(files, { ...options, shape }).catch((error: unknown) => {
    if (!String(error).includes('`inputKind`')) throw error;
    return readData(files, { ...options, shape, inputKind: 'pixels' });
  });
}

/** Loose images go to the class `classId`. What was read before an abort or a failure stays in the project. */
export async function importFiles(
  given: File[],
  classId: number | undefined,
  { signal, onProgress }: Pick<ReadDataOptions, 'onProgress'> & { signal: AbortSignal },
): Promise<{ added: number; unreadable: string[] }> {
  const visible = given.filter(({ name }) => !/(^|\/)\.[^/]*$/.test(name));
  if (visible.length === 0) throw new Error('There are no files in what you chose.');
  const areLoose = areLooseImages(visible);
  if (areLoose && classId === undefined) throw new Error('Add a class for these images first.');
  const pace = createPace(signal);
  const files = areLoose ? [] : visible;
  for (const file of areLoose ? visible : []) {
    files.push(inStandInFolder(file, files.length));
    await pace();
  }

  const result = { added: 0, unreadable: [] as string[] };
  const onUnreadable = (name: string) => result.unreadable.push(areLoose ? name.replace(/^[^/]*\/(\d+ )?/, '') : name);
  const marked = areLoose ? [] : await listParts(files, { signal });
  const parts: (DataPart | undefined)[] = marked.length > 1 ? marked : [undefined];
  for (const part of parts) {
    const options = {
      part,
      signal,
      onProgress,
      onUnreadable,
      labels: areLoose ? [STAND_IN] : undefined,
      twinLabels: 'keep' as const,
    };
    for await (const { inputs, targets, labels } of pieces(files, shapeOf(project.value), options)) {
      const shape = inputs.shape.slice(1) as Shape;
      if (!(targets instanceof Int32Array) || (shape[2] !== 1 && shape[2] !== 3)) {
        throw new Error('The page needs grey or colour images with one class each, and this data is something else.');
      }
      const data = await toBytes(inputs);
      signal.throwIfAborted();
      const ids = areLoose ? [classId!] : classesNamed(labels);
      const classIds = Array.from(targets, (target) => ids[target]);
      const batches = await toBatches({ data, shape }, classIds, project.value.batches, part && part !== 'train');
      signal.throwIfAborted();
      edit({ batches: [...project.value.batches, ...batches] });
      result.added += classIds.length;
    }
  }
  return result;
}

/** One photo, resized exactly as imported ones are. */
export async function readPhoto(file: File, shape: Shape): Promise<Picture> {
  const { inputs } = await readData([inStandInFolder(file)], { shape, labels: [STAND_IN] });
  return { data: inputs.data as Picture['data'], shape };
}
