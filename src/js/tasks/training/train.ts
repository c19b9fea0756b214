// Trains a model on photos by a recipe: a new run, or one that goes on from a checkpoint.
import { whileEngineStarts } from '../../bridge/connection.js';
import { describe } from '../../checks/check.js';
import { randomSeed } from '../../checks/model.js';
import { ConvletError } from '../../errors.js';
import { load } from '../../load.js';
import { cores } from '../../model/core.js';
import { imageInputShape } from '../../model/feeds.js';
import { isNode } from '../../platform.js';
import type { LoadProgress, Model, ModelOptions } from '../../types.js';
import { readBackbone } from '../backbones/open.js';
import { surveyGraph } from '../backbones/survey.js';
import { localImaging } from './imaging/imaging.js';
import { ImagingWorker } from './imaging/worker.js';
import { modelOptionsOf, trainingOptions } from './options.js';
import { PhotoStore } from './photo-store.js';
import { startRun } from './plan.js';
import { hashOfJson } from './random.js';
import type { Recipe } from './recipe.js';
import { detectorRecipe } from './recipes/boxes.js';
import { segmenterRecipe } from './recipes/masks.js';
import { classifierRecipe, regressorRecipe } from './recipes/whole-photos.js';
import { epochCount, readRecord, type RunRecord } from './record.js';
import { Run } from './run.js';
import { DEFAULT_VALIDATION_SPLIT, hashOfSplit, type Split, splitPhotos } from './split.js';
import { inStage } from './stages.js';
import type { PhotoSource, PhotoTrainingOptions, Trained } from './types.js';

export const RECIPES = {
  classifier: classifierRecipe,
  regressor: regressorRecipe,
  detector: detectorRecipe,
  segmenter: segmenterRecipe,
};

const DEFAULT_CACHE_BYTES = 384 * 2 ** 20;
/** The rest of the cache is for resized photos. */
const FEATURE_SHARE = 2 / 3;

interface Start {
  model: Model;
  record: RunRecord;
  split: Split;
}

const featureBudgetOf = ({ cacheBytes = DEFAULT_CACHE_BYTES }: PhotoTrainingOptions): number =>
  FEATURE_SHARE * cacheBytes;

const hashOfBackbone = (
  { backbone: usual }: Recipe,
  { backbone = usual, preprocessing }: PhotoTrainingOptions,
): number => hashOfJson([typeof backbone === 'string' ? backbone : null, preprocessing]);

async function begin(recipe: Recipe, source: PhotoSource, options: PhotoTrainingOptions): Promise<Start> {
  const {
    seed = randomSeed(),
    validationSplit = DEFAULT_VALIDATION_SPLIT,
    preprocessing,
    cacheFolder,
    signal,
  } = options;
  const split = await inStage('listing', () => splitPhotos(source, recipe.kinds, options, { seed, validationSplit }));
  recipe.check(split);
  const onProgress = (download: LoadProgress): unknown =>
    options.onProgress?.({ phase: 'backbone', fraction: 0, secondsLeft: null, epoch: 0, epochs: 0, download });
  const reading = {
    ...modelOptionsOf(options),
    ...(preprocessing && { preprocessing }),
    cacheFolder,
    signal,
    onProgress,
  };
  const { model, plan } = await inStage('backbone', async () => {
    const file = await readBackbone(options.backbone ?? recipe.backbone, reading);
    return startRun(file, seed, { recipe, split, options, featureBudget: featureBudgetOf(options) });
  });
  const { batchSize = recipe.batchSize, flip = recipe.flipsByDefault(split) } = options;
  const settings = {
    call: recipe.call,
    seed,
    validationSplit,
    batchSize,
    flip,
    backboneHash: hashOfBackbone(recipe, options),
  };
  return { model, split, record: { ...settings, ...plan, photosHash: hashOfSplit(split), epochs: [] } };
}

