// Reads a folder or zip with one sub-folder of images for each class.
import { fileImages } from './class-folders.js';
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
import { choosePart } from './parts.js';
import { settleTwins } from './twin-labels.js';
import type { LabelledData, ReadDataOptions } from './types.js';

export interface ImageFile extends ListedImage {
  target: number;
}

const STRAY = { target: -1, problem: 'The image lies beside the folders of the classes, and in none of them.' };

/** The images of the chosen part, class by class. The labels are those of all parts, so that their indices agree. */
export function listImages(files: Entry[], options: ReadDataOptions): { images: ImageFile[]; labels: string[] } {
  const filed = fileImages(files, options);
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
  const chosen = choosePart(filed, options.part);
  const placed = chosen.filter(({ label }) => label !== undefined);
  if (placed.length === 0 || (found.length === 1 && !options.labels?.includes(found[0]))) {
    const names = listSome(
      chosen.map(({ entry }) => entry.name),
      3,
    );
    throw invalidData(
      `The images (${names}) are not sorted into classes. Put each class's images in a sub-folder of its own.`,
    );
  }

  const { targets, labels } = namedClasses(
    placed.map(({ label }) => spelling(label!)),
    options.labels ?? found,
  );
  const images = placed.map(({ entry }, index) => ({ entry, target: targets[index] }));
  const strays = chosen.filter(({ label }) => label === undefined).map(({ entry }) => ({ entry, ...STRAY }));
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
