// Gathers the model and the data of a run, new or resumed.
import type { DataPart, LabelledData } from '../../data/index.js';
import { ConvletError, type Model, type ModelDescription, sequential } from '../../index.js';
import { usageError } from '../failure.js';
import { partsOf, readWithFlags } from '../flags/data.js';
import {
  type EngineFlags,
  engineOptionsOf,
  labelsOf,
  type ModelFlags,
  notingFallback,
  openModel,
  preprocessingOf,
  type PresetName,
} from '../flags/model.js';
import { listLabels } from '../format.js';
import { outputUnits, readForModel } from '../model-data.js';
import { readText } from '../user-files.js';
import { defaultLayers } from './networks.js';
import { fingerprintOf, readRecord, type RunRecord } from './record.js';
import { isRegression, type Settings } from './settings.js';

export interface NetworkFlags extends ModelFlags {
  preset?: PresetName;
  model?: string;
}

export interface Run {
  model: Model;
  record: RunRecord;
  training: LabelledData;
  validation?: LabelledData;
  /** Scored once, at the end, so that it has no say in the training. */
  test?: LabelledData;
}

/** Undefined for a file of weights, as opposed to a list of layers. */
function readDescription(path: string): Partial<ModelDescription> | undefined {
  if (!/\.json$/i.test(path)) return undefined;
  let parsed: unknown;
  try {
    parsed = JSON.parse(readText(path));
  } catch (cause) {
    if (!(cause instanceof SyntaxError)) throw cause;
    throw new ConvletError('INVALID_MODEL', `${path} is not valid JSON: ${cause.message}`, { cause });
  }
  if (Array.isArray(parsed)) return { layers: parsed as ModelDescription['layers'] };
  if (typeof parsed === 'object' && parsed !== null) return 'modelTopology' in parsed ? undefined : parsed;
  throw new ConvletError('INVALID_MODEL', `${path} must hold a list of layers, or an object with "layers".`);
}

const trainingPart = (parts: DataPart[], settings: Settings) =>
  settings.part ?? (parts.length > 1 ? parts[0] : undefined);

async function buildModel(
  description: Partial<ModelDescription>,
  paths: string[],
  parts: DataPart[],
  settings: Settings,
  flags: NetworkFlags,
): Promise<[Model, LabelledData]> {
  if (flags.plain) throw usageError('--plain is for a trained model, given to --model.');
  const { input } = description;
  const shape = Array.isArray(input) && input.every(Number.isInteger) ? (input as number[]) : settings.shape;
  const labels = labelsOf(flags) ?? description.labels;
  const data = await readWithFlags(paths, settings, { part: trainingPart(parts, settings), shape, labels });
  const complete = {
    input: data.inputs.shape.slice(1),
    ...description,
    layers: flags.model ? description.layers! : defaultLayers(data, settings, flags),
    labels: isRegression(settings) || flags.task === 'values' ? undefined : labels,
    task: flags.task ?? description.task,
    preprocessing: preprocessingOf(flags) ?? description.preprocessing,
    seed: settings.seed ?? description.seed,
  };
  return [notingFallback(await sequential(complete, engineOptionsOf(flags)), flags), data];
}

/** `fit` accepts fewer numbered classes than outputs. For a whole run, that means the model was made for other data. */
function requireOutputForEachClass(model: Model, { labels }: LabelledData, settings: Settings): void {
  const units = outputUnits(model);
  if (model.labels || labels.length === 0 || isRegression(settings)) return;
  if (!units || units === 1 || units === labels.length) return;
  throw new ConvletError(
    'SHAPE_MISMATCH',
    `The data has ${labels.length} classes (${listLabels(labels)}), but the model has ${units} outputs. Give a model ` +
      'with an output for each class, or name all of its classes with --labels.',
  );
}

