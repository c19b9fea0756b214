// Reads a folder or zip with one sub-folder of images for each class.
import { connect, type Connection } from '../bridge/connection.js';
import { allocateImages, forEachImage, imageToBytes } from '../bridge/image-tensors.js';
import { elementCount } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import { loadSharp } from '../images/decode.js';
import type { ByteTensor, ImageShape } from '../images/prepare.js';
import { isNode } from '../platform.js';
import { fileImages } from './class-folders.js';
import { type Entry, readWhole } from './entry.js';
import { namedClasses, orderLabels } from './labels.js';
import { invalidData, listSome } from './messages.js';
import { inRanges, type Pace } from './pace.js';
import { choosePart } from './parts.js';
import type { LabelledData, ReadDataOptions } from './types.js';

export interface ImageFile {
  entry: Entry;
  target: number;
}

interface Failure {
  name: string;
  error: ConvletError;
}

const NO_CLASS = -1;
const MAX_LISTED_FAILURES = 1000;

function report(failures: Failure[], { onUnreadable }: ReadDataOptions): void {
  if (failures.length === 0) return;
  if (onUnreadable) return failures.forEach(({ name, error }) => onUnreadable(name, error));
  const lines = failures.map(
    ({ name, error: { message } }) => `  ${message.includes(name) ? '' : `${name}: `}${message}`,
  );
  const rest = lines.length > MAX_LISTED_FAILURES ? [`  and ${lines.length - MAX_LISTED_FAILURES} more`] : [];
  const opening =
    `${lines.length === 1 ? 'An image' : `${lines.length} images`} cannot be used. ` +
    'Mend or remove what is listed, or leave it out with the `onUnreadable` option.';
  throw invalidData([opening, ...lines.slice(0, MAX_LISTED_FAILURES), ...rest].join('\n'));
}

/** The images of the chosen part, class by class. The labels are those of all parts, so that their indices agree. */
export function listImages(files: Entry[], options: ReadDataOptions): { images: ImageFile[]; labels: string[] } {
  const filed = fileImages(files);
  const found = orderLabels(filed.flatMap(({ label }) => label ?? []));
  const chosen = choosePart(filed, options.part);
  const placed = chosen.filter(({ label }) => label !== undefined);
  if (placed.length === 0 || (found.length === 1 && !options.labels?.includes(found[0]))) {
    const names = listSome(
      chosen.map(({ entry }) => entry.name),
      3,
    );
    throw invalidData(
      `The images (${names}) are not sorted into classes. Put each class's images in a sub-folder of its own.`,
    );
  }

  const { targets, labels } = namedClasses(
    placed.map(({ label }) => label!),
    options.labels ?? found,
  );
  const images = placed.map(({ entry }, index) => ({ entry, target: targets[index] }));
  const strays = chosen.filter(({ label }) => label === undefined).map(({ entry }) => ({ entry, target: NO_CLASS }));
  return { images: images.concat(strays).sort((a, b) => a.target - b.target), labels };
}

/** Keeps one channel of RGB images if all are grey. The engine would give the same bytes for one channel. */
async function collapseGrey(images: ByteTensor, pace: Pace): Promise<ByteTensor> {
  const { data, shape } = images;
  let isGrey = true;
  await inRanges(pace, data.length / 3, 3, (first, end) => {
    for (let at = 3 * first; at < 3 * end && isGrey; at += 3)
      isGrey = data[at] === data[at + 1] && data[at] === data[at + 2];
  });
  if (!isGrey) return images;
  const grey = new Uint8Array(data.length / 3);
  await inRanges(pace, grey.length, 3, (first, end) => {
    for (let i = first; i < end; i++) grey[i] = data[3 * i];
  });
  return { data: grey, shape: [...shape.slice(0, 3), 1] };
}

/** `all` has a place for every image; `failures` is null at those that were filled. */
async function decodeAll(connection: Connection, images: ImageFile[], options: ReadDataOptions, pace: Pace) {
  const shape: ImageShape = [options.shape?.[0] ?? null, options.shape?.[1] ?? null, options.shape?.[2] ?? 3];
  const failures: (Failure | null)[] = images.map(() => null);
  let first: { name: string; shape: number[]; all: ByteTensor } | undefined;
  let done = 0;

  async function visit(index: number): Promise<void> {
    const { entry, target } = images[index];
    let image: ByteTensor | undefined;
    try {
      if (target === NO_CLASS)
        throw invalidData('The image lies beside the folders of the classes, and in none of them.');
      image = await imageToBytes(connection, await readWhole(entry), shape);
    } catch (error) {
      const blamesFile = ['INVALID_DATA', 'IO_ERROR', 'LIMIT_EXCEEDED'].includes((error as ConvletError).code);
      if (!(error instanceof ConvletError) || !blamesFile) throw error;
      failures[index] = { name: entry.name, error };
    }
    if (image) {
      first ??= { name: entry.name, shape: image.shape, all: allocateImages(images.length, image.shape) };
      if (String(image.shape) !== String(first.shape)) {
        const size = ([height, width]: number[]) => `${width}x${height}`;
        throw invalidData(
          `The images differ in size: ${first.name} is ${size(first.shape)} and ${entry.name} is ${size(image.shape)}. ` +
            'Give the height and width to resize them to with the `shape` option.',
        );
      }
      first.all.data.set(image.data, index * image.data.length);
    }
    options.onProgress?.(++done, images.length);
    await pace();
  }

  await forEachImage(0, images.length, visit, options.signal);
  return { all: first?.all, failures };
}

/** Undefined if every image was reported and left out. */
export async function readImages(
  images: ImageFile[],
  labels: string[],
  options: ReadDataOptions,
  pace: Pace,
): Promise<LabelledData | undefined> {
  if (options.shape?.length === 1) {
    throw new ConvletError('INVALID_OPTION', 'For images, the `shape` option needs a height and a width.');
  }
  if (isNode) await loadSharp();
  const connection = await connect();
  const { all, failures } = await decodeAll(connection, images, options, pace).finally(() => connection.release());
  report(
    failures.filter((failure) => failure !== null),
    options,
  );
  if (!all) return undefined;

  const kept = [...images.keys()].filter((index) => !failures[index]);
  const sample = all.shape.slice(1);
  const size = elementCount(sample);
  await inRanges(pace, kept.length, size, (first, end) => {
    for (let to = first; to < end; to++) {
      if (to !== kept[to]) all.data.copyWithin(to * size, kept[to] * size, (kept[to] + 1) * size);
    }
  });
  const inputs = { data: all.data.subarray(0, kept.length * size), shape: [kept.length, ...sample] };
  return {
    inputs: options.shape?.length === 3 ? inputs : await collapseGrey(inputs, pace),
    targets: Int32Array.from(kept, (index) => images[index].target),
    labels: [...labels],
  };
}
