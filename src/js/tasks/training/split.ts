// Settles which photos are learnt from, and which judge the epochs.
import { withDecoder } from '../../data/image-decoding.js';
import { quote } from '../../data/messages.js';
import type { AnnotationKind, Photo, PhotoSet } from '../../data/photos/types.js';
import type { DataPart } from '../../data/types.js';
import { ConvletError } from '../../errors.js';
import { firstPart, openPhotos } from '../photo-sets.js';
import { hashOf, hashOfJson } from './random.js';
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
  const strata = photos.map((photo) => classesOf(photo).toSorted((a, b) => counts[a] - counts[b] || a - b)[0] ?? -1);
  const unmarked = strata.filter((stratum) => stratum < 0).length;
  const open = [...photos.keys()].filter((at) => (counts[strata[at]] ?? unmarked) >= LEAST_TO_SPLIT);
  const classes = Int32Array.from(open, (at) => strata[at]);
  const held = await withDecoder(({ host }) => host.stratifiedHoldout(classes, share, seed));
  return new Set(Array.from(held, (at) => photos[open[at]]));
}

/** A set with only one part is taken whatever that is called. In any other, the test part is left alone. */
function photosFor(set: PhotoSet, parts: (DataPart | undefined)[], purpose: string): Photo[] {
  const hasOnePart = set.photos.every(({ part }) => part === set.photos[0].part);
  const photos = hasOnePart ? set.photos : firstPart(set, parts);
  if (photos.length > 0) return photos;
  const names = [...new Set(set.photos.map(({ part }) => part))].join(' and ');
  throw new ConvletError(
    'INVALID_DATA',
    `The ${purpose} data have no ${purpose} part, only ${names}. Give one part's folder.`,
  );
}

/** A class that cannot be learnt must not decide which epoch is best. */
function withoutUnlearnt(split: Split): Split {
  const { kind, labels, training } = split;
  if (training.some((photo) => kind === 'masks' && !photo.indices) || kind === 'values') return split;
  const counts = countClasses(training, labels);
  const unlearnt = labels.filter((_, index) => counts[index] === 0 && !(kind === 'masks' && index === 0));
  return {
    ...split,
    warnings: [
      ...split.warnings,
      ...unlearnt.map((label) => `No training photo shows ${quote(label)}, so it is not learnt.`),
    ],
    validation: split.validation.filter(({ indices }) => kind !== 'classes' || counts[indices![0]] > 0),
  };
}

export async function splitPhotos(
  source: PhotoSource,
  kinds: readonly AnnotationKind[],
  options: PhotoTrainingOptions,
  { seed, validationSplit }: { seed: number; validationSplit: number },
): Promise<Split> {
  const set = await openPhotos(source, kinds, options);
  const { kind, format, labels, warnings } = set;
  const training = photosFor(set, ['train', undefined], 'training');
  const split: Split = { kind, format, labels, warnings, training, validation: [] };
  if (options.validationData !== undefined) {
    const other = await openPhotos(options.validationData, [kind], options, labels);
    split.validation = photosFor(other, ['validation', undefined], 'validation');
    split.warnings = [...warnings, ...other.warnings];
  } else if (training !== set.photos) {
    split.validation = firstPart(set, ['validation']);
  }
  if (split.validation.length === 0) {
    const held = await holdOut(training, labels, validationSplit, seed);
    split.training = training.filter((photo) => !held.has(photo));
    split.validation = training.filter((photo) => held.has(photo));
  }
  return withoutUnlearnt(split);
}

/** Tells one set from another by its file names and annotations, wherever it lies. */
export function hashOfSplit({ labels, training, validation }: Split): number {
  const hashPhoto = ({ name, indices, values, boxes, size }: Photo): number =>
    hashOfJson([name.split(/[/\\]/).at(-1), indices, values, boxes, size]);
  return hashOf([hashOfJson(labels), training.length, ...[...training, ...validation].map(hashPhoto)]);
}
