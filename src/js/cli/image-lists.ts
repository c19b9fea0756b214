// The images that a command is given, and the folder of pictures that it makes of them.
import { mkdirSync, statSync } from 'node:fs';
import { basename, dirname, join, parse, relative } from 'node:path';
import { listImageFiles } from '../data/image-paths.js';
import { ConvletError, type Pixels } from '../index.js';
import { saveImage } from './image-output.js';
import { checkOutput } from './user-files.js';

/** By its path, each image's name below the folder that was given. */
export type Images = Map<string, string>;

export async function findImages(paths: string[]): Promise<Images> {
  const images: Images = new Map();
  for (const path of paths) {
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
      images.set(path, basename(path));
      continue;
    }
    const found = await listImageFiles(path);
    if (found.length === 0) throw new ConvletError('INVALID_DATA', `The folder ${path} holds no images.`);
    for (const image of found) images.set(image, relative(path, image));
  }
  return images;
}

/** Writes a picture of one of the images as NAME-SUFFIX.png, and gives its path. */
export type SavePicture = (image: string, suffix: string, picture: Pixels) => Promise<string>;

/** Images of the same name get a number. */
export function pictureSaver(
  images: Images,
  { output = '.', force }: { output?: string; force?: boolean },
): SavePicture {
  const names = [...images.values()].map((name) => join(dirname(name), parse(name).name));
  const uses = new Map<string, number>();
  for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
  const stems = new Map(
    [...images.keys()].map((image, at) => [image, uses.get(names[at])! > 1 ? `${names[at]}-${at + 1}` : names[at]]),
  );
  return async (image, suffix, picture) => {
    const path = join(output, `${stems.get(image)!}-${suffix}.png`);
    mkdirSync(dirname(path), { recursive: true });
    checkOutput(path, Boolean(force));
    await saveImage(picture, path);
    return path;
  };
}
