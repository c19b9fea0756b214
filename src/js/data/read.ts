// Reads a whole data set into memory.
import { noteNumberLabels } from '../number-labels.js';
import { fileImages } from './class-folders.js';
import { findPairs, partsOfPairs } from './folder-roles.js';
import { listImages, readImages } from './image-files.js';
import { invalidData } from './messages.js';
import { checkListOptions, checkReadOptions } from './options.js';
import { createPace } from './pace.js';
import { readPairs } from './paired-folders.js';
import { partsAmong } from './parts.js';
import { identifyFiles, mayHavePhotos, surveyFiles } from './survey.js';
import { markParts } from './table-files.js';
import { readTables } from './tables.js';
import { asValues } from './targets.js';
import type { DataFiles, DataPart, LabelledData, ReadDataOptions } from './types.js';

/**
 * Reads a folder or zip with a sub-folder of images for each class, with `inputs` and `targets` or with annotations;
 * or IDX, CIFAR-10, `.npy`, `.npz` or CSV files. The content tells the format. Unless its targets are boxes, the result
 * is ready for `fit` and `evaluate`.
 */
export async function readData(source: DataFiles, options: ReadDataOptions = {}): Promise<LabelledData> {
  checkReadOptions(options, 'readData');
  const data = await readAnyFormat(source, options);
  if (data.targets instanceof Int32Array) noteNumberLabels(data.targets, data.labels);
  return data;
}

/** The names of the folders, as what the caller says that they are. */
function withKind(data: LabelledData, { targetKind = 'classes' }: ReadDataOptions): LabelledData {
  if (targetKind === 'pixels')
    throw invalidData('Folders of classes hold no pictures to predict. Leave out the `targetKind` option.');
  if (targetKind !== 'values') return { ...data, targetKind };
  const values = Array.from(data.targets as Int32Array, (index) => data.labels[index]);
  return { ...data, ...asValues({ name: 'The folders', values, shape: [values.length] }), targetKind };
}

async function readAnyFormat(source: DataFiles, options: ReadDataOptions): Promise<LabelledData> {
  const pace = createPace(options.signal);
  const found = await identifyFiles(source, options, pace);
  if (mayHavePhotos(found) && options.targetKind !== 'pixels') {
    const annotated = await (await import('./photos/reading.js')).readAnnotated(found, options, pace);
    if (annotated) return annotated;
  }
  if (options.targetKind === 'boxes') throw invalidData('The data has no boxes. Leave out the `targetKind` option.');
  const survey = await surveyFiles(found, options, pace);
  if (survey.format !== 'images') return readTables(survey, options, pace);
  const pairs = findPairs(survey.files, options.labels);
  if (pairs) return readPairs(pairs, options, pace);
  const { images, labels } = listImages(survey, options);
  const data = await readImages(images, labels, options, pace);
  if (!data) throw invalidData(`None of the ${images.length} images can be read.`);
  return withKind(data, options);
}

/** The parts that the names in the source mark, if any. No samples are read. */
export async function listParts(
  source: DataFiles,
  options: Pick<ReadDataOptions, 'encoding' | 'signal'> = {},
): Promise<DataPart[]> {
  checkListOptions(options, 'listParts');
  const pace = createPace(options.signal);
  const found = await identifyFiles(source, options, pace);
  const ofAnnotations =
    mayHavePhotos(found) && (await (await import('./photos/reading.js')).partsOfAnnotated(found, options, pace));
  if (ofAnnotations) return ofAnnotations;
  const survey = await surveyFiles(found, options, pace);
  if (survey.format !== 'images') return partsAmong(markParts(survey));
  return partsOfPairs(survey.files) ?? partsAmong(fileImages(survey.files));
}
