// Tells by their names which images are masks, and of which photos.
import type { Entry } from '../../entry.js';
import { withoutExtension } from '../../file-names.js';
import {
  type Couple,
  exactName,
  type Folder,
  groupsOfSiblings,
  IF_CLASSES,
  IMAGES,
  isGroundTruthPicture,
  isNamed,
  looseName,
  MASKS,
  MAX_ROLES,
  mentions,
  mostlyPair,
  namesOf,
  type Naming,
  sharedNames,
  TARGETS,
} from '../../folder-roles.js';
import { invalidData, listSome, quote } from '../../messages.js';
import { wordsOf } from '../../parts.js';
import type { ListingOptions } from '../drafts.js';

/** One side is missing if no file has the other's name. */
export interface MaskPair {
  photo?: Entry;
  mask?: Entry;
}

export interface MaskFiles {
  /** With the images that go with them and are no photos either, such as VOC's masks of single objects. */
  all: Set<Entry>;
  /** Throws if the files do not pair. */
  pairs(): MaskPair[];
}

const NOT_CLASSES = /^(objects?|instances?|inst|visuali[sz]ations?|viz|overlays?|previews?)$/;
const MASK_WORD = 'masks?|seg|segmentation|gt|labels?|annotation';
const PHOTO_WORD = 'image|img|photo|rgb|sat';

/** As `1_mask` and `mask_1` have. */
const affix = (words: string) => new RegExp(`[-_. ](${words})$|(?<=^|/)(${words})[-_. ](?=[^/]*$)`, 'i');

const holdsClasses = ({ words }: Folder) => !words.some((word) => NOT_CLASSES.test(word));

/** Without the words that end the names of all files in the folder, as in 1_sat.jpg and 1_L.png. */
function withoutCommonEnd(couple: Couple): Naming {
  const lengths = couple.map((folder) => {
    const names = folder.files.map((file) => wordsOf(exactName(folder, file)));
    const isCommon = (back: number) =>
      names.every((words) => words.length > back && words.at(-back) === names[0].at(-back));
    let length = 0;
    while (names.length > 1 && isCommon(length + 1)) length++;
    return length;
  });
  return (folder, file) => {
    const words = wordsOf(exactName(folder, file));
    return words.slice(0, words.length - lengths[couple.indexOf(folder)]).join(' ');
  };
}

const withoutFolders: Naming = (folder, file) => looseName({ ...folder, above: file.path.slice(0, -2) }, file);

function pairByName(
  sides: [photos: Entry[], masks: Entry[]],
  nameOf: (file: Entry, side: number) => string,
): MaskPair[] {
  const pairs = new Map<string, MaskPair>();
  for (const [index, side] of (['photo', 'mask'] as const).entries()) {
    for (const file of sides[index]) {
      const name = nameOf(file, index);
      const twin = pairs.get(name)?.[side];
      if (twin) throw invalidData(`${twin.name} and ${file.name} would be the ${side} of one pair. Remove one.`);
      pairs.set(name, { ...pairs.get(name), [side]: file });
    }
  }
  return [...pairs.values()];
}

function pairFolders(couple: Couple): MaskPair[] {
  const namings = [exactName, looseName, withoutCommonEnd(couple), withoutFolders];
  const shares = namings.map((nameOf) => sharedNames(couple, nameOf));
  const best = Math.max(...shares);
  if (best === 0) {
    throw invalidData(
      `${namesOf(couple)} look like images and their masks, but no mask has the name of an image, such as ` +
        `${couple[0].files[0].name}. ${IF_CLASSES}`,
    );
  }
  const nameOf = namings[shares.indexOf(best)];
  return pairByName([couple[0].files, couple[1].files], (file, side) => nameOf(couple[side], file));
}

/** Of several folders that could hold the masks, the one whose name says it best. */
function chooseMasks(candidates: Folder[]): Folder {
  const plain = candidates.filter((folder) => isNamed(folder, MASKS));
  const ofVoc = plain.filter((folder) => isNamed(folder, /^segmentationclass$/));
  const best = [ofVoc, plain, candidates].find((folders) => folders.length > 0)!;
  if (best.length === 1) return best[0];
  throw invalidData(
    `The masks could be those in any of ${listSome(best.map(({ name }) => quote(name)))}. Keep one of these folders.`,
  );
}