async function readHeldOut(model: Model, { data, settings }: RunRecord, parts: DataPart[]) {
  const others = parts.filter((part) => part !== trainingPart(parts, settings) && parts.length > 1 && !settings.arrays);
  const readPart = (part: DataPart) => (others.includes(part) ? readForModel(model, data, settings, part) : undefined);
  let validation: LabelledData | undefined;
  if (settings.validation) {
    const given = await partsOf(settings.validation, settings);
    const part = given.length > 1 ? given.find((name) => name !== 'train') : undefined;
    validation = await readForModel(model, settings.validation, settings, part);
  } else if (!settings.validationSplit) {
    validation = await readPart('validation');
  }
  if (settings.patience !== undefined && !validation && !settings.validationSplit) {
    throw usageError('--patience needs --validation or --validation-split, or data with a validation part.');
  }
  return { validation, test: await readPart('test') };
}

/** The model is the caller's to dispose of, unless this fails. */
async function completing(model: Model, complete: () => Promise<Omit<Run, 'model'>>): Promise<Run> {
  try {
    return { model, ...(await complete()) };
  } catch (error) {
    await model.dispose();
    throw error;
  }
}

export async function newRun(paths: string[], settings: Settings, flags: NetworkFlags): Promise<Run> {
  const description = flags.model === undefined ? {} : readDescription(flags.model);
  const parts = await partsOf(paths, settings);
  const [model, data] = description
    ? await buildModel(description, paths, parts, settings, flags)
    : [await openModel(flags.model!, flags, { seed: settings.seed })];
  return completing(model, async () => {
    const training = data ?? (await readForModel(model, paths, settings, trainingPart(parts, settings)));
    const record = { data: paths, fingerprint: fingerprintOf(training), start: { ...model.trained }, settings };
    requireOutputForEachClass(model, training, settings);
    return { record, training, ...(await readHeldOut(model, record, parts)) };
  });
}

/** Version 1 recorded no kinds, and read some arrays otherwise. The reading that gives its fingerprint is kept. */
const FIRST_VERSION_READINGS: Partial<Settings>[] = [
  { inputKind: 'pixels' },
  { inputKind: 'values' },
  { targetKind: 'classes' },
  { targetKind: 'values' },
];

async function readAsRecorded(model: Model, record: RunRecord, parts: DataPart[]): Promise<LabelledData | undefined> {
  let failure: ConvletError | undefined;
  for (const reading of [{}, ...(record.isOfFirstVersion ? FIRST_VERSION_READINGS : [])]) {
    const settings = { ...record.settings, ...reading };
    try {
      const data = await readForModel(model, record.data, settings, trainingPart(parts, settings));
      if (fingerprintOf(data) !== record.fingerprint) continue;
      record.settings = settings;
      if (
        reading.targetKind !== 'classes' ||
        !('data' in data.targets) ||
        model.task !== 'map' ||
        !isRegression(settings)
      )
        return data;
      // Version 1 read images of whole numbers as masks, and a regression learnt them as they were.
      record.settings = { ...settings, targetKind: 'values' };
      const values = await readForModel(model, record.data, record.settings, trainingPart(parts, settings));
      record.fingerprint = fingerprintOf(values);
      return values;
    } catch (error) {
      if (!(error instanceof ConvletError)) throw error;
      if (Object.keys(reading).length === 0) failure = error;
    }
  }
  if (failure) throw failure;
  return undefined;
}

/** `paths` and `changes` replace what the checkpoint remembers: for data that has moved, and for more epochs. */
export async function resumedRun(
  checkpoint: string,
  paths: string[],
  changes: Partial<Settings>,
  flags: EngineFlags,
): Promise<Run> {
  const model = await openModel(checkpoint, engineOptionsOf(flags));
  return completing(model, async () => {
    const stored = readRecord(model, checkpoint);
    const record = {
      ...stored,
      data: paths.length > 0 ? paths : stored.data,
      settings: { ...stored.settings, ...changes },
    };
    const parts = await partsOf(record.data, record.settings).catch((error: unknown) => {
      if (paths.length > 0 || !(error instanceof ConvletError) || error.code !== 'IO_ERROR') throw error;
      throw new ConvletError(error.code, `${error.message} If the data has moved, give its new place as well.`);
    });
    const training = await readAsRecorded(model, record, parts);
    if (!training) {
      throw new ConvletError(
        'INVALID_DATA',
        `The data is not what ${checkpoint} was trained on, so its run cannot go on. ` +
          'To train it on other data, give it to --model in place of --resume.',
      );
    }
    return { record, training, ...(await readHeldOut(model, record, parts)) };
  });
}
