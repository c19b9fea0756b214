// Checks the options of the calls that train on photos.
import {
  anything,
  boolean,
  callback,
  type Check,
  fraction,
  integer,
  object,
  oneOf,
  signal,
  string,
} from '../../checks/check.js';
import { modelFields, seed } from '../../checks/model.js';
import { preprocessing } from '../../checks/preprocessing.js';
import { batchSize } from '../../checks/training.js';
import type { ModelOptions } from '../../types.js';
import { sizeField } from '../open.js';
import { readingFields } from '../photo-sets.js';
import type { PhotoTrainingOptions } from './types.js';

export const flip = oneOf(true, false, 'both');

export const trainingOptions = object(
  {},
  {
    ...modelFields,
    ...readingFields,
    backbone: anything,
    preprocessing,
    cacheFolder: string,
    epochs: integer(1, 2 ** 20),
    fineTune: boolean,
    size: sizeField,
    flip,
    batchSize,
    seed,
    validationData: anything,
    validationSplit: fraction,
    cacheBytes: integer(0, 2 ** 40),
    onProgress: callback(),
    onCheckpoint: callback(),
    resume: anything,
    signal,
  },
) as Check<PhotoTrainingOptions>;

export const modelOptionsOf = (options: PhotoTrainingOptions): ModelOptions =>
  Object.fromEntries(Object.entries(options).filter(([key]) => key in modelFields));
