// Gathers the model and the data of a run, new or resumed.
import type { DataPart, LabelledData } from '../../data/index.js';
import { ConvletError, type Model, type ModelDescription, presets, sequential } from '../../index.js';
import { usageError } from '../failure.js';
import { partsOf, readWithFlags } from '../flags/data.js';
import { DEFAULT_PRESET, labelsOf, type ModelFlags, openModel, type PresetName } from '../flags/model.js';
import { readForModel } from '../model-data.js';
import { readText } from '../user-files.js';
import { fingerprintOf, readRecord, type RunRecord } from './record.js';
import type { Settings } from './settings.js';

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
  if ((flags.pixelScale ?? flags.mean ?? flags.std ?? flags.bgr ?? flags.plain) !== undefined) {
    throw usageError('--pixel-scale, --mean, --std, --bgr and --plain are for a trained model, given to --model.');
  }
  const { input } = description;
  const shape = Array.isArray(input) && input.every(Number.isInteger) ? (input as number[]) : settings.shape;
  const labels = labelsOf(flags) ?? description.labels;
  const data = await readWithFlags(paths, settings, { part: trainingPart(parts, settings), shape, labels });
  const isClassifier = settings.loss === 'cross-entropy';
  if (isClassifier && data.labels.length < 2) {
    const found =
      data.labels.length === 0 ? 'targets that are no classes; a regression needs --loss mse or l1' : 'only one class';
    throw new ConvletError('INVALID_DATA', `The data has ${found}.`);
  }
  const outputs = 'data' in data.targets ? data.targets.shape.at(-1)! : 1;
  const complete = {
    input: data.inputs.shape.slice(1),
    ...description,
    layers: flags.model
      ? description.layers!
      : presets[flags.preset ?? DEFAULT_PRESET](isClassifier ? data.labels.length : outputs),
    labels: isClassifier ? data.labels : undefined,
    seed: settings.seed ?? description.seed,
  };
  return [await sequential(complete, { threads: flags.threads }), data];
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
    return { record, training, ...(await readHeldOut(model, record, parts)) };
  });
}

/** `paths` and `changes` replace what the checkpoint remembers: for data that has moved, and for more epochs. */
export async function resumedRun(
  checkpoint: string,
  paths: string[],
  changes: Partial<Settings>,
  threads?: number,
): Promise<Run> {
  const model = await openModel(checkpoint, { threads });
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
    const training = await readForModel(model, record.data, record.settings, trainingPart(parts, record.settings));
    if (fingerprintOf(training) !== record.fingerprint) {
      throw new ConvletError(
        'INVALID_DATA',
        `The data is not what ${checkpoint} was trained on, so its run cannot go on. ` +
          'To train it on other data, give it to --model in place of --resume.',
      );
    }
    return { record, training, ...(await readHeldOut(model, record, parts)) };
  });
}
