// Finds the photo that an annotation names. A name is only ever looked up among the source's own files, so no path in
// an annotation can lead out of the source.
import { namesOnlyPart } from '../class-folders.js';
import { type Entry, fileName, splitPath } from '../entry.js';
import { isImageName, withoutExtension } from '../file-names.js';
import { invalidData, listSome, quote } from '../messages.js';
import { partOfName } from '../parts.js';
import type { DataPart } from '../types.js';
import type { Draft } from './drafts.js';

export interface Reference {
  /** A name with or without its extension, a path or a URL. */
  text: string;
  /** The file that holds it. */
  from: Entry;
  part?: DataPart;
  /** Whether it gives way to any other reference to the same photo. */
  isWeak?: boolean;
}

/** Label Studio puts this before the name of an upload. */
const UPLOAD_PREFIX = /^[0-9a-f]{8}(-|__)/;

const fold = (name: string): string => name.normalize().toLowerCase();

export const stemOf = (name: string): string => fold(isImageName(name) ? withoutExtension(name) : name);

const foldersOf = ({ path }: Entry): string[] => path.slice(0, -1);

export function sharedStart(a: readonly string[], b: readonly string[]): number {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count++;
  return count;
}

const sharedEnd = (a: readonly string[], b: readonly string[]) => sharedStart(a.toReversed(), b.toReversed());

/** The first difference decides. */
const compareRanks = (a: number[], b: number[]): number => a.map((value, at) => value - b[at]).find(Boolean) ?? 0;

function decodedUrl(text: string): string {
  try {
    return decodeURIComponent(text.replace(/^.*\?d=|[?#].*$/gs, ''));
  } catch {
    return text;
  }
}

export class PhotoIndex {
  readonly #byStem = new Map<string, Entry[]>();
  readonly #folderNames = new Set<string>();
  readonly #parts = new Set<DataPart | undefined>();
  readonly #partsOfFolders = new Map<string, DataPart | undefined>();
  /** How many folders lie around all files of the source. */
  readonly #wrappers: number;

  constructor(
    readonly all: Entry[],
    files: Entry[],
  ) {
    const first = foldersOf(files[0]);
    this.#wrappers = files.reduce((most, file) => Math.min(most, sharedStart(first, foldersOf(file))), first.length);
    for (const photo of all) {
      const stem = stemOf(fileName(photo));
      if (!this.#byStem.get(stem)?.push(photo)) this.#byStem.set(stem, [photo]);
      for (const name of foldersOf(photo).slice(this.#wrappers)) this.#folderNames.add(fold(name));
      this.#parts.add(this.partOf(photo));
    }
  }

  /** By the nearest folder that marks one. The folder that was given tells no files apart, nor does a wrapper's title. */
  partOf(file: Entry): DataPart | undefined {
    const folders = foldersOf(file);
    const key = folders.join('/');
    if (!this.#partsOfFolders.has(key)) {
      const telling = folders.filter((name, at) => at >= this.#wrappers || (at > 0 && namesOnlyPart(name)));
      this.#partsOfFolders.set(key, telling.map(partOfName).findLast(Boolean));
    }
    return this.#partsOfFolders.get(key);
  }

  /** The reference's folders and name, in the first spelling that some photo has. */
  #spell(text: string): string[] | undefined {
    const isKnown = (path: string[]) => this.#byStem.has(stemOf(path.at(-1) ?? ''));
    const plain = splitPath(text);
    if (isKnown(plain)) return plain;
    const decoded = splitPath(decodedUrl(text));
    return [decoded, [(decoded.at(-1) ?? '').replace(UPLOAD_PREFIX, '')]].find(isKnown);
  }

  /** Whether any photo has this name. */
  knows(text: string): boolean {
    return this.#spell(text) !== undefined;
  }

  /** The photos that fit equally well, and how strongly the reference claims them. */
  #best({ text, from, part = this.partOf(from), isWeak }: Reference): { photos: Entry[]; claim: number[] } {
    const path = this.#spell(text);
    if (!path) return { photos: [], claim: [] };
    const [name, named, beside] = [path.at(-1)!, path.slice(0, -1).map(fold), foldersOf(from).map(fold)];
    const required = named.slice(-2).filter((folder) => this.#folderNames.has(folder));
    // A list of validation photos may pick them from the training folder, if there is no other.
    const keepsToPart = part !== undefined && (this.#parts.has(part) || this.partOf(from) === part);

    let best = { photos: [] as Entry[], claim: [] as number[], rank: [] as number[] };
    for (const photo of this.#byStem.get(stemOf(name))!) {
      const [folders, ownPart] = [foldersOf(photo).map(fold), this.partOf(photo)];
      const byPath = sharedEnd(named, folders);
      if (!required.every((folder) => folders.includes(folder))) continue;
      if (keepsToPart && ownPart && ownPart !== part && byPath === 0) continue;
      const nearness = sharedStart(beside, folders) + sharedEnd(beside, folders);
      const byName = Number(fileName(photo) === name) + Number(fold(fileName(photo)) === fold(name));
      // CVAT keeps the photos of instances_NAME.json in images/NAME.
      const isNamesake = fold(withoutExtension(fileName(from))).endsWith(`_${folders.at(-1)}`);
      const rank = [byPath, nearness, Number(ownPart === part), Number(isNamesake), byName];
      const order = best.photos.length === 0 ? 1 : compareRanks(rank, best.rank);
      if (order > 0) best = { photos: [photo], claim: [Number(!isWeak), byPath, nearness, byName], rank };
      else if (order === 0) best.photos.push(photo);
    }
    return best;
  }

  /** A draft for each reference. Where a photo is missing, its reference does not take another's of the same name. */
  find(references: readonly Reference[]): Draft[] {
    const matches = references.map((reference) => this.#best(reference));
    const strongest = new Map<Entry, number[]>();
    for (const { photos, claim } of matches.filter((match) => match.photos.length === 1)) {
      if (compareRanks(claim, strongest.get(photos[0]) ?? [-1]) > 0) strongest.set(photos[0], claim);
    }
    return references.map(({ text, from, part = this.partOf(from) }, at): Draft => {
      const { photos, claim } = matches[at];
      if (photos.length === 1 && compareRanks(claim, strongest.get(photos[0])!) === 0) {
        return { name: photos[0].name, photo: photos[0], part: part ?? this.partOf(photos[0]) };
      }
      const problem =
        photos.length > 1 ? `could be any of ${listSome(photos.map(({ name }) => name))}` : 'is not among the files';
      return {
        name: text,
        part,
        error: invalidData(`${from.name} is about the photo ${quote(text)}, which ${problem}.`),
      };
    });
  }
}
