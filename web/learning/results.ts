// How the stored model does on the held-back samples. Every score on the page comes from here, from one set of weights
// and one list of answers, so no two can disagree.
import { load } from 'convlet';
import type { Photo as ListedPhoto } from 'convlet/data';
import { onOpen, project } from '../project/current.js';
import { architectureOf, learntModelOf, type Project } from '../project/project.js';
import { toMask } from '../samples/masks.js';
import { fileOf, toPhotoSet } from '../samples/photo-set.js';
import { inPieces, readSamples } from '../samples/reading.js';
import { classIdsOf, fingerprintOf, listSamples, type Sample, splitSamples } from '../samples/samples.js';
import { sightOf } from '../samples/seeing.js';
import { showError } from '../state/notices.js';
import { Store } from '../state/store.js';
import { type Case, judgeClasses, judgeTags, judgeValues, type Verdict, wrongShareOf } from './judging.js';
import { scoresOf } from './occlusion.js';
import { currentRecipeModel, type Guess, recipeModel, type RecipeModel, toBoxes, toRegions } from './recipe-model.js';

const BATCH_SIZE = 32;

/** Stands for a mask's background among the scores of the classes. */
export const BACKGROUND_ID = -2;

export interface Results extends Verdict {
  cases: Case[];
}

export const results = new Store({
  /** Null without a model, and without samples to score it on. */
  latest: null as Results | null,
  isScoring: false,
});

function bestGuess(logits: number[], classIds: number[]): Guess {
  const top = Math.max(...logits);
  const total = logits.reduce((sum, logit) => sum + Math.exp(logit - top), 0);
  return { classId: classIds[logits.indexOf(top)], probability: 1 / total };
}

/** The model in training moves on, so this reads a copy from the checkpoint. */
async function scoreLayers(state: Project, samples: Sample[], signal: AbortSignal): Promise<Results> {
  const [sight, classIds, cases] = [sightOf(state), classIdsOf(state), [] as Case[]];
  const model = await load(state.checkpoint!.model, { backend: 'wasm' });
  try {
    for (const piece of inPieces(samples, sight)) {
      const rows = await scoresOf(
        model,
        { data: await readSamples(piece, sight, signal), shape: sight.shape },
        BATCH_SIZE,
      );
      rows.forEach((row, at) => cases.push({ sample: piece[at], ranking: [bestGuess(row, classIds)] }));
    }
  } finally {
    await model.dispose();
  }
  return { ...judgeClasses(cases, classIds), cases };
}

async function scoreMarks(
  { kind }: Project,
  learnt: RecipeModel,
  samples: Sample[],
  signal: AbortSignal,
): Promise<Results> {
  const {
    detector,
    segmenter,
    result: { classIds },
  } = learnt;
  const set = toPhotoSet(kind, { training: [], validation: samples }, classIds);
  const places = new Map(set.photos.map((photo, at) => [photo, at]));
  const cases: Case[] = [];
  const keep = (photo: ListedPhoto, answer: Omit<Case, 'sample'>) =>
    (cases[places.get(photo)!] = { sample: samples[places.get(photo)!], ...answer });
  if (detector) {
    const { map50, classes } = await detector.evaluate(set, {
      signal,
      onResult: (photo, found) => keep(photo, { boxes: toBoxes(found, classIds) }),
    });
    return {
      score: map50,
      cases,
      classes: classes.map(({ ap50, support }, at) => ({ classId: classIds[at], score: ap50, support })),
    };
  }
  const evaluation = await segmenter!.evaluate(set, {
    signal,
    async onResult(photo, found) {
      const regions = toRegions(found, classIds);
      keep(photo, { mask: toMask(regions), wrongShare: wrongShareOf((await photo.mask!()).data, regions) });
    },
  });
  const classes = evaluation.classes.map(({ iou, support }, at) => ({
    classId: at === 0 ? BACKGROUND_ID : classIds[at - 1],
    score: iou,
    support,
  }));
  return { score: evaluation.meanIou, cases, classes };
}

/** Samples of a class that the model has never heard of are left out. */
async function scoreRecipe(state: Project, all: Sample[], signal: AbortSignal): Promise<Results | null> {
  const learnt = await currentRecipeModel();
  signal.throwIfAborted();
  if (!learnt) return null;
  if (learnt.detector ?? learnt.segmenter) return scoreMarks(state, learnt, all, signal);
  const cases: Case[] = [];
  const classIds = learnt.result.classIds.filter((id) => classIdsOf(state).includes(id));
  for (const sample of all.filter(
    ({ annotation: { classId } }) => classId === undefined || classIds.includes(classId),
  )) {
    cases.push({ sample, ...(await learnt.answer(await fileOf(sample))) });
    signal.throwIfAborted();
  }
  const judge = state.kind === 'tags' ? judgeTags : state.kind === 'values' ? judgeValues : judgeClasses;
  return cases.length > 0 ? { ...judge(cases, classIds), cases } : null;
}

let stopper = new AbortController();
let scoring: Promise<void> | undefined;
let isStale = false;
/** What the latest results are of. */
let scored: { model: Blob | null; samples: string } | undefined;

async function scoreOnce(signal: AbortSignal): Promise<void> {
  const state = project.value;
  const model = learntModelOf(state);
  const { validation } = model ? splitSamples(listSamples(state)) : { validation: [] };
  const samples = JSON.stringify([classIdsOf(state), validation.map(fingerprintOf)]);
  if (scored?.model === model && scored.samples === samples) return;
  results.set({ isScoring: validation.length > 0 });
  const latest =
    validation.length > 0 ? await (state.usesLayers ? scoreLayers : scoreRecipe)(state, validation, signal) : null;
  signal.throwIfAborted();
  scored = { model, samples };
  results.set({ latest });
}

/** One scoring runs to its end before the next starts, so that a stream of checkpoints cannot keep all from ending. */
async function scoreUntilCurrent(): Promise<void> {
  await Promise.resolve();
  while (isStale) {
    isStale = false;
    await scoreOnce((stopper = new AbortController()).signal).catch(showError);
  }
  scoring = undefined;
  results.set({ isScoring: false });
}

function refresh(): void {
  isStale = true;
  scoring ??= scoreUntilCurrent();
}

/** The results are of another model than the project has now. */
function discard(): void {
  stopper.abort();
  scored = undefined;
  results.set({ latest: null });
  refresh();
}

export async function whenScored(): Promise<void> {
  while (scoring) await scoring;
}

const originOf = (state: Project): unknown =>
  state.usesLayers ? `${architectureOf(state)} ${state.checkpoint?.run}` : state.trained;

project.subscribe((before) => {
  const keys = ['checkpoint', 'classes', 'batches', 'photos', 'learntPhotos'] as const;
  if (originOf(before) !== originOf(project.value)) discard();
  else if (keys.some((key) => before[key] !== project.value[key])) refresh();
});
// A change of back end replaces the model under a scoring.
recipeModel.subscribe(refresh);
onOpen(discard);
