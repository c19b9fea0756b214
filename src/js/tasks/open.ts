// Opens a task's model, and gathers what is known of it: from the options, then the file's metadata, then its hash, then
// the files beside it.
import { whileEngineStarts } from '../bridge/connection.js';
import { type Check, describe, integer, list, object, oneOf, satisfying, string } from '../checks/check.js';
import { labels, modelFields, sourceFields } from '../checks/model.js';
import { preprocessing, RECIPE_CHOICES, RECIPES } from '../checks/preprocessing.js';
import { shapeText } from '../checks/tensor.js';
import { ConvletError } from '../errors.js';
import type { ImageShape } from '../images/prepare.js';
import { openFiles } from '../load.js';
import { type Core, cores } from '../model/core.js';
import { imageInputShape } from '../model/feeds.js';
import { type LoaderSettings, PREFIX } from '../model/traits.js';
import { type ModelFiles, readModelFiles } from '../sources/model-files.js';
import type { Model, ModelSource } from '../types.js';
import { canHash, type FileKnowledge, recognise } from './known-files.js';
import { readPinned } from './pinned.js';
import { pretrained } from './pretrained.js';
import { withoutSideInputs } from './side-inputs.js';
import type { LabelSetName, PinnedModel, PretrainedModel, PretrainedName, TaskSource } from './types.js';
import { readMetadataFile, readUltralytics } from './ultralytics.js';

type Kind = PretrainedModel['task'] | 'segment';

const LOADERS: Record<Kind, string> = {
  removeBackground: 'loadBackgroundRemover',
  upscale: 'loadUpscaler',
  detect: 'loadDetector',
  classify: 'loadClassifier',
  segment: 'loadSegmenter',
};

export const LABEL_SETS: Record<LabelSetName, () => Promise<readonly string[]>> = {
  coco: async () => (await import('./labels/coco.js')).COCO_LABELS,
  imagenet: async () => (await import('./labels/imagenet.js')).IMAGENET_LABELS,
};

/** The checks of `TaskOptions`. */
export const sharedFields = { ...modelFields, ...sourceFields, preprocessing, cacheFolder: string };

/** For the loaders that take these options. */
export const labelsField: Check<FileKnowledge['labels']> = (value, where) =>
  typeof value === 'string'
    ? oneOf(...(Object.keys(LABEL_SETS) as LabelSetName[]))(value, where)
    : labels(value, where);
export const sizeField = list(integer(1, 2 ** 13), 2, 2);

const sha256 = satisfying<string>(
  '64 hexadecimal digits',
  (value) => typeof value === 'string' && /^[\da-f]{64}$/i.test(value),
);

/** Undefined unless the source is a `{ url, sha256 }`. */
export function ownPin(source: TaskSource, where: string): PinnedModel | undefined {
  if (typeof source !== 'object' || source === null || !('url' in source)) return undefined;
  return { url: string(source.url, `${where}: url`), sha256: sha256(source.sha256, `${where}: sha256`).toLowerCase() };
}

function pinOf(source: TaskSource, kind: Kind): PinnedModel | undefined {
  const where = LOADERS[kind];
  if (typeof source === 'string' && Object.hasOwn(pretrained, source)) {
    const model = pretrained[source as PretrainedName];
    if (model.task === kind) return model;
    throw new ConvletError('INVALID_OPTION', `${where}: ${describe(source)} is a model for ${LOADERS[model.task]}.`);
  }
  return ownPin(source, where);
}

/** What the file's exporter has written, in the file or beside it. `stated` is what the options say. */
async function exportersKnowledge(
  files: ModelFiles,
  core: Core,
  kind: Kind,
  stated: FileKnowledge,
): Promise<FileKnowledge> {
  const { facts, traits } = core;
  const inFile = readUltralytics(traits.notes, facts, kind);
  if (inFile || isSavedFile(core) || kind === 'upscale') return inFile ?? {};
  const known = {
    ...stated,
    labels: stated.labels ?? traits.labels ?? undefined,
    preprocessing: traits.preprocessing ?? undefined,
  };
  if (/\.json$/i.test(files.name ?? '') && !(known.labels && known.preprocessing && kind !== 'detect')) {
    const beside = readUltralytics(await readMetadataFile(files), facts, kind);
    if (beside) return beside;
  }
  const found = await (await import('./hub/knowledge.js')).readHubFiles(files, kind, known);
  // Its processors give NCHW, which the graph of a model that leaves all its sizes free may not show.
  const isLayoutOpen = withoutSideInputs(core).facts.inputs[0]?.isPlanar === undefined;
  if (found.preprocessing && isLayoutOpen) found.preprocessing.layout = 'nchw';
  return found;
}

async function applyKnowledge({ traits }: Core, given: FileKnowledge, known: FileKnowledge): Promise<void> {
  const names = given.labels ?? traits.labels ?? known.labels;
  traits.labels = names ? [...(typeof names === 'string' ? await LABEL_SETS[names]() : names)] : null;
  traits.preprocessing ??= known.preprocessing ?? null;
  traits.task ??= known.modelTask;
  const setting = <K extends keyof LoaderSettings>(key: K) => given[key] ?? traits.loader?.[key] ?? known[key];
  traits.loader = {
    format: setting('format'),
    resize: setting('resize'),
    size: setting('size'),
    framing: setting('framing'),
    keypointShape: setting('keypointShape'),
  };
}

