// Puts photos into parts: by lists such as ImageSets/Main/train.txt, or else by the names of files and folders.
import { withTrainingPart } from '../class-folders.js';
import { type Entry, fileName, folderOf, splitPath } from '../entry.js';
import { withoutExtension } from '../file-names.js';
import { invalidData, listSome } from '../messages.js';
import { partOfName, PARTS, partsAmong, wordsOf } from '../parts.js';
import { sortByPath } from '../survey.js';
import type { DataPart } from '../types.js';
import type { Draft, Source } from './drafts.js';
import { linesOf, readText } from './fields.js';
import { stemOf } from './photo-index.js';

const TRAINING_AND_VALIDATION = /^train[-_]?val\.txt$/i;
const LIST_WORD = /^(list|files|images|set|split|\d{4})$/;

/** That of train.txt or val2017.txt, but not of VOC's lists for one class, such as cat_train.txt. */
function partOfList(file: Entry): DataPart | undefined {
  if (TRAINING_AND_VALIDATION.test(fileName(file))) return 'train';
  const [first = '', ...rest] = wordsOf(withoutExtension(fileName(file)));
  return rest.every((word) => LIST_WORD.test(word)) ? partOfName(first) : undefined;
}

/** A line holds a name or a path, which may be quoted or be followed by numbers. */
export async function readList({ photos, options }: Source, from: Entry, part: DataPart): Promise<Draft[]> {
  const lines = linesOf(await readText(from, options.encoding)).filter((line) => /^[^#]/.test(line));
  const nameIn = (line: string) =>
    [line, /^"(.*)"/.exec(line)?.[1] ?? line.split(/\s/)[0]].find((text) => photos.knows(text)) ?? line;
  return photos.find([...new Set(lines.map(nameIn))].map((text) => ({ text, from, part })));
}

/** The entries of all lists of parts. Of the folders in ImageSets, `task` counts before Main and the others. */
export async function readPartLists(source: Source, task: 'Main' | 'Segmentation'): Promise<Draft[]> {
  const lists = source.others.filter((file) => {
    const name = fileName(file);
    return /\.txt$/i.test(name) && file.size > 0 && partOfList(file) && !source.photos.knows(withoutExtension(name));
  });
  const places = [`imagesets/${task}$`, 'imagesets/main$', 'imagesets', ''].map((place) => new RegExp(place, 'i'));
  const place = places.find((pattern) => lists.some((file) => pattern.test(folderOf(file))));
  const chosen = lists.filter((file) => place!.test(folderOf(file)));

  const [entries, combined]: Draft[][][] = [[], []];
  for (const file of chosen) {
    const isCombined = TRAINING_AND_VALIDATION.test(fileName(file));
    const isOwnList = (other: Entry) =>
      folderOf(other) === folderOf(file) && other !== file && partOfList(other) === 'train';
    if (isCombined && chosen.some(isOwnList)) continue;
    const listed = await readList(source, file, partOfList(file)!);
    // Outside ImageSets, a file of such a name may be about something else.
    if (place === places.at(-1) && !listed.some(({ photo }) => photo)) continue;
    (isCombined ? combined : entries).push(listed);
  }
  const forValidation = new Set(entries.flat().flatMap(({ name, part }) => (part === 'validation' ? [name] : [])));
  return entries.flat().concat(combined.flat().filter(({ name }) => !forValidation.has(name)));
}

/** A photo takes the parts that list it. One in no list keeps its own part, unless that part has a list. */
function followLists<Item extends Draft>(drafts: Item[], entries: Draft[]): Item[] {
  const stemIn = (name: string) => stemOf(splitPath(name).at(-1) ?? '');
  const partsOfPhotos = new Map<Entry, Set<DataPart | undefined>>();
  const missing = new Map<string, Draft>();
  for (const entry of entries) {
    if (entry.photo) partsOfPhotos.set(entry.photo, (partsOfPhotos.get(entry.photo) ?? new Set()).add(entry.part));
    else missing.set(stemIn(entry.name), entry);
  }
  const listed = partsAmong(entries);
  const placed = drafts.flatMap((draft): Item[] => {
    if (draft.photo) {
      const parts = partsOfPhotos.get(draft.photo) ?? [listed.includes(draft.part!) ? undefined : draft.part];
      return [...parts].map((part) => ({ ...draft, part }));
    }
    // A photo that is missing from both its list and its annotation is reported once.
    const stem = withoutExtension(stemIn(draft.name));
    const part = missing.get(stem)?.part ?? draft.part;
    missing.delete(stem);
    return [{ ...draft, part }];
  });
  return placed.concat([...missing.values()] as Item[]);
}

function warnOf({ warnings }: Source, names: string[], fact: string): void {
  if (names.length > 0) warnings.push(`${fact}: ${listSome(names)}.`);
}

/**
 * Gives the drafts with their final parts, in the order of their photos' paths. Beside a training part, a photo of no
 * part is left out; beside only other parts, it is for training.
 */
export function placeInParts<Item extends Draft>(source: Source, drafts: Item[], lists: Draft[] = []): Item[] {
  const all = followLists(drafts, lists);
  const inParts = new Set(all.filter(({ part }) => part).map(({ photo }) => photo));
  const hasTraining = all.some(({ part }) => part === 'train');
  const isKept = ({ photo, part }: Draft) => !photo || part || !(hasTraining || inParts.has(photo));
  const kept = withTrainingPart(all.filter(isKept), ({ photo }) => photo !== undefined);

  const byPhoto = new Map<Entry, Item[]>();
  for (const draft of kept.filter(({ photo }) => photo)) {
    const [photo, earlier] = [draft.photo!, byPhoto.get(draft.photo!) ?? []];
    const twin = earlier.findIndex(({ part }) => part === draft.part);
    const twice = () => invalidData(`${photo.name} is annotated twice. Remove one of its annotations.`);
    byPhoto.set(photo, twin < 0 ? [...earlier, draft] : earlier.with(twin, { ...draft, error: twice() }));
  }

  const annotated = new Set(drafts.map(({ photo }) => photo));
  const namesWhere = (holds: (photo: Entry) => boolean) => source.photos.all.filter(holds).map(({ name }) => name);
  const isUnplaced = (photo: Entry) => annotated.has(photo) && !byPhoto.has(photo);
  const isUnannotated = (photo: Entry) => !annotated.has(photo);
  const isInSeveral = (photo: Entry) => (byPhoto.get(photo)?.length ?? 0) > 1;
  warnOf(source, namesWhere(isUnannotated), 'These photos have no annotation, and are left out');
  warnOf(source, namesWhere(isUnplaced), 'These photos are in none of the parts, and are left out');
  warnOf(source, namesWhere(isInSeveral), 'These photos are in several parts');

  const byPart = (a: Draft, b: Draft) => PARTS.indexOf(a.part!) - PARTS.indexOf(b.part!);
  const sorted = sortByPath([...byPhoto.keys()]).flatMap((photo) => byPhoto.get(photo)!.sort(byPart));
  return sorted.concat(kept.filter(({ photo }) => !photo));
}
