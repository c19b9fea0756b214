// Tells from the names of folders whether images are sorted by role and not by class, and pairs inputs with their targets.
import { ConvletError } from '../errors.js';
import { FILLER_WORD, withTrainingPart } from './class-folders.js';
import type { Entry } from './entry.js';
import { withoutExtension } from './file-names.js';
import { invalidData, quote } from './messages.js';
import { partOfName, partsAmong, wordsOf } from './parts.js';
import type { DataPart } from './types.js';

/** One side is missing if no file has the other's name. */
export interface ImagePair {
  input?: Entry;
  target?: Entry;
  /** In place of both, an image that lies in neither folder. */
  stray?: Entry;
  part?: DataPart;
}

const anyOf = (words: string) => new RegExp(`^(${words.replaceAll(' ', '|')})s?$`);

/** The empty name is that of a folder such as "images" or "train_photos". */
export const IMAGES = anyOf(' input jpegimage pngimage jpeg jpg png rgb raw original frame scan leftimgbit x');
export const MASKS = anyOf(
  'mask label labelmap annotation annot ann anno gt gtfine groundtruth truth seg segmentation segmentationclass ' +
    'segmentationobject segmap trimap matte',
);
const INPUTS = anyOf('input lr lq lowres lowresolution');
export const TARGETS = anyOf('target output hr hq highres highresolution');
/** These name classes too, so only files of the same names make them pairs. */
const DEGRADED = anyOf('noisy noise blur blurry blurred hazy haze rainy degraded corrupted');
const RESTORED = anyOf('clean sharp clear denoised restored original gt groundtruth reference');
/** These leave the job in doubt even then. */
const MAYBE_INPUTS = anyOf('source src before low dark dirty gray grey grayscale greyscale bw sketch x in');
const MAYBE_TARGETS = anyOf('after high normal color colour edge depth y out cleaned');
const ROLES = [MASKS, INPUTS, TARGETS, DEGRADED, RESTORED, MAYBE_INPUTS, MAYBE_TARGETS];

/** More folders than this side by side are classes, among which "mask" and "frame" may be. */
export const MAX_ROLES = 8;

export interface Folder {
  name: string;
  /** The folders above it. */
  above: string[];
  /** The words of its name that are no filler and mark no part. */
  words: string[];
  files: Entry[];
}

/** Two folders side by side. */
export type Couple = [inputs: Folder, targets: Folder];

export const isNamed = ({ words }: Folder, ...roles: RegExp[]): boolean =>
  roles.some((role) => role.test(words.join('')));

export const mentions = (folder: Folder, ...roles: RegExp[]): boolean =>
  folder.words.length > 0 &&
  (isNamed(folder, ...roles) || folder.words.some((word) => roles.some((role) => role.test(word))));

/** The folders at every depth, in groups that share the folder above and a mark of a part, as in train_inputs. */
export function groupsOfSiblings(files: readonly Entry[]): Folder[][] {
  const folders = new Map<string, Folder>();
  const groups = new Map<string, Folder[]>();
  for (const entry of files) {
    for (let depth = 0; depth < entry.path.length - 1; depth++) {
      const path = entry.path.slice(0, depth + 1).join('/');
      if (!folders.has(path)) {
        const [name, above] = [entry.path[depth], entry.path.slice(0, depth)];
        const isTelling = (word: string) => !FILLER_WORD.test(word) && !partOfName(word);
        const words = /\p{L}/u.test(name) ? wordsOf(name).filter(isTelling) : [name];
        const folder: Folder = { name, above, words, files: [] };
        const key = JSON.stringify([above, partOfName(name)]);
        folders.set(path, folder);
        if (!groups.get(key)?.push(folder)) groups.set(key, [folder]);
      }
      folders.get(path)!.files.push(entry);
    }
  }
  return [...groups.values()];
}

const pathBelow = ({ above }: Folder, { path }: Entry) => path.slice(above.length + 1);

export const exactName = (folder: Folder, entry: Entry): string =>
  withoutExtension(pathBelow(folder, entry).join('/')).normalize();

/** Without the words of a role, so that a_noisy.png goes with a_clean.png, and X2/0001x2.png with 0001.png. */
export function looseName(folder: Folder, entry: Entry): string {
  const names = exactName(folder, entry).replace(/(?<![a-z])x[2348](?=\/|$)/gi, '');
  const isRole = (word: string) => /^\D/.test(word) && [FILLER_WORD, ...ROLES].some((role) => role.test(word));
  return wordsOf(names)
    .filter((word) => !isRole(word))
    .join(' ');
}

export type Naming = typeof exactName;

/** Of the smaller folder's files, the share whose name the other folder has too. */
export function sharedNames([a, b]: Couple, nameOf: Naming): number {
  const names = new Set(a.files.map((entry) => nameOf(a, entry)));
  const shared = new Set(b.files.map((entry) => nameOf(b, entry)).filter((name) => names.has(name)));
  return shared.size / Math.min(a.files.length, b.files.length);
}

export const mostlyPair = (couple: Couple, nameOf: Naming): boolean => sharedNames(couple, nameOf) > 0.5;

