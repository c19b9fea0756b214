// The options and results of training and evaluation. The arithmetic is PyTorch's.
import type { DataSource } from './data.js';
import type { Loss, OutputLoss } from './losses.js';

/** These layers learn at `factor` times the rate, whatever a schedule makes of that. */
export interface LayerRate {
  layers: readonly string[];
  factor: number;
}

export interface OptimizerOptions {
  /** Default 0.01 for SGD, 0.001 for the others, or the previous rate if the type is unchanged. */
  learningRate?: number;
  /** Added to the gradient, except in AdamW, which shrinks the weights. Default 0.01 for AdamW, 0 for the others. */
  weightDecay?: number;
  /** Scales all gradients down together when their joint L2 norm passes this. */
  clipNorm?: number;
  /** Clamps each element of the gradient to this magnitude, before `clipNorm`. */
  clipValue?: number;
  /** A layer may be in one group at most. Those in none have the factor 1. */
  layerRates?: readonly LayerRate[];
}

export interface SgdOptimizer extends OptimizerOptions {
  type: 'sgd';
  momentum?: number;
  nesterov?: boolean;
}

export interface AdamOptimizer extends OptimizerOptions {
  type: 'adam' | 'adamw';
  beta1?: number;
  beta2?: number;
  epsilon?: number;
}

export interface RmsPropOptimizer extends OptimizerOptions {
  type: 'rmsprop';
  /** The decay of the mean square: PyTorch's `alpha`. Default 0.99. */
  rho?: number;
  momentum?: number;
  epsilon?: number;
}

export type Optimizer = SgdOptimizer | AdamOptimizer | RmsPropOptimizer;

/** A length in epochs or in steps. Data in pieces has no known epoch length, so it needs `steps`. */
export interface ScheduleLength {
  epochs?: number;
  steps?: number;
}

/** Multiplies the rate by `gamma` (default 0.1) each time the given length has passed. */
export interface StepSchedule extends ScheduleLength {
  type: 'step';
  gamma?: number;
}

/** Falls along half a cosine, by default over the epochs of this `fit`, and then stays. */
export interface CosineSchedule extends ScheduleLength {
  type: 'cosine';
  minLearningRate?: number;
}

/** Rises from a 25th of the rate to all of it, then falls to a 250,000th. Momentum is not cycled. */
export interface OneCycleSchedule extends ScheduleLength {
  type: 'oneCycle';
  /** The share of the length that rises. Default 0.3. */
  warmUp?: number;
}

export type Schedule = { type: 'constant' } | StepSchedule | CosineSchedule | OneCycleSchedule;

/** Each sample draws its own changes, from the model's seed. Targets that are images or masks move with it. */
export interface Augmentation {
  /** Up to this share of the height and width, in whole pixels. */
  shift?: number;
  /** `true` means `'horizontal'`. */
  flip?: boolean | 'horizontal' | 'vertical' | 'both';
  /** Up to this many degrees either way. */
  rotate?: number;
  /** Zooms by a factor within 1 ± this. */
  scale?: number;
  /** Multiplies by a factor within 1 ± this. */
  brightness?: number;
  /** Keeps a random part of at least this share of the area, and resizes it to the whole. */
  crop?: number;
  /** Blends each sample and its targets with another of its batch, in shares from Beta(mixup, mixup). Try 0.2. */
  mixup?: number;
}

export interface EarlyStopping {
  /** Stops after this many epochs in a row without improvement. Default 3. */
  patience?: number;
  /** Default `'validationLoss'`. */
  monitor?: 'validationLoss' | 'validationAccuracy' | 'loss' | 'accuracy';
  minDelta?: number;
  /** Default `true`. */
  restoreBestWeights?: boolean;
  /**
   * A `fit` always takes over the count and the best weights of one that was cut short. With this it also goes on from
   * one that ended, and does nothing if that one stopped early. Both need it. Default `false`.
   */
  acrossFits?: boolean;
}

