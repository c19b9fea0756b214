// What the readers of annotations are given, and what they give back.
import type { ConvletError } from '../../errors.js';
import type { Entry } from '../entry.js';
import { blamesFile } from '../image-decoding.js';
import type { Pace } from '../pace.js';
import type { DataPart, ReadDataOptions } from '../types.js';
import type { PhotoIndex } from './photo-index.js';
import type { AnnotationKind, ListPhotosOptions, Photo } from './types.js';

export type ListingOptions = ListPhotosOptions & Pick<ReadDataOptions, 'header'>;

export interface Source {
  /** The images, without those that are masks. */
  photos: PhotoIndex;
  /** The files that are no images, in the order of their paths. */
  others: Entry[];
  options: ListingOptions;
  pace: Pace;
  /** The readers add to these. */
  warnings: string[];
}

/** A photo on its way from the annotations to a set. It has a `photo`, an `error`, or both. */
export interface Draft {
  /** The photo's, or if that is missing, the name of what refers to it. */
  name: string;
  photo?: Entry;
  part?: DataPart;
  /** Why it cannot be used. */
  error?: ConvletError;
}

export interface ListedPhoto extends Draft, Pick<Photo, 'size' | 'indices' | 'values' | 'boxes' | 'mask'> {
  /** What was left out of a photo that can still be used. */
  flaws?: ConvletError[];
}

/** Of all parts, and with the photos that cannot be used. */
export interface Listing {
  kind: AnnotationKind;
  format: string;
  labels: string[];
  photos: ListedPhoto[];
  warnings: string[];
}

/** Annotations in one format that were found in a source. */
export interface Annotations {
  format: string;
  /** One of their files, for messages. */
  example: Entry;
  /** What the format can give. */
  kinds: AnnotationKind[];
  /** Whether the files may be mere notes on photos that are sorted into class folders. */
  mayBeNotes: boolean;
  /** Reads only what tells the parts. */
  drafts(): Promise<Draft[]>;
  /** Where the files give none of the wanted kinds, those that they do give. */
  list(): Promise<Pick<Listing, 'kind' | 'labels' | 'photos'> | AnnotationKind[]>;
}

/** What `work` gives, or the error for which a file is to blame. */
export async function attempt<Result extends object>(
  work: () => Result | Promise<Result>,
): Promise<Partial<Result> & { error?: ConvletError }> {
  try {
    return await work();
  } catch (error) {
    if (!blamesFile(error)) throw error;
    return { error } as Partial<Result> & { error: ConvletError };
  }
}

/** The caller's first choice among the `given` kinds, or the first of those. */
export const chooseKind = (given: AnnotationKind[], { kinds }: ListingOptions): AnnotationKind | undefined =>
  (kinds ?? given).find((kind) => given.includes(kind));
