// What training minimises. docs/losses.md gives the arithmetic.

export interface CrossEntropyLoss {
  /** With one output unit, `'crossEntropy'` means `'binaryCrossEntropy'`. */
  type: 'crossEntropy' | 'binaryCrossEntropy';
  labelSmoothing?: number;
  /** One weight for each class. */
  classWeights?: readonly number[];
  /** Targets of this value count in neither the loss nor the accuracy. */
  ignoreIndex?: number;
}

/** One less the soft Dice coefficient of each class over the whole batch, averaged over the classes. */
export interface DiceLoss {
  type: 'dice';
  /** Targets of this value count in neither the loss nor the accuracy. */
  ignoreIndex?: number;
  /** A softmax over classes, or a sigmoid for each tag. Default: tags if the model or the data show that. */
  targetKind?: 'classes' | 'tags';
}

/** Cross-entropy times `(1 - p) ** gamma`, where `p` is the probability given to the right answer. */
export interface FocalLoss extends Omit<DiceLoss, 'type'> {
  type: 'focal';
  /** Default 2. */
  gamma?: number;
  /** For tags and one output: the weight of a yes, and 1 less that of a no. For classes: one for each. Default: none. */
  alpha?: number | readonly number[];
}

/** Half the squared error up to `delta` (default 1), and linear beyond. */
export interface HuberLoss {
  type: 'huber';
  delta?: number;
}

/** Reductions are over all of a sample's values, or with `Last` over their last axis. Comparisons give 1 or 0. */
export type Formula =
  | number
  | 'output'
  | 'logits'
  | 'target'
  | readonly ['neg' | 'abs' | 'floor' | 'sqrt' | 'exp' | 'log' | 'sigmoid' | 'tanh' | 'erf' | 'detach', Formula]
  | readonly ['sum' | 'mean' | 'max' | 'sumLast' | 'meanLast' | 'maxLast' | 'softmax' | 'logSoftmax', Formula]
  | readonly ['add' | 'sub' | 'mul' | 'div' | 'pow' | 'minimum' | 'maximum', Formula, Formula]
  | readonly ['less' | 'greater' | 'equal', Formula, Formula]
  | readonly ['select' | 'clamp', Formula, Formula, Formula];

/** The mean of the values that the formula gives. */
export interface CustomLoss {
  type: 'custom';
  formula: Formula;
  /**
   * With `'classes'`, an index reaches the formula as a 1 among zeros. Classes and tags have an accuracy.
   * Default: what the data or the model show, and else `'values'`.
   */
  targetKind?: 'classes' | 'tags' | 'values';
}

export type LossOptions = CrossEntropyLoss | FocalLoss | DiceLoss | { type: 'mse' | 'l1' } | HuberLoss | CustomLoss;

export type Loss = 'crossEntropy' | 'binaryCrossEntropy' | 'focal' | 'dice' | 'mse' | 'l1' | 'huber' | LossOptions;

/** One part of a weighted sum of losses. */
export type OutputLoss = LossOptions & {
  /** The name of the output that it reads, and of its targets. Default: the first output. */
  output?: string;
  /** Default 1. */
  weight?: number;
};
