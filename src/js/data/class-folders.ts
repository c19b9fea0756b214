// Tells each image's class and part from the folders that it lies in.
import type { Entry } from './entry.js';
import { partOfName, wordsOf } from './parts.js';
import { cleanLabel } from './text.js';
import type { DataPart, ReadDataOptions } from './types.js';

export interface FiledImage {
  entry: Entry;
  /** Unset for an image that lies in no class's folder. */
  label?: string;
  /** The place of the class's folder in the image's path. */
  depth?: number;
  part?: DataPart;
  /** The folder that gave the label may as well be a part, and no option says which it is. */
  isInDoubt?: boolean;
}

type Choices = Pick<ReadDataOptions, 'labels' | 'part'>;
type Folders = Map<string, Entry[]>;

/** Words that add nothing to the name of a folder of images. */
export const FILLER_WORD = /^(\d+|data|set|dataset|split|images?|imgs?|photos?|pictures?|pics|files|folder|dir|zip)$/;

/** "test" and "test_images" do, and "test tube" does not. */
export const namesOnlyPart = (name: string): boolean =>
  partOfName(name) !== undefined && wordsOf(name).every((word) => partOfName(word) || FILLER_WORD.test(word));

const isHeldOut = (part?: DataPart) => part === 'validation' || part === 'test';

/** Beside a validation or test part, an image of no part is for training. `isSample` can except some. */
export function withTrainingPart<Item extends { part?: DataPart }>(
  items: Item[],
  isSample: (item: Item) => boolean = () => true,
): Item[] {
  if (!items.some(({ part }) => isHeldOut(part))) return items;
  return items.map((item) => (item.part || !isSample(item) ? item : { ...item, part: 'train' }));
}

const hasFolders = (content: Entry[], depth: number) => content.some(({ path }) => path.length > depth + 2);

/** Which of the folders side by side are parts, and which could be parts or classes. */
function findParts(folders: Folders, depth: number, choices: Choices): { parts: string[]; doubtful: string[] } {
  const isNamedClass = (name: string) => choices.labels?.some((label) => label.normalize() === name.normalize());
  const marked = [...folders.keys()].filter((name) => partOfName(name) && !isNamedClass(name));
  const isNested = (name: string) => hasFolders(folders.get(name)!, depth);
  const areAllMarked = marked.length === folders.size;
  if (folders.size < 2) return { parts: [], doubtful: [] };
  if (areAllMarked && marked.some(isNested)) return { parts: marked, doubtful: [] };

  const subFolders = (name: string) =>
    folders.get(name)!.flatMap(({ path }) => (path.length > depth + 2 ? [path[depth + 1]] : []));
  // "valid" is also a common class.
  const isPlain = (name: string) => namesOnlyPart(name) && !/^valid$/i.test(name);
  const holdsClasses = (name: string) =>
    isNested(name) && (isPlain(name) || subFolders(name).some((inner) => inner !== name && folders.has(inner)));
  const heldOut = marked.filter((name) => isHeldOut(partOfName(name)));
  const hasSeveralParts = new Set(marked.map(partOfName)).size > 1;

  // A flat "train" among other folders is the vehicle, and a flat "test tube" is a class too.
  const candidates = marked.filter(
    (name) =>
      isNested(name) ||
      (heldOut.includes(name) && isPlain(name)) ||
      (hasSeveralParts && (areAllMarked || namesOnlyPart(name))),
  );
  const isCertain =
    heldOut.some(holdsClasses) || (hasSeveralParts && (marked.some(holdsClasses) || marked.every(isNested)));
  return isCertain || choices.part ? { parts: candidates, doubtful: [] } : { parts: [], doubtful: candidates };
}

/** As in cats/test/1.jpg. */
function partWithinClass({ path }: Entry, depth: number): DataPart | undefined {
  const name = path.slice(depth + 1, -1).find(namesOnlyPart);
  return name === undefined ? undefined : partOfName(name);
}

function fileLevel(entries: readonly Entry[], depth: number, choices: Choices, part?: DataPart): FiledImage[] {
  const loose: FiledImage[] = [];
  const folders: Folders = new Map();
  for (const entry of entries) {
    const folder = entry.path[depth];
    if (entry.path.length <= depth + 1) loose.push({ entry, part });
    else if (folders.has(folder)) folders.get(folder)!.push(entry);
    else folders.set(folder, [entry]);
  }

  const { parts, doubtful } = findParts(folders, depth, choices);
  const inParts = parts.flatMap((name) => fileLevel(folders.get(name)!, depth + 1, choices, partOfName(name)));
  const others = [...folders].filter(([name]) => !parts.includes(name));
  // What lies beside a folder that is marked for training is not part of it.
  if (parts.some((name) => partOfName(name) === 'train')) {
    return loose.concat(
      inParts,
      others.flatMap(([, content]) => content.map((entry) => ({ entry }))),
    );
  }

  const ownPart = parts.length > 0 ? 'train' : part;
  const filed = others.flatMap(([name, content]): FiledImage[] => {
    const isZip = /\.zip$/i.test(name) || name === '';
    if (isZip || (others.length === 1 && hasFolders(content, depth))) {
      // A mark on the one folder that was given tells no images apart.
      const mark = depth > 0 || folders.size > 1 ? partOfName(name) : undefined;
      return fileLevel(content, depth + 1, choices, mark ?? ownPart);
    }
    const label = cleanLabel(name, content[0].name);
    const isInDoubt = doubtful.includes(name);
    return content.map((entry) => ({ entry, label, depth, part: partWithinClass(entry, depth) ?? ownPart, isInDoubt }));
  });
  return loose.concat(inParts, filed);
}

/**
 * Passes through folders that only wrap others, and those of the parts. The folders below name the classes, and
 * whatever lies deeper belongs to its class.
 */
export function fileImages(entries: readonly Entry[], choices: Choices = {}): FiledImage[] {
  return withTrainingPart(fileLevel(entries, 0, choices), ({ label }) => label !== undefined);
}
