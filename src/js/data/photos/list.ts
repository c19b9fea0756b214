// Lists photos with their annotations.
import { checkPhotoOptions } from '../options.js';
import { createPace } from '../pace.js';
import { identifyFiles } from '../survey.js';
import type { DataFiles } from '../types.js';
import type { ListPhotosOptions, PhotoSet } from './types.js';

/**
 * Lists the photos of class folders, of a CSV file of labels, of Pascal VOC, COCO, YOLO or LabelMe files, or those
 * beside mask files. The content tells the format. No photo is decoded, and the result holds no pixels.
 */
export async function listPhotos(source: DataFiles, options: ListPhotosOptions = {}): Promise<PhotoSet> {
  checkPhotoOptions(options, 'listPhotos');
  const pace = createPace(options.signal);
  const found = await identifyFiles(source, options, pace);
  return (await import('./reading.js')).photoSetOf(found, options, pace);
}
