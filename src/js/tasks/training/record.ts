// The plan of a run and how far it has come. A checkpoint is a saved model with this in its metadata, which makes it a
// stored format: see docs/formats.md.
import {
  type Check,
  finite,
  fraction,
  integer,
  list,
  object,
  oneOf,
  positive,
  record,
  string,
} from '../../checks/check.js';
import { parseJson } from '../../checks/json.js';
import { seed } from '../../checks/model.js';
import { batchSize, optimizer } from '../../checks/training.js';
import type { OptimizerSettings } from '../../engine/module.js';
import { ConvletError } from '../../errors.js';
import type { Core } from '../../model/core.js';
import { statedPreprocessing } from '../../model/feeds.js';
import { PREFIX, traitsToMetadata } from '../../model/traits.js';
import { flip } from './options.js';
import type { PhotoEpoch, TrainingPhase } from './types.js';

export const RECORD_KEY = `${PREFIX}recipe`;
const VERSION = 1;

export interface Phase {
  name: TrainingPhase;
  epochs: number;
  /** The tensors up to which the model is frozen. */
  border: string[];
  /** The layers that learn, each with its multiple of the optimiser's rate. */
  rates: Record<string, number>;
  /** The batch norm and dropout nodes that behave as in training. */
  trainingNodes: string[];
  optimizer: OptimizerSettings;
  /** How many views of each photo are cached and repeated. With 0, each epoch draws new ones. */
  views: number;
}

export interface RunRecord {
  call: string;
  seed: number;
  validationSplit: number;
  /** Of the photos' names and annotations. */
  photosHash: number;
  /** Of the backbone's name or path, and of its stated preprocessing. */
  backboneHash: number;
  batchSize: number;
  flip: boolean | 'both';
  /** As in the recipe's Head. */
  outputs: string[];
  fixed: string[];
  phases: Phase[];
  epochs: PhotoEpoch[];
  /** The epoch whose weights are kept, and the highest score so far. */
  best?: { epoch: number; score: number };
}

const count = integer(0);
const phaseName = oneOf('head', 'fineTune');
const phase = object(
  {
    name: phaseName,
    epochs: integer(1),
    border: list(string, 1),
    rates: record(positive),
    trainingNodes: list(string),
    optimizer: optimizer as Check<OptimizerSettings>,
    views: count,
  },
  {},
);
/** JSON has null for a figure that could not be taken. */
const figure: Check<number> = (value, where) => (value === null ? NaN : finite(value, where));
const epoch = object({ epoch: count, phase: phaseName, loss: finite }, { validation: record(figure) });
const storedRecord: Check<RunRecord> = object(
  {
    call: string,
    seed,
    validationSplit: fraction,
    photosHash: seed,
    backboneHash: seed,
    batchSize,
    flip,
    outputs: list(string, 1),
    fixed: list(string),
    phases: list(phase, 1),
    epochs: list(epoch),
  },
  { best: object({ epoch: count, score: finite }, {}) },
);

export const epochCount = ({ phases }: RunRecord): number => phases.reduce((sum, { epochs }) => sum + epochs, 0);

export function readRecord(metadata: Map<string, string>): RunRecord {
  const text = metadata.get(RECORD_KEY);
  if (text === undefined) {
    throw new ConvletError('INVALID_OPTION', 'The file to resume is no checkpoint of a run on photos.');
  }
  const { version, ...stored } = parseJson(text) as Record<string, unknown>;
  if (version === VERSION) return storedRecord(stored, RECORD_KEY);
  throw new ConvletError(
    'UNSUPPORTED',
    `The checkpoint is of version ${String(version)}. Update Convlet to resume it.`,
  );
}

export function saveCheckpoint(core: Core, run: RunRecord): Promise<Uint8Array> {
  const metadata = traitsToMetadata({ ...core.traits, preprocessing: statedPreprocessing(core) }, true);
  return core.link.ask('save', [...metadata, [RECORD_KEY, JSON.stringify({ version: VERSION, ...run })]], true);
}
