// Checks the options of `fit` and `evaluate`.
import type { LossSettings } from '../engine/module.js';
import type { Optimizer, Progress, Schedule } from '../types.js';
import {
  anything,
  boolean,
  byType,
  callback,
  type Check,
  fraction,
  integer,
  list,
  nonNegative,
  number,
  object,
  oneOf,
  positive,
  share,
  signal,
  string,
} from './check.js';
import { formula } from './formula.js';

/** One part of a weighted sum of losses. By default it reads the first output, and has the weight 1. */
export type WeightedLoss = LossSettings & { output?: string; weight?: number };

const typed = { type: anything };
export const batchSize = integer(1, 2 ** 24);

const anyOptimizer = {
  learningRate: nonNegative,
  weightDecay: nonNegative,
  clipNorm: positive,
  clipValue: positive,
  layerRates: list(object({ layers: list(string, 1), factor: nonNegative }, {})),
};
const adam = object(typed, { ...anyOptimizer, beta1: fraction, beta2: fraction, epsilon: positive });

export const optimizer = byType<unknown>({
  sgd: object(typed, { ...anyOptimizer, momentum: fraction, nesterov: boolean }),
  adam,
  adamw: adam,
  rmsprop: object(typed, { ...anyOptimizer, rho: fraction, momentum: fraction, epsilon: positive }),
}) as Check<Optimizer>;

const plain = object(typed, {});

const classWeights = list(nonNegative, 2);
const alpha: Check<unknown> = (value, where) => (Array.isArray(value) ? classWeights : share)(value, where);
/** Targets reach the engine as floats, which hold these exactly. */
const ignoreIndex = integer(-(2 ** 24), 2 ** 24);

function lossWith(fields: Record<string, Check<unknown>>): Check<unknown> {
  const entropy = object(typed, { ...fields, labelSmoothing: share, classWeights, ignoreIndex });
  const ofClassesOrTags = { ...fields, ignoreIndex, targetKind: oneOf('classes', 'tags') };
  const error = object(typed, fields);
  return byType<unknown>({
    crossEntropy: entropy,
    binaryCrossEntropy: entropy,
    focal: object(typed, { ...ofClassesOrTags, gamma: nonNegative, alpha }),
    dice: object(typed, ofClassesOrTags),
    mse: error,
    l1: error,
    huber: object(typed, { ...fields, delta: positive }),
    custom: object({ ...typed, formula }, { ...fields, targetKind: oneOf('classes', 'tags', 'values') }),
  });
}

export const loss: Check<LossSettings> = (value, where) =>
  lossWith({})(typeof value === 'string' ? { type: value } : value, where) as LossSettings;

export const weightedLosses = list(lossWith({ output: string, weight: positive }), 1) as Check<WeightedLoss[]>;

const lossOption: Check<LossSettings | WeightedLoss[]> = (value, where) =>
  Array.isArray(value) ? weightedLosses(value, where) : loss(value, where);

const length = { epochs: positive, steps: integer(1, 2 ** 48) };

const schedule = byType<unknown>({
  constant: plain,
  step: object(typed, { ...length, gamma: positive }),
  cosine: object(typed, { ...length, minLearningRate: nonNegative }),
  oneCycle: object(typed, { ...length, warmUp: fraction }),
}) as Check<Schedule>;

const augment = object(
  {},
  {
    shift: share,
    flip: oneOf(true, false, 'horizontal', 'vertical', 'both'),
    rotate: number('from 0 to 180 degrees', (value) => value >= 0 && value <= 180),
    scale: fraction,
    brightness: share,
    crop: number('above 0 and at most 1', (value) => value > 0 && value <= 1),
    mixup: nonNegative,
  },
);

const earlyStopping = object(
  {},
  {
    patience: integer(0),
    monitor: oneOf('validationLoss', 'validationAccuracy', 'loss', 'accuracy'),
    minDelta: nonNegative,
    restoreBestWeights: boolean,
    acrossFits: boolean,
  },
);

export const fitOptions = object(
  {},
  {
    epochs: integer(0),
    batchSize,
    shuffle: boolean,
    optimizer,
    loss: lossOption,
    schedule,
    scaleTargets: boolean,
    checkScale: boolean,
    augment,
    validationData: anything,
    validationSplit: fraction,
    earlyStopping,
    trainingMode: boolean,
    signal,
    onProgress: callback<(progress: Progress) => unknown>(),
  },
);

export type CheckedFitOptions = ReturnType<typeof fitOptions>;

export const evaluateOptions = object({}, { batchSize, loss: lossOption, checkScale: boolean, signal });
