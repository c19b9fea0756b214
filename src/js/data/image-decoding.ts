// Decodes a list of image files into one tensor, and reports those that cannot be used.
import { connect, type Connection } from '../bridge/connection.js';
import { allocateImages, forEachImage, imageToBytes } from '../bridge/image-tensors.js';
import { elementCount } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import { loadSharp } from '../images/sharp.js';
import type { ByteTensor, ImageShape } from '../images/prepare.js';
import { isNode } from '../platform.js';
import { type Entry, readWhole } from './entry.js';
import { invalidData } from './messages.js';
import { inRanges, type Pace } from './pace.js';
import type { ReadDataOptions } from './types.js';

export interface ListedImage {
  entry: Entry;
  /** Why it cannot be used, if that is known without reading it. */
  problem?: string;
}

export interface Failure {
  name: string;
  error: ConvletError;
}

const MAX_LISTED_FAILURES = 1000;

export const blamesFile = (error: unknown): error is ConvletError =>
  error instanceof ConvletError && ['INVALID_DATA', 'IO_ERROR', 'LIMIT_EXCEEDED'].includes(error.code);

export function reportFailures(results: (Failure | null)[], { onUnreadable }: ReadDataOptions): void {
  const failures = results.filter((failure) => failure !== null);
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

/** Keeps one channel of RGB images if all are grey. The engine would give the same bytes for one channel. */
export async function collapseGrey(images: ByteTensor, pace: Pace): Promise<ByteTensor> {
  const { data, shape } = images;
  let isGrey = shape[3] === 3;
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

/** Moves the images at the ascending indices `kept` to the front, and gives a view of those. */
export async function keepImages(all: ByteTensor, kept: number[], pace: Pace): Promise<ByteTensor> {
  const sample = all.shape.slice(1);
  const size = elementCount(sample);
  await inRanges(pace, kept.length, size, (first, end) => {
    for (let to = first; to < end; to++) {
      if (to !== kept[to]) all.data.copyWithin(to * size, kept[to] * size, (kept[to] + 1) * size);
    }
  });
  return { data: all.data.subarray(0, kept.length * size), shape: [kept.length, ...sample] };
}

export async function withDecoder<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
  if (isNode) await loadSharp();
  const connection = await connect();
  return work(connection).finally(() => connection.release());
}

/** `all` has a place for every image, unless none could be read; `failures` is null at those that were filled. */
export async function decodeAll(
  connection: Connection,
  images: readonly ListedImage[],
  options: Pick<ReadDataOptions, 'shape' | 'onProgress' | 'signal'>,
  pace: Pace,
): Promise<{ all?: ByteTensor; failures: (Failure | null)[] }> {
  if (options.shape?.length === 1) {
    throw new ConvletError('INVALID_OPTION', 'For images, the `shape` option needs a height and a width.');
  }
  const shape: ImageShape = [options.shape?.[0] ?? null, options.shape?.[1] ?? null, options.shape?.[2] ?? 3];
  const failures: (Failure | null)[] = images.map(() => null);
  let first: { name: string; shape: number[]; all: ByteTensor } | undefined;
  let done = 0;

  async function visit(index: number): Promise<void> {
    const { entry, problem } = images[index];
    let image: ByteTensor | undefined;
    try {
      if (problem) throw invalidData(problem);
      image = await imageToBytes(connection, await readWhole(entry), shape);
    } catch (error) {
      if (!blamesFile(error)) throw error;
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
