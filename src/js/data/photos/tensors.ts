// Reads annotated photos into tensors, for `readData`.
import { forEachImage } from '../../bridge/image-tensors.js';
import { collapseGrey, decodeAll, keepImages, reportFailures, withDecoder } from '../image-decoding.js';
import { checkLimit, MAX_BYTES } from '../limits.js';
import { invalidData } from '../messages.js';
import type { Pace } from '../pace.js';
import { choosePart } from '../parts.js';
import type { Found } from '../survey.js';
import type { LabelledData, ReadDataOptions } from '../types.js';
import { listAnnotated } from './annotated.js';
import { attempt, type Listing } from './drafts.js';
import { type Size, turnSize } from './orientation.js';
import { readHeader } from './photo-header.js';
import { type UsablePhoto, usablePhotos } from './photo-set.js';
import type { AnnotationKind, ClassMask } from './types.js';

type Targets = Pick<LabelledData, 'targets' | 'targetKind'>;

const KINDS: Record<string, AnnotationKind[]> = {
  classes: ['classes', 'masks'],
  tags: ['tags'],
  values: ['values'],
  boxes: ['boxes'],
};
/** Without a `shape`, a set that would take more is scaled down. */
const MAX_DEFAULT_BYTES = 2 ** 30;
/** x, y, width, height and the class. */
const BOX_LENGTH = 5;

/** Of all parts, so that they get the same. Undefined if no photo states its size. */
async function typicalShape({ kind, photos }: Listing, pace: Pace): Promise<number[] | undefined> {
  const sizes: Size[] = [];
  for (const { photo, size, error } of photos) {
    await pace();
    const { stored, turn } = size || error ? {} : await attempt(() => readHeader(photo!));
    if (size ?? stored) sizes.push(size ?? turnSize(stored!, turn!));
  }
  if (sizes.length === 0) return undefined;
  const median = (side: keyof Size) => Float64Array.from(sizes, (size) => size[side]).sort()[(sizes.length - 1) >> 1];
  const [height, width] = [median('height'), median('width')];
  const bytes = sizes.length * height * width * (kind === 'masks' ? 3 + Int32Array.BYTES_PER_ELEMENT : 3);
  const scale = Math.min(Math.sqrt(MAX_DEFAULT_BYTES / bytes), 1);
  return [height, width].map((side) => Math.max(Math.floor(side * scale), 1));
}

/** A crowd is no object, and the tensor has no place to mark one. */
function boxTargets(photos: UsablePhoto[], { width, height }: Size): Targets {
  const lists = photos.map(({ boxes }) => boxes!.filter(({ isCrowd }) => !isCrowd));
  const most = lists.reduce((longest, list) => Math.max(longest, list.length), 1);
  checkLimit('The boxes take', 4 * photos.length * most * BOX_LENGTH, MAX_BYTES, 'bytes');
  const data = new Float32Array(photos.length * most * BOX_LENGTH);
  for (let at = BOX_LENGTH - 1; at < data.length; at += BOX_LENGTH) data[at] = -1;
  for (const [sample, list] of lists.entries()) {
    const [scaleX, scaleY] = [width / photos[sample].size!.width, height / photos[sample].size!.height];
    for (const [at, { box, index }] of list.entries()) {
      const row = [box.x * scaleX, box.y * scaleY, box.width * scaleX, box.height * scaleY, index];
      data.set(row, (sample * most + at) * BOX_LENGTH);
    }
  }
  return { targets: { data, shape: [photos.length, most, BOX_LENGTH] }, targetKind: 'boxes' };
}

/** Each pixel takes the class at its centre. */
function resizeMask(mask: ClassMask, { width, height }: Size, result: Int32Array): void {
  const columns = Int32Array.from({ length: width }, (_, x) => ((x + 0.5) * mask.width) / width);
  for (let y = 0; y < height; y++) {
    const row = Math.floor(((y + 0.5) * mask.height) / height) * mask.width;
    for (let x = 0; x < width; x++) result[y * width + x] = mask.data[row + columns[x]];
  }
}

async function maskTargets(photos: UsablePhoto[], size: Size, pace: Pace): Promise<Targets> {
  const area = size.width * size.height;
  checkLimit('The masks take', 4 * photos.length * area, MAX_BYTES, 'bytes');
  const data = new Int32Array(photos.length * area);
  await forEachImage(0, photos.length, async (at) => {
    resizeMask(await photos[at].mask!(), size, data.subarray(at * area));
    await pace();
  });
  return { targets: { data, shape: [photos.length, size.height, size.width] }, targetKind: 'classes' };
}

function targetsOf(
  { kind, labels }: Listing,
  photos: UsablePhoto[],
  size: Size,
  pace: Pace,
): Targets | Promise<Targets> {
  if (kind === 'boxes') return boxTargets(photos, size);
  if (kind === 'masks') return maskTargets(photos, size, pace);
  if (kind === 'classes') return { targets: Int32Array.from(photos, ({ indices }) => indices![0]), targetKind: kind };
  const width = kind === 'tags' ? labels.length : photos[0].values!.length;
  checkLimit('The targets take', 4 * photos.length * width, MAX_BYTES, 'bytes');
  const data = new Float32Array(photos.length * width);
  for (const [at, { indices = [], values = [] }] of photos.entries()) {
    data.set(values, at * width);
    for (const index of indices) data[at * width + index] = 1;
  }
  return { targets: { data, shape: [photos.length, width] }, targetKind: kind };
}

/** Undefined if the photos are to be taken by their folders. */
export async function readAnnotated(
  found: Found[],
  options: ReadDataOptions,
  pace: Pace,
): Promise<LabelledData | undefined> {
  const { listing } = await listAnnotated(
    found,
    { ...options, kinds: options.targetKind && KINDS[options.targetKind] },
    pace,
  );
  if (!listing) return undefined;
  choosePart(listing.photos, options.part);
  const photos = usablePhotos(listing, options);
  const shape = options.shape ?? (await typicalShape(listing, pace));
  return withDecoder(async (connection) => {
    const images = photos.map(({ photo }) => ({ entry: photo }));
    const { all, failures } = await decodeAll(connection, images, { ...options, shape }, pace);
    reportFailures(failures, options);
    if (!all) throw invalidData(`None of the ${photos.length} images can be read.`);
    const kept = [...photos.keys()].filter((index) => !failures[index]);
    const inputs = await keepImages(all, kept, pace);
    const size = { height: inputs.shape[1], width: inputs.shape[2] };
    const targets = await targetsOf(
      listing,
      kept.map((index) => photos[index]),
      size,
      pace,
    );
    return {
      inputs: shape?.length === 3 ? inputs : await collapseGrey(inputs, pace),
      ...targets,
      labels: listing.labels,
    };
  });
}
