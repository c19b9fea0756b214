// What was found in the files that the user gave, before any of it is added to a project.
import type { DataPart, Photo as ListedPhoto } from 'convlet/data';
import { type Kind, sortsIntoClasses } from '../project/project.js';
import type { Picture } from '../samples/images.js';

/** A sample of a data set of arrays. */
export interface FoundRow {
  picture: Picture;
  part?: DataPart;
}

export type FoundSample = ListedPhoto | FoundRow;

export const isRow = (sample: FoundSample): sample is FoundRow => 'picture' in sample;

/** Samples that the user takes or leaves together. */
export interface Group {
  title: string;
  samples: FoundSample[];
  /** The class that they join, in a project that sorts its samples into classes. */
  className: string;
  isTaken: boolean;
  /** For annotated photos without any mark: whether they teach what to ignore, or are still to be annotated. */
  showsNone?: boolean;
}

export interface Skipped {
  name: string;
  reason: string;
}

export interface Finding {
  /** The kind of project that it is made for. */
  kind: Kind;
  /** Set for annotations and arrays, as in "Pascal VOC". Images in folders have none. */
  format?: string;
  /** What the indices of boxes, masks, tags and values count. */
  labels: string[];
  groups: Group[];
  /** Set where folders lie within folders: the groups if the top ones name the classes, and if the inner ones do. */
  readings?: { top: Group[]; inner: Group[] };
  /** Why the annotations among the files were not read. */
  problem?: string;
  /** Whether its annotations take the place of those that the same photos have in the project. */
  replaces?: boolean;
  notes: string[];
  skipped: Skipped[];
}

/** Images without annotations fit every project. */
export function fits({ kind, format }: Finding, into: Kind): boolean {
  return format === undefined || kind === into || (sortsIntoClasses(kind) && sortsIntoClasses(into));
}

export const totalOf = (groups: Group[]): number =>
  groups.reduce((count, { samples, isTaken }) => count + (isTaken ? samples.length : 0), 0);

/** In the order in which the keys first occur. */
export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
