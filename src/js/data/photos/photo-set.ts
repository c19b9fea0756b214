// Makes a set of the photos that can be used, from annotations or from class folders, and reports the others.
import { type Entry, readWhole } from '../entry.js';
import { findPairs } from '../folder-roles.js';
import { reportFailures } from '../image-decoding.js';
import { sortImages } from '../image-files.js';
import { invalidData } from '../messages.js';
import type { Pace } from '../pace.js';
import { choosePart } from '../parts.js';
import { type Found, ofKind, surveyFiles } from '../survey.js';
import { listAnnotated, wrongKind } from './annotated.js';
import { classIndices } from './class-indices.js';
import { attempt, type ListedPhoto, type Listing, type ListingOptions } from './drafts.js';
import type { Photo, PhotoSet } from './types.js';

export type UsablePhoto = ListedPhoto & { photo: Entry };

async function listClassFolders(
  found: Found[],
  options: ListingOptions,
  pace: Pace,
): Promise<Omit<Listing, 'warnings'>> {
  const survey = await surveyFiles(found, options, pace);
  if (survey.format !== 'images') {
    throw invalidData(
      `The data is ${survey.format}, such as ${survey.files[0].name}, and not a set of photos with annotations.`,
    );
  }
  if (findPairs(survey.files, options.labels)) {
    throw invalidData(
      'The images are inputs with the pictures that a model should make of them, and have no annotations.',
    );
  }
  const { images, found: names } = sortImages(survey, options);
  const areNumbers = names.every((name) => name.trim() !== '' && Number.isFinite(Number(name)));
  const kind = (['classes', 'tags', 'values'] as const).find((own) => options.kinds?.includes(own) ?? true);
  if (!kind || (kind === 'values' && !areNumbers))
    throw wrongKind(['only a class for each photo (class folders)'], options);

  const { labels, indexOf } = classIndices({ labels: names, firstNumberAt: 0 }, options.labels);
  const known = new Set(ofKind(found, 'images'));
  const photos: ListedPhoto[] = [];
  for (const { entry, label, part, problem } of images) {
    const annotate = () => {
      if (problem ?? !known.has(entry)) throw invalidData(problem ?? 'The file is in no known image format.');
      return kind === 'values' ? { values: [Number(label)] } : { indices: [indexOf(label!, entry.name)] };
    };
    photos.push({ name: entry.name, photo: entry, part, ...(await attempt(annotate)) });
  }
  return { kind, format: 'class folders', labels: kind === 'values' ? [] : labels, photos };
}

/** Those of the chosen part, or of all. What is wrong in no particular part is always reported. */
export function usablePhotos({ photos }: Listing, options: ListingOptions): UsablePhoto[] {
  const inPart = new Set(options.part ? choosePart(photos, options.part) : photos);
  const chosen = photos.filter((photo) => inPart.has(photo) || (photo.error && !photo.part));
  reportFailures(
    chosen.map(({ name, error }) => (error ? { name, error } : null)),
    options,
  );
  const usable = chosen.filter((photo): photo is UsablePhoto => !photo.error);
  for (const { name, flaws = [] } of usable) for (const flaw of flaws) options.onUnreadable?.(name, flaw);
  if (usable.length === 0) throw invalidData(`None of the ${chosen.length} photos can be used.`);
  return usable;
}

function toPhoto({ photo, flaws: _flaws, error: _error, part, ...annotation }: UsablePhoto): Photo {
  return { ...annotation, ...(part && { part }), read: async () => new Blob([(await readWhole(photo)) as BlobPart]) };
}

export async function photoSetOf(found: Found[], options: ListingOptions, pace: Pace): Promise<PhotoSet> {
  const { listing: annotated, warnings } = await listAnnotated(found, options, pace);
  const listing = annotated ?? { ...(await listClassFolders(found, options, pace)), warnings };
  const photos = usablePhotos(listing, options);
  const flaws = photos.flatMap((photo) => photo.flaws ?? []).map(({ message }) => message);
  const { kind, format, labels } = listing;
  return { kind, format, labels, photos: photos.map(toPhoto), warnings: warnings.concat(flaws) };
}
