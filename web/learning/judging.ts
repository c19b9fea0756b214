// Compares a model's answers with the annotations: a score for the whole and for each class, and how bad each answer is.
import type { Box, Mask } from '../project/project.js';
import { IGNORED, type Regions } from '../samples/masks.js';
import type { Sample } from '../samples/samples.js';
import type { Answer, FoundBox } from './recipe-model.js';

/** A box counts as found from this overlap on, as in the score. */
const LEAST_OVERLAP = 0.5;

/** The answer for one sample. Regions are kept as a mask, with the share of the marked pixels that is wrong. */
export interface Case extends Omit<Answer, 'regions'> {
  sample: Sample;
  mask?: Mask;
  wrongShare?: number;
}

export interface ClassScore {
  classId: number;
  /** NaN if the samples do not show the class. */
  score: number;
  /** How many samples, boxes or pixels of it there are. */
  support: number;
}

export interface Verdict {
  score: number;
  classes: ClassScore[];
}

const meanOf = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

export const isRight = ({ sample, ranking }: Case): boolean => ranking![0].classId === sample.annotation.classId;

/** A class scores the share of its own samples that got it. */
export function judgeClasses(cases: Case[], classIds: number[]): Verdict {
  const tallies = new Map(classIds.map((id) => [id, [] as number[]]));
  for (const each of cases) tallies.get(each.sample.annotation.classId!)!.push(Number(isRight(each)));
  const classes = [...tallies].map(([classId, hits]) => ({ classId, score: meanOf(hits), support: hits.length }));
  return { score: cases.filter(isRight).length / cases.length, classes };
}

export const foundTags = ({ ranking }: Pick<Answer, 'ranking'>): number[] =>
  ranking!.filter(({ probability }) => probability > 0.5).map(({ classId }) => classId);

/** A tag scores its F1, since a rare one would get a high accuracy by never being given. */
export function judgeTags(cases: Case[], classIds: number[]): Verdict {
  const classes = classIds.map((classId) => {
    const truths = cases.map(({ sample }) => sample.annotation.tags!.includes(classId));
    const found = cases.map((each) => foundTags(each).includes(classId));
    const [support, hits] = [truths.filter(Boolean).length, truths.filter((truth, at) => truth && found[at]).length];
    return { classId, support, score: (2 * hits) / (support + found.filter(Boolean).length) };
  });
  return { score: meanOf(classes.map(({ score }) => score).filter((score) => !Number.isNaN(score))), classes };
}

const errorOf = ({ sample, values }: Case, classId: number): number =>
  Math.abs(values![classId] - sample.annotation.values![classId]);

/** The scores are mean errors. */
export function judgeValues(cases: Case[], classIds: number[]): Verdict {
  const classes = classIds.map((classId) => ({
    classId,
    support: cases.length,
    score: meanOf(cases.map((each) => errorOf(each, classId))),
  }));
  return { score: meanOf(classes.map(({ score }) => score)), classes };
}

/** Of the pixels that either side marks. Both count the same classes. */
export function wrongShareOf(truth: Uint8Array, { data: found }: Regions): number {
  let [marked, wrong] = [0, 0];
  for (let at = 0; at < truth.length; at++) {
    if (truth[at] === IGNORED || (truth[at] === 0 && found[at] === 0)) continue;
    marked++;
    if (truth[at] !== found[at]) wrong++;
  }
  return wrong / (marked || 1);
}

function sharedArea(a: Box, b: Box): number {
  const width = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const height = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  return Math.max(width, 0) * Math.max(height, 0);
}

const areaOf = ({ width, height }: Box): number => width * height;
const overlapOf = (a: Box, b: Box): number => sharedArea(a, b) / (areaOf(a) + areaOf(b) - sharedArea(a, b));

/** `found` is best first. A box within a crowd of its class is neither right nor wrong. */
export function faultsOf(truth: Box[], found: FoundBox[]): { missed: Box[]; extra: Box[] } {
  const open = new Set(truth.filter(({ isCrowd }) => !isCrowd));
  const extra: Box[] = [];
  for (const box of found) {
    const own = truth.filter(({ classId }) => classId === box.classId);
    const [best] = own.filter((other) => open.has(other)).sort((a, b) => overlapOf(b, box) - overlapOf(a, box));
    if (best && overlapOf(best, box) >= LEAST_OVERLAP) open.delete(best);
    else if (!own.some((other) => other.isCrowd && sharedArea(other, box) >= LEAST_OVERLAP * areaOf(box)))
      extra.push(box);
  }
  return { missed: [...open], extra };
}

/** For ordering the cases of one project. Boxes count from `threshold` on. */
export function badnessOf(each: Case, threshold: number): number {
  const { annotation } = each.sample;
  if (each.wrongShare !== undefined) return each.wrongShare;
  if (each.boxes) {
    const { missed, extra } = faultsOf(
      annotation.boxes!,
      each.boxes.filter(({ score }) => score >= threshold),
    );
    return missed.length + extra.length;
  }
  if (each.values) return meanOf(Object.keys(each.values).map((id) => errorOf(each, Number(id)) || 0));
  const { tags } = annotation;
  if (tags)
    return meanOf(
      each.ranking!.map(({ classId, probability }) => Math.abs(Number(tags.includes(classId)) - probability)),
    );
  return isRight(each) ? -each.ranking![0].probability : each.ranking![0].probability;
}