export const namesOf = ([a, b]: Couple): string => `The folders ${quote(a.name)} and ${quote(b.name)}`;
const IF_PAIRS =
  'If the second holds the pictures that a model should make of the first, name them "inputs" and "targets".';
export const IF_CLASSES = 'If they are classes, list all classes with the `labels` option.';

/** As in noisy/ and gt/, whose ground truth is a picture and no mask. */
export const isGroundTruthPicture = ([inputs, targets]: Couple): boolean =>
  isNamed(inputs, DEGRADED, INPUTS) && isNamed(targets, RESTORED);

const inDoubt = (couple: Couple) =>
  invalidData(
    `${namesOf(couple)} have files of the same names, so they may be pairs of images or two classes. ${IF_PAIRS} ${IF_CLASSES}`,
  );

const areClearlyNamed = ([inputs, targets]: Couple) =>
  (isNamed(inputs, INPUTS) && isNamed(targets, TARGETS, RESTORED)) ||
  (isNamed(inputs, DEGRADED) && isNamed(targets, TARGETS));

function findCouple(group: Folder[]): Couple | undefined {
  if (group.length > MAX_ROLES) return undefined;
  const targets = group.filter((folder) => mentions(folder, TARGETS, RESTORED, MAYBE_TARGETS));
  const inputs = group.filter((folder) => isNamed(folder, IMAGES) || mentions(folder, INPUTS, DEGRADED, MAYBE_INPUTS));
  const couples = inputs.flatMap((a) => targets.flatMap((b): Couple[] => (a === b ? [] : [[a, b]])));
  const clear = couples.find(areClearlyNamed);
  if (clear) return clear;
  const couple = couples.find((candidate) => mostlyPair(candidate, looseName));
  if (!couple) return undefined;
  const isRestoration = isNamed(couple[0], DEGRADED) && isNamed(couple[1], RESTORED);
  if (isRestoration && group.length === 2 && mostlyPair(couple, exactName)) return couple;
  // Among many classes that number their files alike, two may have such names by chance.
  if (group.length > 2 && !isRestoration) return undefined;
  throw inDoubt(couple);
}

/** The nearest mark counts. One on the only folder that was given tells no images apart. */
const partOf = ({ path }: Entry, hasOneRoot: boolean) =>
  path
    .slice(hasOneRoot ? 1 : 0, -1)
    .map(partOfName)
    .findLast((part) => part);

function pairUp(couple: Couple): ImagePair[] {
  const nameOf = sharedNames(couple, looseName) > sharedNames(couple, exactName) ? looseName : exactName;
  const pairs = new Map<string, ImagePair>();
  for (const [index, side] of (['input', 'target'] as const).entries()) {
    for (const entry of couple[index].files) {
      const name = nameOf(couple[index], entry);
      const twin = pairs.get(name)?.[side];
      if (twin) throw invalidData(`${twin.name} and ${entry.name} would be the ${side} of one pair. Remove one.`);
      pairs.set(name, { ...pairs.get(name), [side]: entry });
    }
  }
  if ([...pairs.values()].some(({ input, target }) => input && target)) return [...pairs.values()];
  throw invalidData(
    `${namesOf(couple)} look like inputs and their targets, but no file has the name of one in the other folder. ` +
      `Give the two images of a pair the same name. ${IF_CLASSES}`,
  );
}

/** Undefined for folders of classes. Refuses what may be either. `labels` are the caller's. */
export function findPairs(files: readonly Entry[], labels: readonly string[] = []): ImagePair[] | undefined {
  const classes = new Set(labels.map((label) => label.normalize()));
  const groups = groupsOfSiblings(files).filter((group) => !group.every(({ name }) => classes.has(name.normalize())));
  const couples = classes.size > 0 ? [] : groups.map(findCouple).filter((couple) => couple !== undefined);
  if (couples.length === 0) return undefined;

  // In cats/noisy and dogs/noisy, the job may be to tell cats from dogs.
  const places = new Set(couples.map(([{ above }]) => above.filter((name) => !partOfName(name)).join('/')));
  if (places.size > 1 && !couples.every(areClearlyNamed)) throw inDoubt(couples[0]);

  const paired = new Set(couples.flat().flatMap((folder) => folder.files));
  const strays = files.filter((entry) => !paired.has(entry)).map((stray): ImagePair => ({ stray }));
  const hasOneRoot = files.every(({ path }) => path[0] === files[0].path[0]);
  const pairs = couples.flatMap(pairUp).concat(strays);
  return withTrainingPart(
    pairs.map((pair) => ({ ...pair, part: partOf((pair.input ?? pair.target ?? pair.stray)!, hasOneRoot) })),
    ({ stray }) => !stray,
  );
}

/** Undefined unless the files are pairs beyond doubt. A refusal waits for the reading, whose options may settle it. */
export function partsOfPairs(files: readonly Entry[]): DataPart[] | undefined {
  try {
    const pairs = findPairs(files);
    return pairs && partsAmong(pairs);
  } catch (error) {
    if (error instanceof ConvletError) return undefined;
    throw error;
  }
}
