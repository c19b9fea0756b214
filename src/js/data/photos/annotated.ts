// Decides between a source's annotations and its class folders, and lists the photos by the annotations.
import { ConvletError } from '../../errors.js';
import { fileImages } from '../class-folders.js';
import type { Entry } from '../entry.js';
import { invalidData } from '../messages.js';
import type { Pace } from '../pace.js';
import { partsAmong } from '../parts.js';
import { strayZips } from '../stray-zips.js';
import { type Found, ofKind, sortByPath } from '../survey.js';
import type { DataPart } from '../types.js';
import type { Annotations, Listing, ListingOptions, Source } from './drafts.js';
import { findAnnotations } from './formats/detect.js';
import { findMaskFiles } from './masks/files.js';
import { PhotoIndex } from './photo-index.js';
import type { AnnotationKind } from './types.js';

interface Choice {
  source: Source;
  /** Best first. None if the class folders count, or if there is nothing else. */
  annotations: Annotations[];
  /** Whether the photos lie in class folders, which the caller can use. */
  hasClasses: boolean;
}

/** Folders such as batch1 and batch2, which differ only by a number, are no classes. */
function classFolders(images: Entry[], options: ListingOptions): string[] {
  const filed = fileImages(images, options);
  const names = [...new Set(filed.flatMap(({ label }) => label ?? []))];
  const isMostlySorted = 2 * filed.filter(({ label }) => label !== undefined).length > filed.length;
  if (!isMostlySorted || filed.some(({ isInDoubt }) => isInDoubt)) return [];
  if (names.every((name) => options.labels?.includes(name))) return names;
  const stems = new Set(names.map((name) => (/^[\d.]+$/.test(name) ? name : name.replace(/\d+/g, ''))));
  return stems.size > 1 ? names : [];
}

/** Undefined for a source of nothing but photos. */
async function choose(found: Found[], options: ListingOptions, pace: Pace): Promise<Choice | undefined> {
  const images = ofKind(found, 'images');
  const others = sortByPath(found.filter(({ kind }) => kind !== 'images').map(({ entry }) => entry));
  const masks = findMaskFiles(images, options);
  if (others.length === 0 && !masks) return undefined;
  const photos = new PhotoIndex(
    images.filter((image) => !masks?.all.has(image)),
    images.concat(others),
  );
  const source: Source = { photos, others, options, pace, warnings: [] };
  const all = await findAnnotations(source, masks, sortByPath(ofKind(found, 'CSV')));

  const { kinds, labelColumn, labels } = options;
  const wants = (kind: AnnotationKind) => kinds?.includes(kind) ?? true;
  const mayUseFolders = all.length > 0 && !masks && labelColumn === undefined;
  const classes =
    mayUseFolders && (['classes', 'tags', 'values'] as const).some(wants) ? classFolders(images, options) : [];
  const hasClasses = classes.length > 0;
  const areStated = classes.every((name) => labels?.includes(name)) || !wants('boxes');
  if (hasClasses && wants('classes') && (areStated || all.every(({ mayBeNotes }) => mayBeNotes))) {
    if (!areStated || all[0].format === 'CSV') {
      source.warnings.push(`The classes are the names of the folders, and ${all[0].example.name} is not read.`);
    }
    return { source, annotations: [], hasClasses };
  }

  // Mask files come before outlines for a caller who prefers masks, and a table first for one who names its column.
  const prefersMasks = kinds?.find((kind) => kind === 'boxes' || kind === 'masks') === 'masks';
  const leads = ({ format }: Annotations) =>
    Number(labelColumn === undefined ? prefersMasks && format === 'mask files' : format === 'CSV');
  return { source, annotations: all.toSorted((a, b) => leads(b) - leads(a)), hasClasses };
}

const inWords = (kinds: readonly AnnotationKind[]) => kinds.join(' or ');

export function wrongKind(found: string[], { kinds = [] }: ListingOptions): ConvletError {
  return invalidData(`The data has ${found.join(' and ')}, but ${inWords(kinds)} are needed.`);
}

/** Without a `listing`, the photos are to be taken by their folders. */
export async function listAnnotated(
  found: Found[],
  options: ListingOptions,
  pace: Pace,
): Promise<{ listing?: Listing; warnings: string[] }> {
  const choice = await choose(found, options, pace);
  if (!choice) return { warnings: [] };
  const { source, annotations, hasClasses } = choice;
  const { warnings } = source;
  const unwanted: string[] = [];
  for (const { format, example, kinds, list } of annotations) {
    const isWanted = kinds.some((kind) => options.kinds?.includes(kind) ?? true);
    if (!isWanted && hasClasses) continue;
    const result = isWanted || kinds.length > 1 ? await list() : kinds;
    if (Array.isArray(result)) {
      if (result.length > 0) unwanted.push(`${inWords(result)} (${format}, such as ${example.name})`);
      warnings.length = 0;
      continue;
    }
    for (const other of annotations) {
      const isRival = other.example !== example && String(other.kinds) === String(kinds);
      if (isRival)
        warnings.push(`The ${format} files are read, and not the ${other.format} ones such as ${other.example.name}.`);
    }
    const zips = (await strayZips(found, options, pace)).map(({ entry, problem, part }) => ({
      name: entry.name,
      part,
      error: invalidData(problem),
    }));
    return { listing: { ...result, format, photos: result.photos.concat(zips), warnings }, warnings };
  }
  if (unwanted.length > 0 && !hasClasses) throw wrongKind(unwanted, options);
  return { warnings };
}

/** Undefined for class folders, and for a source that has no annotations. */
export async function annotationIn(
  found: Found[],
  options: ListingOptions,
  pace: Pace,
): Promise<Annotations | undefined> {
  return (await choose(found, options, pace))?.annotations[0];
}

/** Undefined unless the source has annotations that can be read. A refusal waits for the reading. */
export async function partsOfAnnotated(
  found: Found[],
  options: ListingOptions,
  pace: Pace,
): Promise<DataPart[] | undefined> {
  try {
    const drafts = await (await annotationIn(found, options, pace))?.drafts();
    return drafts && partsAmong(drafts.filter(({ photo }) => photo));
  } catch (error) {
    if (error instanceof ConvletError) return undefined;
    throw error;
  }
}
