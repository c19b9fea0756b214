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
} from './check.js';

const typed = { type: anything };
export const batchSize = integer(1, 2 ** 24);

const anyOptimizer = { learningRate: nonNegative, weightDecay: nonNegative, clipNorm: positive, clipValue: positive };
const adam = object(typed, { ...anyOptimizer, beta1: fraction, beta2: fraction, epsilon: positive });

export const optimizer = byType<unknown>({
  sgd: object(typed, { ...anyOptimizer, momentum: fraction, nesterov: boolean }),
  adam,
  adamw: adam,
  rmsprop: object(typed, { ...anyOptimizer, rho: fraction, momentum: fraction, epsilon: positive }),
}) as Check<Optimizer>;

const entropy = object(typed, { labelSmoothing: share, classWeights: list(nonNegative, 2) });
const plain = object(typed, {});
const lossObject = byType<unknown>({ crossEntropy: entropy, binaryCrossEntropy: entropy, mse: plain, l1: plain });

export const loss: Check<LossSettings> = (value, where) =>
  lossObject(typeof value === 'string' ? { type: value } : value, where) as LossSettings;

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
    loss,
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

export const evaluateOptions = object({}, { batchSize, loss, checkScale: boolean, signal });
