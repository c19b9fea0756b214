// The model that a recipe has made, and its answers in the project's terms.
import { type ImageSource, load, type Model, type ModelOptions, type Prediction } from 'convlet';
import type { Classifier, Detection, Detector, Segmentation, Segmenter } from 'convlet/tasks';
import { project } from '../project/current.js';
import type { Box, Kind, RecipeResult } from '../project/project.js';
import type { Regions } from '../samples/masks.js';
import { showError } from '../state/notices.js';
import { Store } from '../state/store.js';
import { engineOptions } from './engine-options.js';

/** Weaker boxes are of no use to show, whatever the user's threshold. */
export const LEAST_BOX_SCORE = 0.05;

export interface Guess {
  classId: number;
  probability: number;
}

export type FoundBox = Box & { score: number };

/** It has the one field of its project's kind. */
export interface Answer {
  /** Of classes or tags, best first. */
  ranking?: Guess[];
  boxes?: FoundBox[];
  regions?: Regions;
  values?: Record<number, number>;
}

export interface RecipeModel {
  result: RecipeResult;
  model: Model;
  detector?: Detector;
  segmenter?: Segmenter;
  answer(image: ImageSource): Promise<Answer>;
}

export const toRanking = (predictions: Prediction[], classIds: number[]): Guess[] =>
  predictions.map(({ index, probability }) => ({ classId: classIds[index], probability }));

export const toBoxes = (found: Detection[], classIds: number[]): FoundBox[] =>
  found.flatMap(({ index, box, score }) =>
    score < LEAST_BOX_SCORE ? [] : { classId: classIds[index], ...box, score },
  );

export const toRegions = ({ mask, width, height }: Segmentation, classIds: number[]): Regions => ({
  data: mask,
  width,
  height,
  classIds,
});

/** With `labels`, the model has those in place of its own. */
export async function openRecipeModel(
  kind: Kind,
  result: RecipeResult,
  options: ModelOptions & { labels?: string[] },
): Promise<RecipeModel> {
  const { model: file, classIds } = result;
  const tasks = await import('convlet/tasks');
  if (kind === 'objects') {
    const detector = await tasks.loadDetector(file, options);
    const answer = async (image: ImageSource) => ({
      boxes: toBoxes(await detector.run(image, { threshold: LEAST_BOX_SCORE }), classIds),
    });
    return { result, model: detector.model, detector, answer };
  }
  if (kind === 'regions') {
    const segmenter = await tasks.loadSegmenter(file, options);
    const answer = async (image: ImageSource) => ({ regions: toRegions(await segmenter.run(image), classIds) });
    return { result, model: segmenter.model, segmenter, answer };
  }
  if (kind === 'values') {
    const model = await load(file, { ...options, labels: classIds.length > 1 ? options.labels : undefined });
    async function answer(image: ImageSource): Promise<Answer> {
      const { data } = await model.predict(image);
      return { values: Object.fromEntries(classIds.map((id, at) => [id, data[at]])) };
    }
    return { result, model, answer };
  }
  const classifier: Classifier = await tasks.loadClassifier(file, options);
  const answer = async (image: ImageSource) => ({
    ranking: toRanking(await classifier.run(image, { top: classIds.length }), classIds),
  });
  return { result, model: classifier.model, answer };
}

/** Null while it is being read, and if the project has none. */
export const recipeModel = new Store({ current: null as RecipeModel | null });

let wanted: RecipeResult | null = null;
let opening: Promise<unknown> = Promise.resolve();

function reopen(): void {
  const { kind, usesLayers, trained } = project.value;
  const before = recipeModel.value.current;
  wanted = usesLayers ? null : trained;
  recipeModel.set({ current: null });
  const own: Promise<unknown> = Promise.resolve(wanted && openRecipeModel(kind, wanted, engineOptions.value))
    .then((next) => (opening === own ? recipeModel.set({ current: next }) : next?.model.dispose()))
    .catch(showError)
    .finally(() => void before?.model.dispose());
  opening = own;
}

/** Waits until it matches the project. */
export async function currentRecipeModel(): Promise<RecipeModel | null> {
  for (let awaited; awaited !== opening;) await (awaited = opening);
  return recipeModel.value.current;
}

project.subscribe(() => (project.value.usesLayers ? null : project.value.trained) !== wanted && reopen());
engineOptions.subscribe(() => wanted && reopen());
