// Finds the image files in a folder, under Node.
import { listFiles } from './listing.js';
import { createPace } from './pace.js';
import { imagesAmong } from './survey.js';

/** The paths of the images at any depth, by name and with 2 before 10. Each starts with `folder`. */
export async function listImageFiles(folder: string): Promise<string[]> {
  const images = await imagesAmong(await listFiles(folder), createPace());
  return images.map(({ name }) => name);
}
