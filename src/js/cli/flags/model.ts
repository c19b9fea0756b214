// The flags that say how to open a model file, and the opening itself.
import { type Command, Option } from 'commander';
import { RECIPE_CHOICES, RECIPES } from '../../checks/preprocessing.js';
import { DEVICE_NAMES } from '../../devices/table.js';
import {
  load,
  type LoadOptions,
  type Model,
  type ModelOptions,
  type ModelTask,
  type Preprocessing,
  type PreprocessingName,
  presets,
} from '../../index.js';
import { usageError } from '../failure.js';
import { note } from '../terminal.js';
import { readText } from '../user-files.js';
import { numbers, positiveInteger, ratio } from './values.js';

/** Where the model runs. */
export type EngineFlags = Pick<ModelOptions, 'backend' | 'threads'>;

export interface ModelFlags extends EngineFlags {
  labels?: string;
  preprocessing?: PreprocessingName;
  pixelScale?: number;
  mean?: number | number[];
  std?: number | number[];
  bgr?: boolean;
  task?: ModelTask;
  plain?: boolean;
}

export type PresetName = keyof typeof presets;

export const DEFAULT_PRESET: PresetName = 'lenet';

export const presetFlag = () =>
  new Option('-p, --preset <name>', `a ready-made network (default: ${DEFAULT_PRESET})`).choices(Object.keys(presets));

export const threadsFlag = () =>
  new Option('--threads <count>', 'the most threads to use (default: one for each core)').argParser(positiveInteger);

export const backendFlag = () =>
  new Option('--backend <name>', 'where the model runs (default: auto, the fastest)').choices([
    'auto',
    ...DEVICE_NAMES,
  ]);

export const engineOptionsOf = ({ backend, threads }: EngineFlags): EngineFlags => ({ backend, threads });

/** Has the reason printed if work leaves the back end that was named, as when a GPU's results are wrong. */
export function notingFallback(model: Model, { backend = 'auto' }: EngineFlags): Model {
  let noted: string | undefined;
  model.addEventListener('backendchange', () => {
    const reason = backend === 'auto' || model.backend === backend ? undefined : model.choice?.reason;
    if (reason && reason !== noted) note(`warning: ${(noted = reason)}`);
  });
  return model;
}

export const plainFlag = () => new Option('--plain', 'read the file as plain ONNX, without its checksum and labels');

export const labelsFlag = () => new Option('--labels <file>', 'the names of the classes, one on each line');

export function addModelFlags(command: Command): Command {
  const task = new Option('--task <kind>', "what the model's output stands for, if it does not say");
  command.optionsGroup('Model:').addOption(backendFlag()).addOption(threadsFlag()).addOption(labelsFlag());
  command.addOption(task.choices(['class', 'tags', 'values', 'map']));
  return addPreprocessingFlags(command).addOption(plainFlag());
}

export function addPreprocessingFlags(command: Command): Command {
  const recipe = new Option('--preprocessing <name>', "how another tool's model takes pixels")
    .choices(Object.keys(RECIPES))
    .conflicts(['pixelScale', 'mean', 'std', 'bgr']);
  return command
    .addOption(recipe)
    .option('--pixel-scale <factor>', 'or in numbers: it takes (pixel * factor - mean) / std', ratio)
    .option('--mean <values>', 'one number, or one for each channel', numbers)
    .option('--std <values>', 'one number, or one for each channel', numbers)
    .option('--bgr', 'the model takes blue first');
}

/** A name that comes again gets its index: ImageNet has two classes called "crane". */
export function labelsOf({ labels }: ModelFlags): string[] | undefined {
  if (labels === undefined) return undefined;
  const names = readText(labels)
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter((line) => line !== '');
  return names.map((name, index) => (names.indexOf(name) < index ? `${name} (${index})` : name));
}

export function preprocessingOf(flags: ModelFlags): Preprocessing | undefined {
  const { preprocessing, pixelScale: scale, mean, std, bgr } = flags;
  if (preprocessing) return RECIPES[preprocessing].steps;
  if (scale === undefined && (mean ?? std ?? bgr) !== undefined) {
    throw usageError('--mean, --std and --bgr need --pixel-scale, such as 1/255 or 1.');
  }
  return scale === undefined ? undefined : { scale, mean, std, channelOrder: bgr ? 'bgr' : 'rgb' };
}

export async function openModel(path: string, flags: ModelFlags, options?: LoadOptions): Promise<Model> {
  const { plain, task } = flags;
  const model = await load(path, {
    ...engineOptionsOf(flags),
    plain,
    task,
    preprocessing: preprocessingOf(flags),
    labels: labelsOf(flags),
    ...options,
  });
  return notingFallback(model, flags);
}

export function requirePreprocessing(model: Model): void {
  if (model.preprocessing) return;
  throw usageError(
    'The model does not say how pixels become its input. State that with --preprocessing, or in numbers with ' +
      `--pixel-scale, --mean, --std and --bgr. ${RECIPE_CHOICES}`,
  );
}

/** For one sample. Free sizes after the batch take those of `given` in turn; undefined if these are too few. */
export function inputShapesOf(model: Model, given: readonly number[] = []): Record<string, number[]> | undefined {
  const shapes = model.inputs.map(({ name, shape }) => {
    const free = [...given];
    return [name, shape.map((size, axis) => size ?? (axis === 0 ? 1 : (free.shift() ?? NaN)))] as const;
  });
  return shapes.some(([, shape]) => shape.includes(NaN)) ? undefined : Object.fromEntries(shapes);
}

export async function withModel<Result>(
  opening: Promise<Model>,
  work: (model: Model) => Promise<Result>,
): Promise<Result> {
  const model = await opening;
  try {
    return await work(model);
  } finally {
    await model.dispose();
  }
}
