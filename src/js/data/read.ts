// Reads a whole data set into memory.
import { fileImages } from './class-folders.js';
import { findPairs, partsOfPairs } from './folder-roles.js';
import { listImages, readImages } from './image-files.js';
import { invalidData } from './messages.js';
import { checkListOptions, checkReadOptions } from './options.js';
import { createPace } from './pace.js';
import { readPairs } from './paired-folders.js';
import { partsAmong } from './parts.js';
import { surveyData } from './survey.js';
import { markParts } from './table-files.js';
import { readTables } from './tables.js';
import type { DataFiles, DataPart, LabelledData, ReadDataOptions } from './types.js';

/**
 * Reads a folder or zip with a sub-folder of images for each class or with `inputs` and `targets`, IDX, CIFAR-10,
 * `.npy`, `.npz` or CSV files. The content tells the format. The result is ready for `fit` and `evaluate`.
 */
export async function readData(source: DataFiles, options: ReadDataOptions = {}): Promise<LabelledData> {
  checkReadOptions(options, 'readData');
  const pace = createPace(options.signal);
  const survey = await surveyData(source, options, pace);
  if (survey.format !== 'images') return readTables(survey, options, pace);
  const pairs = findPairs(survey.files, options.labels);
  if (pairs) return readPairs(pairs, options, pace);
  const { images, labels } = listImages(survey.files, options);
  const data = await readImages(images, labels, options, pace);
  if (!data) throw invalidData(`None of the ${images.length} images can be read.`);
  return data;
}

/** The parts that the names in the source mark, if any. No samples are read. */
export async function listParts(
  source: DataFiles,
  options: Pick<ReadDataOptions, 'encoding' | 'signal'> = {},
): Promise<DataPart[]> {
  checkListOptions(options, 'listParts');
  const survey = await surveyData(source, options, createPace(options.signal));
  if (survey.format !== 'images') return partsAmong(markParts(survey));
  return partsOfPairs(survey.files) ?? partsAmong(fileImages(survey.files));
}
