// What the package knows of a model beside its graph and weights, and how that is kept in the file's metadata.
// The keys and their contents are a stored format: see docs/formats.md.
import { boolean, type Check, finite, integer, list, object, oneOf, plainObject, string } from '../checks/check.js';
import { parseJson } from '../checks/json.js';
import type { NamedLayer } from '../checks/layers.js';
import { labels, randomSeed, seed } from '../checks/model.js';
import { preprocessingSteps as preprocessing } from '../checks/preprocessing.js';
import { loss, optimizer } from '../checks/training.js';
import type { LossSettings, OptimizerSettings, ScheduleSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Preprocessing } from '../types.js';

export interface TrainingTraits {
  optimizer?: OptimizerSettings;
  schedule?: ScheduleSettings;
  /** How many samples an epoch has, if known: an aborted one can go on only over as many. */
  epochSamples?: number;
}

/** What a loader of 'convlet/tasks' was told of the model, so that the saved file needs no options. */
export interface LoaderSettings {
  format?: string;
  resize?: 'crop' | 'stretch';
  size?: number[];
}

export interface Traits {
  seed: number;
  labels: string[] | null;
  preprocessing: Preprocessing | null;
  /** The layers that were built here; `isImported` if the graph has other nodes too. */
  layers: NamedLayer[];
  isImported: boolean;
  frozen: Set<string>;
  loss: LossSettings;
  training: TrainingTraits;
  /** The application's own metadata. */
  notes: Record<string, string>;
  loader?: LoaderSettings;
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
    loss: { type: 'crossEntropy' },
    training: {},
    notes: {},
  };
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
    description: { layers: traits.layers, imported: traits.isImported, frozen: [...traits.frozen], loss: traits.loss },
    training: withTrainingState ? traits.training : null,
    loader: traits.loader ?? null,
  };
  const present = Object.entries(ours).filter(([, value]) => value !== null);
  return [
    ...Object.entries(traits.notes),
    ...present.map(([key, value]): [string, string] => [PREFIX + key, JSON.stringify(value)]),
  ];
}

const storedLayer: Check<NamedLayer> = (value, where) => {
  const layer = plainObject(value, where);
  return { ...layer, name: string(layer.name, where), type: string(layer.type, where) } as NamedLayer;
};

const storedDescription = object({ layers: list(storedLayer), imported: boolean, frozen: list(string), loss }, {});

const storedSchedule = object(
  { type: oneOf('constant', 'step', 'cosine', 'oneCycle') },
  { start: finite, steps: finite, gamma: finite, minLearningRate: finite, warmUp: finite },
);

const storedTraining = object(
  {},
  { optimizer: optimizer as Check<OptimizerSettings>, schedule: storedSchedule, epochSamples: integer(0, 2 ** 48) },
);

const storedLoader = object({}, { format: string, resize: oneOf('crop', 'stretch'), size: list(integer(1), 2, 2) });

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
    loss: description?.loss ?? defaults.loss,
    training: read('training', storedTraining) ?? {},
    notes: Object.fromEntries([...metadata].filter(([key]) => !key.startsWith(PREFIX))),
    loader: read('loader', storedLoader),
  };
}
