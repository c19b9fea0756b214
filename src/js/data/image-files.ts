// Reads a folder or zip with one sub-folder of images for each class.
import { type FiledImage, fileImages } from './class-folders.js';
import type { Entry } from './entry.js';
import {
  collapseGrey,
  decodeAll,
  keepImages,
  type ListedImage,
  reportFailures,
  withDecoder,
} from './image-decoding.js';
import { namedClasses, orderLabels } from './labels.js';
import { invalidData, listSome, quote } from './messages.js';
import type { Pace } from './pace.js';
import { choosePart, partsAmong } from './parts.js';
import type { Survey } from './survey.js';
import { settleTwins } from './twin-labels.js';
import type { LabelledData, ReadDataOptions } from './types.js';

export interface ImageFile extends ListedImage {
  target: number;
}

type SortedImage = FiledImage & ListedImage;

const STRAY = 'The image lies beside the folders of the classes, and in none of them.';
const NO_IMAGES = 'The file is in no known image format, and no other in the folder of its class is.';

/** The files in folders that lie among those of the classes, and hold no image. */
function inClassesWithoutImages(filed: FiledImage[], unknown: Entry[]): SortedImage[] {
  const folderAt = ({ path }: Entry, depth: number) => path.slice(0, depth).join('/');
  const classes = unknown.length > 0 ? filed.filter(({ depth }) => depth !== undefined) : [];
  const above = new Map(classes.map(({ entry, depth, part }) => [folderAt(entry, depth!), part]));
  const foldersOf = (entry: Entry) => entry.path.map((_, depth) => folderAt(entry, depth));
  const withImages = new Set(classes.length > 0 ? filed.flatMap(({ entry }) => foldersOf(entry)) : []);
  return unknown.flatMap((entry) => {
    const folders = foldersOf(entry);
    const parent = folders[folders.findIndex((folder) => !withImages.has(folder)) - 1];
    return above.has(parent) ? [{ entry, part: above.get(parent), problem: NO_IMAGES }] : [];
  });
}

function refuseUnsorted(images: SortedImage[], { unread = [] }: Survey): never {
  const namesOf = (files: Entry[]) =>
    listSome(
      files.map(({ name }) => name),
      3,
    );
  throw invalidData(
    `The images (${namesOf(images.map(({ entry }) => entry))}) are not sorted into classes. Put each class's images ` +
      'in a sub-folder of its own, or give their annotations: a CSV file of labels, masks, or Pascal VOC, COCO, YOLO ' +
      `or LabelMe files.${unread.length > 0 ? ` None were found in ${namesOf(unread)}.` : ''}`,
  );
}

/** The images of all parts, each with its class or a problem, and the names of the classes in their order. */
export function sortImages(survey: Survey, options: ReadDataOptions): { images: SortedImage[]; found: string[] } {
  const filed = fileImages(survey.files, options);
  const doubtful = orderLabels(filed.flatMap(({ label, isInDoubt }) => (isInDoubt ? [label!] : [])));
  if (doubtful.length > 0) {
    throw invalidData(
      `The names of the folders ${listSome(doubtful.map(quote))} may mark parts of the data, or classes. Choose a part ` +
        'with the `part` option, or list all classes with the `labels` option. A part has a sub-folder for each class.',
    );
  }
  const folders = filed.flatMap(({ label }) => label ?? []);
  const spelling = settleTwins(folders, options);
  const found = orderLabels(folders.map(spelling));
  if (found.length === 0 || (found.length === 1 && !options.labels?.includes(found[0]))) refuseUnsorted(filed, survey);

  const images = filed.map((image): SortedImage =>
    image.label === undefined ? { ...image, problem: STRAY } : { ...image, label: spelling(image.label) },
  );
  // A zip's name cannot make a part that the folders do not have.
  const parts = partsAmong(filed);
  const zips = (survey.zips ?? []).map((zip) => ({ ...zip, part: parts.find((part) => part === zip.part) }));
  return { images: images.concat(inClassesWithoutImages(filed, survey.unknown ?? []), zips), found };
}

/** The images of the chosen part, class by class. The labels are those of all parts, so that their indices agree. */
export function listImages(survey: Survey, options: ReadDataOptions): { images: ImageFile[]; labels: string[] } {
  const { images: all, found } = sortImages(survey, options);
  const zips = new Set(survey.zips?.map(({ entry }) => entry));
  const ofNoPart = options.part ? all.filter(({ entry, part }) => !part && zips.has(entry)) : [];
  const chosen = choosePart(all, options.part).concat(ofNoPart);
  const placed = chosen.filter(({ label }) => label !== undefined);
  if (placed.length === 0) refuseUnsorted(chosen, survey);

  const { targets, labels } = namedClasses(
    placed.map(({ label }) => label!),
    options.labels ?? found,
  );
  const images: ImageFile[] = placed.map(({ entry }, index) => ({ entry, target: targets[index] }));
  const strays = chosen.filter(({ problem }) => problem).map(({ entry, problem }) => ({ entry, problem, target: -1 }));
  return { images: images.concat(strays).sort((a, b) => a.target - b.target), labels };
}

/** Undefined if every image was reported and left out. */
export async function readImages(
  images: ImageFile[],
  labels: string[],
  options: ReadDataOptions,
  pace: Pace,
): Promise<LabelledData | undefined> {
  const { all, failures } = await withDecoder((connection) => decodeAll(connection, images, options, pace));
  reportFailures(failures, options);
  if (!all) return undefined;

  const kept = [...images.keys()].filter((index) => !failures[index]);
  const inputs = await keepImages(all, kept, pace);
  return {
    inputs: options.shape?.length === 3 ? inputs : await collapseGrey(inputs, pace),
    targets: Int32Array.from(kept, (index) => images[index].target),
    labels: [...labels],
    targetKind: 'classes',
  };
}
