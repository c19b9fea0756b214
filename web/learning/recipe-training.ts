// Trains by one of the package's recipes, on a pretrained backbone. Each run starts from the backbone's own weights.
import type { Model } from 'convlet';
import type { PhotoProgress, PhotoTrainingOptions } from 'convlet/tasks';
import { edit, project, projectStatus } from '../project/current.js';
import type { Kind, Project, RecipeResult, RecipeSettings, Run } from '../project/project.js';
import { toPhotoSet } from '../samples/photo-set.js';
import { classesAmong, classIdsOf, fingerprintOf, listSamples, type Sample, splitSamples } from '../samples/samples.js';
import { tell } from '../state/notices.js';
import { BACKBONE_TITLES, getBackbone } from './backbones.js';
import { engineOptions } from './engine-options.js';
import { newRun, takeSamples, training, withPoint, withRun } from './training.js';

const CALLS = {
  drawings: 'trainClassifier',
  photos: 'trainClassifier',
  objects: 'trainDetector',
  regions: 'trainSegmenter',
  tags: 'trainClassifier',
  values: 'trainRegressor',
} as const satisfies Record<Kind, string>;

/** Before this share of the work is done, the time left can be several times off. */
const LEAST_TIMED_SHARE = 0.05;

const FLIPS = { auto: undefined, never: false, sideways: true, both: 'both' } as const;

const isSame = (a: RecipeSettings, b: RecipeSettings): boolean =>
  (Object.keys(a) as (keyof RecipeSettings)[]).every((key) => a[key] === b[key]);

/** The samples that a run was given, in its order. Null if any of them has been changed or deleted since. */
function samplesOf(result: RecipeResult, all: Sample[]): Sample[] | null {
  const byFingerprint = new Map(all.map((sample) => [fingerprintOf(sample), sample]));
  const found = result.samples.flatMap((fingerprint) => byFingerprint.get(fingerprint) ?? []);
  return found.length === result.samples.length ? found : null;
}

/** How the project differs from what a run was given. Only with `'more samples'`, or the same, can a run go on. */
export function changeSince(result: RecipeResult, state: Project): 'settings' | 'samples' | 'more samples' | null {
  const all = listSamples(state);
  if (!samplesOf(result, all)) return 'samples';
  if (!isSame(result.settings, state.recipe)) return 'settings';
  return all.length > result.samples.length ? 'more samples' : null;
}

async function startOf(
  { backbone, epochs, fineTune, mirror }: RecipeSettings,
  seed: number,
  signal: AbortSignal,
): Promise<PhotoTrainingOptions> {
  const file = await getBackbone(backbone, signal);
  return { backbone: file, epochs: epochs || undefined, fineTune, flip: FLIPS[mirror], seed };
}

function withProgress(run: Run, { epochs, result }: PhotoProgress): Run {
  if (!result) return epochs === run.goal || epochs === 0 ? run : { ...run, goal: epochs };
  const { accuracy, map50, meanIou, loss: validationLoss } = result.validation ?? {};
  const point = {
    position: result.epoch + 1,
    loss: result.loss,
    validationLoss,
    validationAccuracy: accuracy ?? map50 ?? meanIou,
  };
  return { ...run, goal: epochs, curve: withPoint(run.curve, point) };
}

/** A paused run goes on if nothing has changed. With `goesOn` it also does without the samples that were added since. */
export async function trainByRecipe(signal: AbortSignal, goesOn: boolean): Promise<void> {
  const state = project.value;
  const change = state.paused && changeSince(state.paused, state);
  const resumed = change === null || (goesOn && change === 'more samples') ? state.paused : null;
  const samples = resumed ? samplesOf(resumed, listSamples(state))! : takeSamples();
  const split = splitSamples(samples);
  const shown = classesAmong(split.training);
  const classIds = resumed?.classIds ?? classIdsOf(state).filter((id) => shown.has(id));

  const label = `${BACKBONE_TITLES[state.recipe.backbone]}, ${samples.length} samples`;
  let run = state.runs.find(({ number }) => number === resumed?.run) ?? newRun(state, label);
  const given = { run: run.number, classIds, settings: state.recipe, samples: samples.map(fingerprintOf) };
  const resultOf = (bytes: Uint8Array): RecipeResult => ({ ...given, model: new Blob([bytes as BlobPart]) });

  const { openCount } = projectStatus.value;
  const isOpen = (): boolean => openCount === projectStatus.value.openCount;

  function onProgress(progress: PhotoProgress): void {
    const { phase, epoch, secondsLeft, fraction } = progress;
    if (phase === 'backbone' || !isOpen()) return;
    run = withProgress(run, progress);
    const shownProgress = {
      secondsLeft: fraction < LEAST_TIMED_SHARE ? null : secondsLeft,
      fraction,
      epoch: phase === 'photos' ? 0 : epoch + 1,
    };
    training.set({ phase: signal.aborted ? 'pausing' : 'training', run, progress: shownProgress });
  }
  const options: PhotoTrainingOptions = {
    ...(resumed ? { resume: resumed.model } : await startOf(state.recipe, run.number, signal)),
    ...engineOptions.value,
    validationSplit: 0,
    signal,
    onProgress,
    onCheckpoint: (bytes) => isOpen() && edit({ paused: resultOf(bytes), runs: withRun(project.value, run) }),
  };
  const learnt = await (
    await import('convlet/tasks')
  )[CALLS[state.kind]](toPhotoSet(state.kind, split, classIds), options);
  const model: Model = 'model' in learnt ? learnt.model : learnt;
  const bytes = await model.save({ trainingState: false }).finally(() => void model.dispose());
  if (!isOpen()) return;
  run = { ...run, restoredPosition: learnt.training.bestEpoch + 1 };
  edit({ trained: resultOf(bytes), paused: null, runs: withRun(project.value, run) });

  const unlearnt = state.classes.filter(({ id }) => !classIds.includes(id)).map(({ name }) => `“${name}”`);
  if (unlearnt.length > 0) tell(`No photo that it learnt from shows ${unlearnt.join(', ')}, so it cannot find that.`);
}
