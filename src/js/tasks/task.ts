// What all tasks share: opening the model, and the frame of a run.
import { callback, type Check, describe, object, satisfying, signal, string } from '../checks/check.js';
import { labels, modelFields, sourceFields } from '../checks/model.js';
import { preprocessing } from '../checks/preprocessing.js';
import { elementCount, shapeText } from '../checks/tensor.js';
import type { Feed } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Colours } from '../images/colours.js';
import { load } from '../load.js';
import { type Core, cores } from '../model/core.js';
import { feedTensor, imageInputShape } from '../model/feeds.js';
import type { FloatTensor, ImageSource, Model, ModelSource, Pixels, Preprocessing, Tensor } from '../types.js';
import { readPixels } from './pixels.js';
import { readPinned } from './pinned.js';
import { pretrained } from './pretrained.js';
import type {
  LabelledTaskOptions,
  PinnedModel,
  PretrainedModel,
  PretrainedName,
  Task,
  TaskProgress,
  TaskRunOptions,
  TaskSource,
} from './types.js';

type Kind = PretrainedModel['task'];
type CheckedOptions = Omit<LabelledTaskOptions, 'preprocessing'> & { preprocessing?: Preprocessing };

const LOADERS: Record<Kind, string> = {
  removeBackground: 'loadBackgroundRemover',
  upscale: 'loadUpscaler',
  detect: 'loadDetector',
  classify: 'loadClassifier',
};

const taskFields = { ...modelFields, ...sourceFields, preprocessing, cacheFolder: string };
const sha256 = satisfying<string>(
  '64 hexadecimal digits',
  (value) => typeof value === 'string' && /^[\da-f]{64}$/i.test(value),
);

export const runFields = { onProgress: callback<(progress: TaskProgress) => void>(), signal };

function pinOf(source: TaskSource, kind: Kind): PinnedModel | undefined {
  const where = LOADERS[kind];
  if (typeof source === 'string' && Object.hasOwn(pretrained, source)) {
    const model = pretrained[source as PretrainedName];
    if (model.task === kind) return model;
    throw new ConvletError('INVALID_OPTION', `${where}: ${describe(source)} is a model for ${LOADERS[model.task]}.`);
  }
  if (typeof source !== 'object' || source === null || !('url' in source)) return undefined;
  return { url: string(source.url, `${where}: url`), sha256: sha256(source.sha256, `${where}: sha256`).toLowerCase() };
}

/** Loads the model and lets `adapt` make the task of it. If that fails, the model is disposed. */
export async function openTask<T>(
  kind: Kind,
  source: TaskSource,
  given: unknown,
  adapt: (model: Model, core: Core) => T | Promise<T>,
): Promise<T> {
  const check = object({}, kind === 'detect' || kind === 'classify' ? { ...taskFields, labels } : taskFields);
  const { cacheFolder, labels: names, ...options }: CheckedOptions = check(given, LOADERS[kind]);
  const pin = pinOf(source, kind);
  const model = await load(pin ? await readPinned(pin, { ...options, cacheFolder }) : (source as ModelSource), options);
  try {
    const core = cores.get(model)!;
    // `load` would count them against the output's last axis, which in a detector holds more than classes.
    if (names) core.traits.labels = [...names];
    return await adapt(model, core);
  } catch (error) {
    await model.dispose();
    throw error;
  }
}

export function unfitModel(model: Model, expected: string): ConvletError {
  const shapes = (ports: Model['inputs']) => ports.map(({ shape }) => shapeText(shape)).join(' and ');
  return new ConvletError(
    'SHAPE_MISMATCH',
    `This task needs ${expected}. The model takes ${shapes(model.inputs)} and gives ${shapes(model.outputs)}.`,
  );
}

/** Keeps the model's labels if it has any. */
export function settleLabels({ traits }: Core, classes: number, known: readonly string[]): void {
  if (traits.labels && traits.labels.length !== classes) {
    throw new ConvletError(
      'SHAPE_MISMATCH',
      `There are ${traits.labels.length} labels, but the model has ${classes} classes.`,
    );
  }
  if (known.length === classes) traits.labels ??= [...known];
}

/** The model's `[height, width, channels]`, with `usual` for the sizes that it leaves free. */
export function inputSize(core: Core, usual: readonly [height: number, width: number]): [number, number, number] {
  const [height, width, channels] = imageInputShape(core);
  return [height ?? usual[0], width ?? usual[1], channels];
}

/** How one image of `[height, width, channels]` bytes goes in, for questions that need no data. */
export function imageFeed(core: Core, shape: number[]): Feed {
  return feedTensor(core, { data: new Uint8Array(elementCount(shape)), shape: [1, ...shape] }, 'The image', true).feed;
}

/** Runs one image of `[height, width, channels]` bytes through the preprocessing and the first `count` outputs. */
export async function infer(core: Core, image: Tensor, count = 1): Promise<FloatTensor[]> {
  const { feed, data } = feedTensor(core, { data: image.data, shape: [1, ...image.shape] }, 'The image', true);
  const wanted = core.facts.outputs.slice(0, count).map(({ name }) => ({ tensor: name }));
  return (await core.link.ask('infer', { feeds: [feed], wanted }, [data])) as FloatTensor[];
}

/** A step that is under way on the engine's thread cannot be stopped, but the caller need not wait for it. */
function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal!.reason as Error);
    signal?.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

export function makeTask<Result, Options extends TaskRunOptions>(
  model: Model,
  check: Check<Options>,
  work: (pixels: Pixels, options: Options) => Promise<Result>,
  colours: Colours = 'stored',
): Task<Result, Options> {
  const { link } = cores.get(model)!;
  return {
    model,
    async run(image: ImageSource, given = {} as Options) {
      link.requireOpen();
      const options = check(given, 'run');
      const { signal } = options;
      signal?.throwIfAborted();
      const result = readPixels(link, image, signal, colours).then((pixels) => work(pixels, options));
      return unlessAborted(result, signal);
    },
    dispose: () => model.dispose(),
  };
}

/** Reports the progress of work that has one step. */
export async function inOneStep<T>({ onProgress, signal }: TaskRunOptions, work: () => Promise<T>): Promise<T> {
  signal?.throwIfAborted();
  onProgress?.({ done: 0, total: 1 });
  const result = await work();
  signal?.throwIfAborted();
  onProgress?.({ done: 1, total: 1 });
  return result;
}