export interface EpochResult {
  /** Counts from 0 over the model's life. */
  epoch: number;
  /** The mean training loss. */
  loss: number;
  /** On the training batches, in 0..1; NaN for a regression. */
  accuracy: number;
  validationLoss?: number;
  validationAccuracy?: number;
  /** At the epoch's last step. */
  learningRate: number;
  seconds: number;
}

export interface Progress {
  /** The epoch and the step that ran last. Both count from 0 over the model's life. */
  epoch: number;
  step: number;
  /** The mean over the steps since the previous report. */
  loss: number;
  imagesPerSecond: number;
  /**
   * How much of this `fit` is done, in 0..1, and the time left at the recent speed of the back end in use. Null during
   * the first pass over data in pieces.
   */
  fraction: number | null;
  secondsLeft: number | null;
  /** Present in the report at an epoch's end. */
  result?: EpochResult;
}

export interface FitOptions {
  /** Default 1. An epoch that was aborted is finished first, and counts as one. */
  epochs?: number;
  /** Default 32. */
  batchSize?: number;
  /** Default `true`. */
  shuffle?: boolean;
  /** Default: the previous one, at first Adam. Another type resets its state; other settings do not. */
  optimizer?: Optimizer;
  /** Default: the previous one; at first, the one that the model's task, its last layer and the targets call for. */
  loss?: Loss | readonly OutputLoss[];
  /** Default: an unfinished one goes on. Otherwise the rate is constant. */
  schedule?: Schedule;
  /**
   * Starts a new regression's last layer at the mean and spread of the targets, and scales its rate to match, so that
   * targets of any size are learnt alike. Default: yes; with a stated `learningRate`, only for targets out of its reach;
   * with a custom loss, no.
   */
  scaleTargets?: boolean;
  /** `false` takes float images even if their scale is far from that of the earlier training data. */
  checkScale?: boolean;
  augment?: Augmentation;
  validationData?: DataSource;
  /** Holds back this share of each class, chosen by the model's seed. */
  validationSplit?: number;
  earlyStopping?: EarlyStopping;
  /**
   * Whether batch norm uses and tracks batch statistics, and dropout drops. Default: yes for layers built here, no for
   * imported ones. Frozen layers never do.
   */
  trainingMode?: boolean;
  signal?: AbortSignal;
  /**
   * Called at each epoch's end and about ten times a second between. At an epoch's end training waits for a returned
   * promise, so the callback can save a checkpoint. If it throws, `fit` stops and rejects with that error.
   */
  onProgress?: (progress: Progress) => unknown;
}

export interface History {
  epochs: EpochResult[];
  /** The loss of each step of this call. */
  stepLosses: number[];
  stoppedEarly: boolean;
  /** With `earlyStopping`: the epoch that scored best. */
  bestEpoch?: number;
}

export interface EvaluateOptions {
  batchSize?: number;
  /** Default: the loss of the latest `fit`. */
  loss?: Loss | readonly OutputLoss[];
  /** `false` takes float images even if their scale is far from that of the training data. */
  checkScale?: boolean;
  signal?: AbortSignal;
}

/** A figure whose denominator is zero is 0. */
export interface ClassFigures {
  label: string;
  /** How many samples, or pixels, truly belong to the class. */
  support: number;
  precision: number;
  recall: number;
  f1: number;
}

export interface Evaluation {
  loss: number;
  /** In 0..1. For tags, the share of right answers among all samples and tags. NaN for a regression. */
  accuracy: number;
  /** `confusion[true class][predicted class]`; empty for tags and for a regression. */
  confusion: number[][];
  /** One for each class or tag; none for a regression. */
  classes: ClassFigures[];
  /**
   * If the loss is a list: each entry's own figures, without its weight. `loss` above is then their weighted sum, and
   * the other figures are those of the first entry that classifies.
   */
  losses?: OutputEvaluation[];
}

export interface OutputEvaluation extends Omit<Evaluation, 'losses'> {
  output: string;
}
