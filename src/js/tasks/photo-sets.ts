// Lists the photos that a task is trained or scored on, and visits them.
import { anything, callback } from '../checks/check.js';
import { blamesFile, type Failure, reportFailures } from '../data/image-decoding.js';
import { listPhotos } from '../data/photos/list.js';
import type { AnnotationKind, ListPhotosOptions, Photo, PhotoSet } from '../data/photos/types.js';
import type { DataPart } from '../data/types.js';
import { ConvletError } from '../errors.js';
import { mapAhead } from './ahead.js';
import type { PhotoReadingOptions, PhotoSource } from './training/types.js';

/** `listPhotos` checks their values. */
export const readingFields = {
  labelColumn: anything,
  twinLabels: anything,
  encoding: anything,
  onUnreadable: callback(),
};

type Options = PhotoReadingOptions & Pick<ListPhotosOptions, 'signal'>;

const isListed = (source: PhotoSource): source is PhotoSet => Array.isArray((source as PhotoSet | null)?.photos);

/** With `labels`, the photos' indices count those. */
export async function openPhotos(
  source: PhotoSource,
  kinds: readonly AnnotationKind[],
  { labelColumn, twinLabels, encoding, onUnreadable, signal }: Options,
  labels?: readonly string[] | null,
): Promise<PhotoSet> {
  if (!isListed(source)) {
    const named = labels?.length ? labels : undefined;
    return listPhotos(source, { kinds, labels: named, labelColumn, twinLabels, encoding, onUnreadable, signal });
  }
  if (!kinds.includes(source.kind)) {
    throw new ConvletError('INVALID_DATA', `The photos have ${source.kind}, but this needs ${kinds.join(' or ')}.`);
  }
  if (labels && JSON.stringify(labels) !== JSON.stringify(source.labels)) {
    throw new ConvletError(
      'INVALID_DATA',
      "The photos' labels are not the model's. Give listPhotos the model's as its `labels` option.",
    );
  }
  return source;
}

/** The photos of the first of these parts that has any. `undefined` stands for photos of no stated part. */
export function firstPart({ photos }: PhotoSet, parts: readonly (DataPart | undefined)[]): Photo[] {
  for (const part of parts) {
    const found = photos.filter((photo) => photo.part === part);
    if (found.length > 0) return found;
  }
  return [];
}

/** Visits some photos `atOnce`, and gives those whose files could be used. The others are reported by name. */
export async function visitPhotos(
  photos: readonly Photo[],
  visit: (photo: Photo) => Promise<unknown>,
  options: Options,
  atOnce = 3,
): Promise<Photo[]> {
  async function tryVisit(photo: Photo): Promise<Failure | null> {
    options.signal?.throwIfAborted();
    try {
      await visit(photo);
      return null;
    } catch (error) {
      options.signal?.throwIfAborted();
      if (!blamesFile(error)) throw error;
      return { name: photo.name, error };
    }
  }
  const failures: (Failure | null)[] = [];
  for await (const failure of mapAhead(photos, atOnce, tryVisit)) failures.push(failure);
  options.signal?.throwIfAborted();
  reportFailures(failures, options);
  return photos.filter((_, index) => !failures[index]);
}
