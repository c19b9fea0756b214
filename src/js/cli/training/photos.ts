// `convlet train --backbone`: tells the job from the photos' annotations, and trains by its recipe.
import { type AnnotationKind, listPhotos, type PhotoSet } from '../../data/index.js';
import { writeFileAtomically } from '../../files.js';
import { load, type Model } from '../../index.js';
import { cores } from '../../model/core.js';
import * as tasks from '../../tasks/index.js';
import { RECORD_KEY } from '../../tasks/training/record.js';
import { usageError } from '../failure.js';
import { photoReadingOf } from '../flags/data.js';
import { type ModelFlags, preprocessingOf, withModel } from '../flags/model.js';
import { showDownload } from '../flags/task.js';
import { count, duration, listLabels, percent } from '../format.js';
import { interruptibly } from '../interruption.js';
import { evaluationLines } from '../photo-scores.js';
import { note, print, printJson, showStatus } from '../terminal.js';
import type { Settings } from './settings.js';

export interface PhotoFlags {
  /** `true` stands for the job's default. */
  backbone?: string | true;
  job?: JobName;
  fineTune?: boolean;
  half?: boolean;
}

/** The flags of `train` that hold for a recipe too. A recipe settles the others itself. */
export const PHOTO_FLAGS = [
  ...['backbone', 'job', 'fineTune', 'half', 'epochs', 'batchSize', 'seed', 'flip', 'shape', 'validation'],
  ...['validationSplit', 'labelColumn', 'twinLabels', 'encoding', 'skipUnreadable', 'threads', 'preprocessing'],
  ...['pixelScale', 'mean', 'std', 'bgr', 'backend', 'output', 'force', 'resume', 'json'],
];

/** Only those that were given. */
type Flags = PhotoFlags & Partial<Settings> & ModelFlags & { resume?: string; json?: boolean };

const JOBS = {
  classifier: { kinds: ['classes', 'tags'], train: tasks.trainClassifier },
  regressor: { kinds: ['values'], train: tasks.trainRegressor },
  detector: { kinds: ['boxes'], train: tasks.trainDetector },
  segmenter: { kinds: ['masks'], train: tasks.trainSegmenter },
} as const;

type Result = tasks.Trained<tasks.Classifier | tasks.Detector | tasks.Segmenter | Model>;

type JobName = keyof typeof JOBS;
export const JOB_NAMES = Object.keys(JOBS) as JobName[];

const jobFor = (kind: AnnotationKind): JobName =>
  JOB_NAMES.find((name) => JOBS[name].kinds.some((own) => own === kind))!;

/** A file that does not open is left for the usual way of resuming to explain. */
export function isPhotoCheckpoint(path: string): Promise<boolean> {
  const hasRecord = (model: Model) => Promise.resolve(cores.get(model)!.facts.metadata.has(RECORD_KEY));
  return withModel(load(path), hasRecord).catch(() => false);
}

function announce({ kind, format, labels, photos, warnings }: PhotoSet, job: JobName): void {
  note(...warnings);
  note(`Found ${count(photos.length)} photos with ${kind} (${format}), so training a ${job}.`);
  if (labels.length > 0)
    note(`${{ tags: 'Tags', values: 'Values' }[kind as string] ?? 'Classes'}: ${listLabels(labels)}`);
}

function showProgress({ phase, fraction, secondsLeft, epoch, epochs, download, result }: tasks.PhotoProgress): void {
  if (download) return showDownload(download);
  const left = secondsLeft === null ? '' : `, ${duration(secondsLeft)} left`;
  const name =
    phase === 'photos'
      ? 'Reading the photos'
      : `Epoch ${epoch + 1}/${epochs}${phase === 'fineTune' ? ' (fine-tuning)' : ''}`;
  if (!result) return showStatus(`${name}: ${Math.floor(100 * fraction)}% of the run${left}`);
  const figures = Object.entries(result.validation ?? {}).map(([key, value]) => `${key} ${value.toFixed(4)}`);
  note(
    `${name}: loss ${result.loss.toFixed(4)}${figures.length > 0 ? `; validation ${figures.join(', ')}` : ''}${left}`,
  );
}

function optionsOf(flags: Flags): tasks.PhotoTrainingOptions {
  const { backbone, epochs, fineTune, flip, batchSize, seed, validationSplit, backend, threads, resume, shape } = flags;
  if (shape && shape.length < 2) throw usageError('With a backbone, --shape is the height and width, as in 224x224.');
  return {
    ...{ epochs, fineTune, flip, batchSize, seed, validationSplit, backend, threads, resume },
    ...photoReadingOf(flags),
    backbone: backbone === true ? undefined : backbone,
    size: shape && [shape[0], shape[1]],
    preprocessing: preprocessingOf(flags),
    validationData: flags.validation,
    onProgress: showProgress,
  };
}

async function report(trained: Result, set: PhotoSet, output: string, flags: Flags) {
  const { training } = trained;
  const hasTest = set.photos.some(({ part }) => part === 'test') && set.photos.some(({ part }) => part !== 'test');
  const test = hasTest && 'model' in trained ? await trained.evaluate(set, photoReadingOf(flags)) : undefined;
  const { kind, labels } = set;
  note(...training.warnings.filter((warning) => !set.warnings.includes(warning)));
  if (flags.json) return printJson({ status: 'finished', output, job: jobFor(kind), kind, labels, ...training, test });
  const { photos, bestEpoch, seed } = training;
  print(`Learnt from ${count(photos.training)} photos, with seed ${seed}.`);
  if (photos.validation > 0)
    print(`Epoch ${bestEpoch + 1} was the best on ${count(photos.validation)} validation photos.`);
  if (test && 'confusion' in test) print(`${count(test.photos)} test photos: accuracy ${percent(test.accuracy)}`);
  else if (test) print(...evaluationLines(test));
  print(`Saved ${output}`);
}

export async function trainOnPhotos(paths: string[], flags: Flags, output: string): Promise<void> {
  if (paths.length === 0) throw usageError('Give the photos to learn from, as in: convlet train photos/ --backbone');
  const options = optionsOf(flags);
  const set = await listPhotos(paths, { ...photoReadingOf(flags), kinds: flags.job && JOBS[flags.job].kinds });
  const job = jobFor(set.kind);
  announce(set, job);
  let checkpointPath = flags.resume;
  async function onCheckpoint(checkpoint: Uint8Array): Promise<void> {
    await writeFileAtomically(output, checkpoint);
    checkpointPath = output;
  }
  const trained = await interruptibly<Result | void>((signal) =>
    JOBS[job].train(set, { ...options, onCheckpoint, signal }).catch((error: unknown) => {
      if (error !== signal.reason) throw error;
    }),
  ).finally(() => showStatus(''));
  if (!trained) {
    if (flags.json) return printJson({ status: 'interrupted', output: checkpointPath });
    return print(
      checkpointPath
        ? `Interrupted and saved. To go on, add this to the command: --resume ${checkpointPath}`
        : 'Interrupted before the first step.',
    );
  }
  try {
    const model = 'model' in trained ? trained.model : trained;
    await model.save({ path: output, trainingState: false, ...(flags.half && { precision: 'float16' }) });
    await report(trained, set, output, flags);
  } finally {
    await trained.dispose();
  }
}
