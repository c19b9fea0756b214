// What the package knows of a model beside its graph and weights, and how that is kept in the file's metadata.
// The keys and their contents are a stored format: see docs/formats.md.
import {
  boolean,
  type Check,
  finite,
  integer,
  list,
  object,
  oneOf,
  plainObject,
  positive,
  string,
} from '../checks/check.js';
import { parseJson } from '../checks/json.js';
import type { NamedLayer } from '../checks/layers.js';
import { labels, randomSeed, seed, task } from '../checks/model.js';
import { preprocessingSteps as preprocessing } from '../checks/preprocessing.js';
import { loss, optimizer, type WeightedLoss, weightedLosses } from '../checks/training.js';
import type { LossSettings, OptimizerSettings, ScheduleSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { StoppingState } from '../host/early-stopping.js';
import type { ModelTask, Preprocessing } from '../types.js';

/** A layer whose learning rate has a factor for each of its outputs. */
export interface ScaledLayer {
  layer: string;
  factors: number[];
}

export interface TrainingTraits {
  optimizer?: OptimizerSettings;
  schedule?: ScheduleSettings;
  /** The epoch at which the `fit` that gave the schedule was to end. */
  scheduledUntil?: number;
  /** How many samples an epoch has, if known: an aborted epoch is resumed only on data of the same size. */
  epochSamples?: number;
  scaledLayer?: ScaledLayer;
}

export interface Range {
  min: number;
  max: number;
}

/** What the training inputs were, and their range as the network saw them. Masks have only black and white. */
export interface InputScale extends Range {
  kind: 'pixels' | 'masks' | 'values';
}

export const rangeText = ({ min, max }: Range): string =>
  `${Number(min.toPrecision(3))} to ${Number(max.toPrecision(3))}`;

export const learntText = (inputs: InputScale): string => `The model learnt from inputs of ${rangeText(inputs)}`;

/** How a publisher's image processor resizes an image, and then crops it. Pairs are a height and a width. */
export interface Framing {
  /** Pillow's filter of that name, or Chromium's on a canvas, with which a size by `shortSide` is rounded up. */
  filter: 'nearest' | 'bilinear' | 'bicubic' | 'lanczos' | 'canvas';
  /** The image is stretched to this. Otherwise it keeps its proportions, and without the next two also its size. */
  size?: number[];
  /** It gets the largest size that fits within this. */
  within?: number[];
  /** Its short side gets this length, unless the other would then pass `longSide`. */
  shortSide?: number;
  longSide?: number;
  /** The sides are rounded down to multiples of this. */
  step?: number;
  /** The middle is taken. Black fills what a smaller image leaves. */
  crop?: number[];
  /** Whether a crop that would start in the middle of a pixel starts at an even one, and not at the lower one. */
  roundsToEven?: boolean;
}

/** What a loader of 'convlet/tasks' was told of the model, so that the saved file needs no options. */
export interface LoaderSettings {
  format?: string;
  resize?: 'crop' | 'stretch';
  size?: number[];
  framing?: Framing;
  keypointShape?: number[];
}

export interface Traits {
  seed: number;
  labels: string[] | null;
  preprocessing: Preprocessing | null;
  /** Whether the preprocessing is only the default, which neither the user nor training on pixels has confirmed. */
  assumesPreprocessing?: boolean;
  inputs?: InputScale;
  /** Of a regression's target images, as the network saw them. */
  targets?: Range;
  outputPixels?: Preprocessing;
  /** Stated, or settled by a `fit`. */
  task?: ModelTask;
  /** The layers that were built here; `isImported` if the graph has other nodes too. */
  layers: NamedLayer[];
  isImported: boolean;
  frozen: Set<string>;
  /** That of the first output. */
  loss?: LossSettings;
  /** Set if the latest `fit` was given a list of losses. */
  losses?: WeightedLoss[];
  training: TrainingTraits;
  stopping?: StoppingState;
  /** The application's own metadata. */
  notes: Record<string, string>;
  loader?: LoaderSettings;
  /** Whether its file holds the weights as half floats. The engine takes that from the metadata. */
  savesHalves?: boolean;
}

export function frozenNames(layers: Traits['layers']): string[] {
  return layers.filter(({ trainable }) => trainable === false).map(({ name }) => name);
}

/** Takes what the user states in place of what the traits hold. */
export function withStated(traits: Traits, stated: Partial<Pick<Traits, 'labels' | 'preprocessing' | 'task'>>): Traits {
  const isOtherTask = stated.task !== undefined && stated.task !== 'map' && stated.task !== traits.task;
  return {
    ...traits,
    ...stated,
    assumesPreprocessing: traits.assumesPreprocessing && !stated.preprocessing,
    loss: isOtherTask ? undefined : traits.loss,
    losses: isOtherTask ? undefined : traits.losses,
  };
}

/** Copies into the model's traits what checking a `fit`'s data has written into a draft of them. */
export function keepSettled(traits: Traits, draft: Traits): void {
  const { labels, preprocessing, assumesPreprocessing, inputs, targets, outputPixels, task, loss, losses } = draft;
  Object.assign(traits, {
    labels,
    preprocessing,
    assumesPreprocessing,
    inputs,
    targets,
    outputPixels,
    task,
    loss,
    losses,
  });
}

export const PREFIX = 'convlet.';

// For other runtimes; Convlet itself always treats images this way.
const IMAGE_HANDLING = { resize: 'pillow-bilinear', transparency: 'over-white', grey: 'pillow-luma' };

export function defaultTraits(): Traits {
  return {
    seed: randomSeed(),
    labels: null,
    preprocessing: null,
    layers: [],
    isImported: true,
    frozen: new Set(),
    training: {},
    notes: {},
  };
}

/** So that a file that is opened and saved again keeps its bytes. */
function inKeyOrder(_: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function traitsToMetadata(traits: Traits, withTrainingState: boolean): [string, string][] {
  const ours = {
    seed: traits.seed,
    labels: traits.labels,
    preprocessing: traits.preprocessing && {
      mean: 0,
      std: 1,
      channelOrder: 'rgb',
      ...traits.preprocessing,
      ...IMAGE_HANDLING,
    },
    task: traits.task,
    inputs: traits.inputs,
    targets: traits.targets,
    outputPixels: traits.outputPixels,
    description: {
      layers: traits.layers,
      imported: traits.isImported,
      frozen: [...traits.frozen],
      loss: traits.loss,
      losses: traits.losses,
      assumesPreprocessing: traits.assumesPreprocessing || undefined,
    },
    training: withTrainingState ? traits.training : null,
    stopping: withTrainingState ? traits.stopping : null,
    loader: traits.loader,
    precision: traits.savesHalves ? 'float16' : null,
  };
  const present = Object.entries(ours).filter(([, value]) => value != null);
  return [
    ...Object.entries(traits.notes),
    ...present.map(([key, value]): [string, string] => [PREFIX + key, JSON.stringify(value, inKeyOrder)]),
  ];
}

const storedLayer: Check<NamedLayer> = (value, where) => {
  const layer = plainObject(value, where);
  return { ...layer, name: string(layer.name, where), type: string(layer.type, where) } as NamedLayer;
};

const storedDescription = object(
  { layers: list(storedLayer), imported: boolean, frozen: list(string) },
  { loss, losses: weightedLosses, assumesPreprocessing: boolean },
);

const storedSchedule = object(
  { type: oneOf('constant', 'step', 'cosine', 'oneCycle') },
  { start: finite, steps: finite, gamma: finite, minLearningRate: finite, warmUp: finite },
);

const count = integer(0, 2 ** 48);

const storedTraining = object(
  {},
  {
    optimizer: optimizer as Check<OptimizerSettings>,
    schedule: storedSchedule,
    scheduledUntil: count,
    epochSamples: count,
    scaledLayer: object({ layer: string, factors: list(positive, 1) }, {}),
  },
);

const storedStopping = object(
  { watched: string, epochsWaited: count, hasEnded: boolean },
  { best: object({ epoch: count, score: finite }, {}) },
);

const storedInputs = object({ kind: oneOf('pixels', 'masks', 'values'), min: finite, max: finite }, {});

export const imageSide = integer(1, 2 ** 15);
const sides = list(imageSide, 2, 2);

const storedFraming = object(
  { filter: oneOf('nearest', 'bilinear', 'bicubic', 'lanczos', 'canvas') },
  {
    size: sides,
    within: sides,
    shortSide: imageSide,
    longSide: imageSide,
    step: imageSide,
    crop: sides,
    roundsToEven: boolean,
  },
);

export const keypointShape: Check<number[]> = (value, where) => {
  const [count, fields] = list(integer(1), 2, 2)(value, where);
  return [count, integer(2, 3)(fields, `${where}[1]`)];
};

const storedLoader = object(
  {},
  {
    format: string,
    resize: oneOf('crop', 'stretch'),
    size: list(integer(1), 2, 2),
    framing: storedFraming,
    keypointShape,
  },
);

const storedPreprocessing: Check<Preprocessing> = (value, where) =>
  preprocessing(
    Object.fromEntries(Object.entries(plainObject(value, where)).filter(([key]) => !(key in IMAGE_HANDLING))),
    where,
  );

/** A stored seed wins over `fallbackSeed`, since an epoch under way can go on only in its own order. */
export function traitsFromMetadata(metadata: Map<string, string>, fallbackSeed?: number): Traits {
  function read<T>(key: string, check: Check<T>): T | undefined {
    const text = metadata.get(PREFIX + key);
    try {
      return text === undefined ? undefined : check(parseJson(text), PREFIX + key);
    } catch (cause) {
      throw new ConvletError(
        'INVALID_MODEL',
        `The model's metadata ${PREFIX}${key} is damaged: ${(cause as Error).message}`,
        { cause },
      );
    }
  }
  const defaults = defaultTraits();
  const description = read('description', storedDescription);
  return {
    seed: read('seed', seed) ?? fallbackSeed ?? defaults.seed,
    labels: read('labels', labels) ?? null,
    preprocessing: read('preprocessing', storedPreprocessing) ?? null,
    layers: description?.layers ?? [],
    isImported: description?.imported ?? true,
    frozen: new Set(description?.frozen),
    assumesPreprocessing: description?.assumesPreprocessing,
    inputs: read('inputs', storedInputs),
    targets: read('targets', object({ min: finite, max: finite }, {})),
    outputPixels: read('outputPixels', preprocessing),
    task: read('task', task),
    loss: description?.loss,
    losses: description?.losses,
    training: read('training', storedTraining) ?? {},
    stopping: read('stopping', storedStopping),
    notes: Object.fromEntries([...metadata].filter(([key]) => !key.startsWith(PREFIX))),
    loader: read('loader', storedLoader),
    savesHalves: read('precision', oneOf('float16')) !== undefined,
  };
}
