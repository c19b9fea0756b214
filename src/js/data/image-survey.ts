// Tells what a source holds without refusing any of it, for a program that shows that to its user before reading on.
import type { ConvletError } from '../errors.js';
import { FILLER_WORD, fileImages, namesOnlyPart } from './class-folders.js';
import { type Entry, fileName, readWhole } from './entry.js';
import { findPairs } from './folder-roles.js';
import { blamesFile } from './image-decoding.js';
import { listFiles } from './listing.js';
import { checkSurveyOptions } from './options.js';
import { createPace, type Pace } from './pace.js';
import { wordsOf } from './parts.js';
import type { ListPhotosOptions, PhotoSet } from './photos/types.js';
import { type Found, identify, mayHavePhotos, ofKind } from './survey.js';
import type { DataFiles, DataPart } from './types.js';

export interface SurveyedImage {
  name: string;
  /** The name of its class's folder, as `readData` would take it. Missing if it lies in none. */
  label?: string;
  /** The innermost folder below that one whose name could be a class's. */
  subfolder?: string;
  part?: DataPart;
  /** Reads the file, anew at each call. */
  read(): Promise<Blob>;
}

export interface ImageSurvey {
  /** All image files, also those in zips, and those that are masks. */
  images: SurveyedImage[];
  /** What `listPhotos` gives, if the source has annotations other than class folders. */
  annotated?: PhotoSet;
  /** In its place, why those annotations cannot be read. */
  annotationError?: ConvletError;
  /** The names of the files that are no images, without those that systems leave. */
  others: string[];
  /** Zips that cannot be opened, and what was left out of `annotated`. */
  unreadable: { name: string; error: ConvletError }[];
}

export type SurveyOptions = Pick<ListPhotosOptions, 'kinds' | 'signal'>;

type Unreadable = ImageSurvey['unreadable'];

/** Documents and NumPy's archives are zips too, so the name must agree. */
async function withZipsOpened(found: Found[], unreadable: Unreadable, pace: Pace): Promise<Found[]> {
  const opened: Found[][] = [];
  for (const item of found) {
    const { entry, kind } = item;
    try {
      const isZip = kind === 'zip' && /\.zip$|^[^.]*$/i.test(fileName(entry));
      const members = isZip && (await (await import('./zip.js')).listZip(entry, undefined, pace));
      opened.push(members ? await identify(members, pace) : [item]);
    } catch (error) {
      if (!blamesFile(error)) throw error;
      unreadable.push({ name: entry.name, error });
    }
  }
  return opened.flat();
}

/** A name in an unknown code page stays garbled, where the readers would refuse it. */
const withoutEncodingMarks = ({ entry, kind }: Found): Found => ({
  entry: { ...entry, path: entry.path.map((name) => name.replaceAll('\ufffd', '')) },
  kind,
});

const mayNameClass = (folder: string): boolean =>
  !namesOnlyPart(folder) && (/^\d+$/.test(folder) || !wordsOf(folder).every((word) => FILLER_WORD.test(word)));

function describeImages(entries: Entry[]): SurveyedImage[] {
  return fileImages(entries).map(({ entry, label, depth = Infinity, part }) => ({
    name: entry.name,
    label,
    subfolder: entry.path
      .slice(depth + 1, -1)
      .findLast(mayNameClass)
      ?.normalize(),
    part,
    read: async () => new Blob([(await readWhole(entry)) as BlobPart]),
  }));
}

async function readAnnotations(
  found: Found[],
  options: SurveyOptions,
  unreadable: Unreadable,
  pace: Pace,
): Promise<Pick<ImageSurvey, 'annotated' | 'annotationError'>> {
  if (!mayHavePhotos(found)) return {};
  const { annotationIn, photoSetOf } = await import('./photos/reading.js');
  const left: Unreadable = [];
  const onUnreadable = (name: string, error: ConvletError): void => void left.push({ name, error });
  const listing = { ...options, twinLabels: 'keep' as const, onUnreadable };
  try {
    if (!(await annotationIn(found, listing, pace)) && !findPairs(ofKind(found, 'images'))) return {};
    const annotated = await photoSetOf(found, listing, pace);
    return annotated.format === 'class folders' ? {} : { annotated };
  } catch (error) {
    if (!blamesFile(error)) throw error;
    return { annotationError: error };
  } finally {
    for (const item of left) unreadable.push(item);
  }
}

/** Lists the images of a source with the folders that they lie in, and reads its annotations. No photo is decoded. */
export async function surveyImages(source: DataFiles, options: SurveyOptions = {}): Promise<ImageSurvey> {
  checkSurveyOptions(options, 'surveyImages');
  const pace = createPace(options.signal);
  const unreadable: Unreadable = [];
  // The readers insist on a file that the caller named. Here it counts no more than one in a folder.
  const entries = (await listFiles(source, options.signal)).map((entry) => ({ ...entry, named: false }));
  const found = (await withZipsOpened(await identify(entries, pace), unreadable, pace)).map(withoutEncodingMarks);
  return {
    images: describeImages(ofKind(found, 'images')),
    ...(await readAnnotations(found, options, unreadable, pace)),
    others: found.flatMap(({ entry, kind }) => (kind === 'images' ? [] : entry.name)),
    unreadable,
  };
}