/** The photos that lie beside a folder of masks, as if they had a folder too. */
function photosBeside({ above }: Folder, images: readonly Entry[]): Folder {
  const files = images.filter(
    ({ path }) => path.length === above.length + 1 && above.every((name, at) => name === path[at]),
  );
  return { name: above.at(-1) ?? '', above: above.slice(0, -1), words: [], files: above.length > 0 ? files : [] };
}

/** Targets and ground truth may as well be pictures, unless the caller `needsMasks`. */
function inFolders(group: Folder[], images: readonly Entry[], needsMasks: boolean): MaskFiles | undefined {
  const roles = needsMasks ? [MASKS, TARGETS] : [MASKS];
  const mayBeMasks = (couple: Couple) => needsMasks || !isGroundTruthPicture(couple);
  const masks = group.filter((folder) => mentions(folder, ...roles));
  if (masks.length === 0 || group.length > MAX_ROLES) return undefined;
  // With masks on both sides, as in "mask" and "no_mask", these are photos of faces.
  const others = group.filter((folder) => !masks.includes(folder));
  const isMasked = (folder: Folder) =>
    masks.some(
      (mask) => isNamed(mask, ...roles) && mayBeMasks([folder, mask]) && mostlyPair([folder, mask], looseName),
    );
  const isPhotos = (folder: Folder) => isNamed(folder, IMAGES) && masks.some((mask) => mayBeMasks([folder, mask]));
  const named = others.filter(isPhotos);
  const isAlone = group.length === 1 && isNamed(masks[0], ...roles);
  const unnamed = isAlone ? [photosBeside(masks[0], images)] : group.length === 2 ? others : [];
  const photos = named.find(isMasked) ?? named[0] ?? unnamed.find(isMasked);
  const all = new Set(masks.flatMap(({ files }) => files));
  if (!photos && !masks.some((folder) => isNamed(folder, /^segmentationclass$/))) return undefined;

  const pairs = () => {
    if (!photos)
      throw invalidData(
        `There are masks, such as ${masks[0].files[0].name}, but no photos beside them. Export those too.`,
      );
    if (masks.some(holdsClasses)) return pairFolders([photos, chooseMasks(masks.filter(holdsClasses))]);
    throw invalidData(
      `${namesOf([photos, masks[0]])} look like images and masks of single objects, which have no classes.`,
    );
  };
  return { all, pairs };
}

/** As in 1.png and 1_mask.png. */
function amongPhotos(images: readonly Entry[]): MaskFiles | undefined {
  const [photoMark, maskMark] = [PHOTO_WORD, MASK_WORD].map(affix);
  const stemOf = ({ path }: Entry) => withoutExtension(path.join('/')).normalize();
  const masks = new Set(images.filter((file) => maskMark.test(stemOf(file))));
  const photos = images.filter((file) => !masks.has(file));
  const nameOf = (file: Entry) => stemOf(file).replace(maskMark, '').replace(photoMark, '');
  const names = new Set(masks.size > 0 ? photos.map(nameOf) : []);
  // One such name among many photos is chance.
  if ([...masks].filter((mask) => names.has(nameOf(mask))).length < images.length / 4) return undefined;
  return { all: masks, pairs: () => pairByName([photos, [...masks]], nameOf) };
}

export function findMaskFiles(images: readonly Entry[], { labels = [], kinds }: ListingOptions): MaskFiles | undefined {
  const classes = new Set(labels.map((label) => label.normalize()));
  const groups = groupsOfSiblings(images).filter((group) => !group.every(({ name }) => classes.has(name.normalize())));
  const found = groups.flatMap((group) => inFolders(group, images, String(kinds) === 'masks') ?? []);
  if (found.length === 0) return images.length > 0 ? amongPhotos(images) : undefined;
  return { all: new Set(found.flatMap(({ all }) => [...all])), pairs: () => found.flatMap(({ pairs }) => pairs()) };
}