/** A program may give the options of its first call again, but no others. */
function requireSameSettings(model: Model, record: RunRecord, options: PhotoTrainingOptions): void {
  const { seed, validationSplit, batchSize, flip, phases } = record;
  const size = imageInputShape(cores.get(model)!).slice(0, 2);
  const fineTune = epochCount(record) === 1 ? options.fineTune : phases.length > 1;
  const own = { seed, validationSplit, batchSize, flip, size, fineTune, epochs: epochCount(record) };
  for (const [key, value] of Object.entries(own)) {
    const given = options[key as keyof typeof own];
    if (given === undefined || String(given) === String(value)) continue;
    throw new ConvletError(
      'INVALID_OPTION',
      `${record.call}: ${key} is ${describe(given)}, but the run to resume has ${describe(value)}. Leave the option out.`,
    );
  }
}

async function resume(recipe: Recipe, source: PhotoSource, options: PhotoTrainingOptions): Promise<Start> {
  const model = await load(options.resume!, { ...modelOptionsOf(options), signal: options.signal });
  try {
    const record = readRecord(cores.get(model)!.facts.metadata);
    if (record.call !== recipe.call) {
      throw new ConvletError('INVALID_OPTION', `${recipe.call}: the checkpoint is one of ${describe(record.call)}.`);
    }
    requireSameSettings(model, record, options);
    if ((options.backbone ?? options.preprocessing) && hashOfBackbone(recipe, options) !== record.backboneHash) {
      throw new ConvletError(
        'INVALID_OPTION',
        `${recipe.call}: the run to resume has another backbone, which its checkpoint holds. Leave out the \`backbone\` option and the \`preprocessing\` option.`,
      );
    }
    const split = await splitPhotos(source, recipe.kinds, options, record);
    if (hashOfSplit(split) === record.photosHash) return { model, record, split };
    throw new ConvletError(
      'INVALID_DATA',
      'The photos or their annotations are not those of the run to resume. Give the same, with the same validationData.',
    );
  } catch (error) {
    await model.dispose();
    throw error;
  }
}

/** `open` makes the result of the saved file, so it is just what a user gets from that file later. */
export function trainOnPhotos<T extends object>(
  job: keyof typeof RECIPES,
  source: PhotoSource,
  given: unknown,
  open: (file: Uint8Array, options: ModelOptions) => Promise<T>,
): Promise<Trained<T>> {
  const recipe = RECIPES[job];
  const options = trainingOptions(given, recipe.call);
  options.signal?.throwIfAborted();
  return whileEngineStarts(async () => {
    const { model, record, split } = await (options.resume === undefined ? begin : resume)(recipe, source, options);
    let file: Uint8Array;
    let worker: ImagingWorker | undefined;
    try {
      const core = cores.get(model)!;
      const shape = imageInputShape(core) as [number, number, number];
      const lesson = recipe.lesson(split, { ...record, shape });
      const featureBudget = featureBudgetOf(options);
      // Photos are needed again only for views that are drawn later.
      const cachesAtOnce = recipe.describesWholePhotos;
      const keepsPhotos = !cachesAtOnce || record.phases.length > 1;
      const photoBudget = keepsPhotos ? (featureBudget * (1 - FEATURE_SHARE)) / FEATURE_SHARE : 0;
      const local = localImaging(core.link.connection);
      if (isNode) worker = await ImagingWorker.start(local);
      const imaging = worker ?? local;
      const store = new PhotoStore(imaging, (photo) => lesson.shapeOf(photo), photoBudget);
      const survey = await inStage('backbone', () => surveyGraph(core, [shape[0], shape[1]]));
      const sources = { record, split, lesson, store, imaging, shape };
      await new Run({ ...sources, model, survey, options, featureBudget, cachesAtOnce }).train();
      for (const name of record.fixed) core.traits.frozen.add(name);
      file = await inStage('saving', () => model.save({ trainingState: false }));
    } finally {
      await worker?.close();
      await model.dispose();
    }
    const training = {
      format: split.format,
      photos: { training: split.training.length, validation: split.validation.length },
      seed: record.seed,
      epochs: record.epochs,
      bestEpoch: record.best?.epoch ?? record.epochs.length - 1,
      warnings: split.warnings,
    };
    return Object.assign(await inStage('saving', () => open(file, modelOptionsOf(options))), { training });
  });
}