export interface OpenedFile extends Pick<FileKnowledge, 'formats' | 'labelsFile'> {
  model: Model;
  core: Core;
  /** The settings in `core.traits.loader`, which are saved with the model. */
  settings: LoaderSettings;
  /** Whether the file is known by its hash, and no option contradicts its format. */
  isTrusted: boolean;
}

/**
 * Loads the model and lets `adapt` make the task of it. If that fails, the model is disposed. `ownFields` checks the
 * options that only this loader takes.
 */
export async function openTask<T>(
  kind: Kind,
  source: TaskSource,
  given: unknown,
  ownFields: Record<string, Check<unknown>>,
  adapt: (opened: OpenedFile) => T | Promise<T>,
): Promise<T> {
  const checked = object({}, { ...sharedFields, ...ownFields })(given, LOADERS[kind]);
  // The labels are kept from `load`, which counts them against an axis that in a detector holds more than classes.
  const { cacheFolder, labels, format, resize, size, keypointShape, ...options } = checked as typeof checked &
    FileKnowledge;
  const stated = { labels, format, resize, size, keypointShape };
  const pin = pinOf(source, kind);
  const file = pin ? await readPinned(pin, { ...options, cacheFolder }) : (source as ModelSource);
  const { files, byHash, model } = await whileEngineStarts(async () => {
    const files = await readModelFiles(file, options, LOADERS[kind]);
    return { files, byHash: await recognise(files.bytes, kind), model: await openFiles(files, options) };
  });
  try {
    const core = cores.get(model)!;
    const known = byHash ?? (await exportersKnowledge(files, core, kind, stated));
    await applyKnowledge(core, stated, known);
    const settings = core.traits.loader!;
    const isTrusted = byHash !== undefined && byHash.format === settings.format;
    const labelsFile = known.labels && known.labelsFile;
    return await adapt({ model, core, settings, isTrusted, formats: known.formats, labelsFile });
  } catch (error) {
    await model.dispose();
    throw error;
  }
}

/** Whether Convlet saved the file, with its way of treating images. */
export const isSavedFile = ({ facts }: Core): boolean => facts.metadata.has(`${PREFIX}preprocessing`);

/** For questions about shapes, which can show a model to be of the wrong kind before its preprocessing is asked for. */
export const withAnyPreprocessing = (core: Core): Core => ({
  ...core,
  traits: { ...core.traits, preprocessing: core.traits.preprocessing ?? RECIPES.bytes.steps },
});

/** `what` is what the file leaves open, and `answer` tells how to state it. */
export function unknownFile(what: string, answer: string): ConvletError {
  const why = canHash() ? 'is none that Convlet knows' : 'can be recognised only on HTTPS or localhost';
  return new ConvletError('INVALID_OPTION', `The file does not say ${what}, and ${why}. ${answer}`);
}

export function requirePreprocessing({ traits }: Core, more = ''): void {
  if (traits.preprocessing) return;
  throw unknownFile(
    'how pixels become its input',
    `State that with the \`preprocessing\` option, by name or in numbers. ${RECIPE_CHOICES}${more}`,
  );
}

export function unfitModel(model: Model, expected: string): ConvletError {
  const shapes = (ports: Model['inputs']) => ports.map(({ shape }) => shapeText(shape)).join(' and ');
  return new ConvletError(
    'SHAPE_MISMATCH',
    `This task needs ${expected}. The model takes ${shapes(model.inputs)} and gives ${shapes(model.outputs)}.`,
  );
}

export function requireLabelCount({ core: { traits }, labelsFile }: OpenedFile, classes: number): void {
  if (!traits.labels || traits.labels.length === classes) return;
  const mend = labelsFile ? ` They are from the ${labelsFile} beside it, which the \`labels\` option replaces.` : '';
  throw new ConvletError(
    'SHAPE_MISMATCH',
    `There are ${traits.labels.length} labels, but the model has ${classes} classes.${mend}`,
  );
}

/** With null for a side that the model leaves free. */
export const declaredImageShape = (core: Core): ImageShape =>
  imageInputShape(withAnyPreprocessing(withoutSideInputs(core)));

/** `[height, width, channels]`. Sizes that the model leaves free are those of its settings, else `usual`. */
export function inputSize(core: Core, usual?: readonly number[]): [number, number, number] {
  const [height, width, channels] = declaredImageShape(core);
  const stated = core.traits.loader?.size;
  const [rows, columns] = [height, width].map((fixed, axis) => fixed ?? (stated ?? usual)?.[axis]);
  if (rows === undefined || columns === undefined) {
    throw unknownFile('at which size it was trained', 'State its height and width with the `size` option.');
  }
  if (stated && (stated[0] !== rows || stated[1] !== columns)) {
    throw new ConvletError(
      'INVALID_OPTION',
      `The size is given as ${shapeText(stated)}, but the model takes only ${shapeText([rows, columns])}.`,
    );
  }
  return [rows, columns, channels];
}
