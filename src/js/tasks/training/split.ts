// Settles which photos are learnt from, and which judge the epochs.
import { withDecoder } from '../../data/image-decoding.js';
import type { AnnotationKind, Photo, PhotoSet } from '../../data/photos/types.js';
import { ConvletError } from '../../errors.js';
import { firstPart, openPhotos } from '../photo-sets.js';
import { hashOf } from './random.js';
import type { PhotoSource, PhotoTrainingOptions } from './types.js';

export const DEFAULT_VALIDATION_SPLIT = 0.15;
/** A class with fewer photos needs them all, and one or two of them would say little about an epoch. */
const LEAST_TO_SPLIT = 10;

export interface Split extends Omit<PhotoSet, 'photos'> {
  training: Photo[];
  validation: Photo[];
}

const classesOf = ({ indices, boxes }: Photo): number[] => indices ?? boxes?.map(({ index }) => index) ?? [];

/** How many of the photos show each class. */
export function countClasses(photos: readonly Photo[], labels: readonly string[]): number[] {
  const counts = labels.map(() => 0);
  for (const photo of photos) for (const index of new Set(classesOf(photo))) counts[index]++;
  return counts;
}

/** Holds back a share of each class. A photo of several classes counts for its rarest. */
async function holdOut(photos: Photo[], labels: string[], share: number, seed: number): Promise<Set<Photo>> {
  const counts = countClasses(photos, labels);
  const strata = photos.map((photo) => classesOf(photo).sort((a, b) => counts[a] - counts[b] || a - b)[0] ?? -1);
  const unmarked = strata.filter((stratum) => stratum < 0).length;
  const open = [...photos.keys()].filter((at) => (counts[strata[at]] ?? unmarked) >= LEAST_TO_SPLIT);
  const classes = Int32Array.from(open, (at) => strata[at]);
  const held = await withDecoder(({ host }) => host.stratifiedHoldout(classes, share, seed));
  return new Set(Array.from(held, (at) => photos[open[at]]));
}

/** A test part is never used. */
export async function splitPhotos(
  source: PhotoSource,
  kinds: readonly AnnotationKind[],
  options: PhotoTrainingOptions,
  { seed, validationSplit }: { seed: number; validationSplit: number },
): Promise<Split> {
  const set = await openPhotos(source, kinds, options);
  const { photos, ...facts } = set;
  const parts = new Set(photos.map(({ part }) => part));
  const training = parts.size === 1 ? photos : firstPart(set, ['train', undefined]);
  if (training.length === 0) {
    throw new ConvletError('INVALID_DATA', 'The data have no training photos, only a validation or a test part.');
  }
  if (options.validationData !== undefined) {
    const other = await openPhotos(options.validationData, [set.kind], options, set.labels);
    const validation = firstPart(other, ['validation', undefined, 'test', 'train']);
    return { ...facts, warnings: [...set.warnings, ...other.warnings], training, validation };
  }
  const stated = parts.size === 1 ? [] : firstPart(set, ['validation']);
  if (stated.length > 0) return { ...facts, training, validation: stated };
  const held = await holdOut(training, set.labels, validationSplit, seed);
  return {
    ...facts,
    training: training.filter((photo) => !held.has(photo)),
    validation: training.filter((photo) => held.has(photo)),
  };
}

/** Tells one set from another by its file names and annotations, wherever it lies. */
export function hashOfSplit({ labels, training, validation }: Split): number {
  const hashText = (value: unknown): number => hashOf(new TextEncoder().encode(JSON.stringify(value)));
  const hashPhoto = ({ name, indices, values, boxes, size }: Photo): number =>
    hashText([name.split(/[/\\]/).at(-1), indices, values, boxes, size]);
  return hashOf([hashText(labels), training.length, ...[...training, ...validation].map(hashPhoto)]);
}
