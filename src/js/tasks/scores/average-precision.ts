// COCO's mean average precision of boxes, as pycocotools computes it for objects of all sizes.
import type { LabelledBox } from '../../data/photos/types.js';
import { ConvletError } from '../../errors.js';
import type { Detection } from '../types.js';

/** Weaker boxes are not scored: they cost much time, and add next to nothing to the precision. */
export const LEAST_SCORED_THRESHOLD = 0.01;

export interface AveragePrecision {
  /** The mean over the classes, and over the overlaps (IoU) from 0.5 to 0.95. */
  map: number;
  map50: number;
  map75: number;
  /** `support` counts the true boxes, without crowds. A class that has none scores NaN, and is left out of the means. */
  classes: { label: string; support: number; ap: number; ap50: number }[];
}

/** Rounded as by NumPy's `linspace`, since an overlap or a recall often lies exactly on a step. */
const steps = (first: number, last: number, count: number): number[] =>
  Array.from({ length: count }, (_, at) => (at === count - 1 ? last : at * ((last - first) / (count - 1)) + first));

const OVERLAPS = steps(0.5, 0.95, 10);
const [AT_50, AT_75] = [0, 5];
const RECALLS = steps(0, 1, 101);
/** For each photo and class. */
const MAX_DETECTIONS = 100;

/** A detection. The masks have a bit for each of `OVERLAPS`; one that is neither right nor in a crowd is wrong. */
interface Judged {
  score: number;
  right: number;
  inCrowd: number;
}

/** All that the figures need of one photo, for each class that it shows or is said to. */
export type JudgedPhoto = { index: number; support: number; judged: Judged[] }[];

/** With a crowd, it is the share of the detection that lies inside. */
function overlap({ box: a }: Detection, { box: b, isCrowd }: LabelledBox): number {
  const width = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const height = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  if (width <= 0 || height <= 0) return 0;
  const [shared, own] = [width * height, a.width * a.height];
  return shared / (isCrowd ? own : own + b.width * b.height - shared);
}

/** For one photo and class. Best first, each detection takes the free true box that it overlaps most. */
function judge(truth: LabelledBox[], found: Detection[]): Judged[] {
  const [objects, crowds] = [truth.filter(({ isCrowd }) => !isCrowd), truth.filter(({ isCrowd }) => isCrowd)];
  const taken = OVERLAPS.map(() => new Set<number>());
  const best = found.toSorted((a, b) => b.score - a.score).slice(0, MAX_DETECTIONS);
  return best.map((detection) => {
    const overlaps = objects.map((object) => overlap(detection, object));
    const inCrowd = crowds.reduce((most, crowd) => Math.max(most, overlap(detection, crowd)), 0);
    const judged = { score: detection.score, right: 0, inCrowd: 0 };
    for (const [step, least] of OVERLAPS.entries()) {
      let match = -1;
      for (let at = 0; at < overlaps.length; at++) {
        if (overlaps[at] >= (match < 0 ? least : overlaps[match]) && !taken[step].has(at)) match = at;
      }
      if (match >= 0) {
        taken[step].add(match);
        judged.right |= 1 << step;
      } else if (inCrowd >= least) {
        judged.inCrowd |= 1 << step;
      }
    }
    return judged;
  });
}

export function judgePhoto({ truth, found }: { truth: LabelledBox[]; found: Detection[] }): JudgedPhoto {
  return Array.from(new Set([...truth, ...found].map((item) => item.index)), (index) => {
    const isOfClass = (item: { index: number }) => item.index === index;
    const own = truth.filter(isOfClass);
    return {
      index,
      support: own.filter(({ isCrowd }) => !isCrowd).length,
      judged: judge(own, found.filter(isOfClass)),
    };
  });
}

const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/** The mean over `RECALLS` of the best precision at that recall or a higher one. */
function meanPrecision(ranked: Judged[], step: number, support: number): number {
  const precisions: number[] = [];
  let counted = 0;
  for (const { right, inCrowd } of ranked) {
    if (!(inCrowd & (1 << step))) counted++;
    if (right & (1 << step)) precisions.push((precisions.length + 1) / counted);
  }
  for (let at = precisions.length - 2; at >= 0; at--) precisions[at] = Math.max(precisions[at], precisions[at + 1]);
  let at = 0;
  return mean(
    RECALLS.map((recall) => {
      while (at < precisions.length && (at + 1) / support < recall) at++;
      return precisions[at] ?? 0;
    }),
  );
}

/** Boxes and detections name their class by its `index` in `labels`. */
export function averagePrecision(photos: readonly JudgedPhoto[], labels: readonly string[]): AveragePrecision {
  const tallies = labels.map(() => ({ support: 0, judged: [] as Judged[] }));
  for (const { index, support, judged } of photos.flat()) {
    if (!tallies[index]) {
      throw new ConvletError('INVALID_DATA', `A box has the class ${index}, but there are ${labels.length} labels.`);
    }
    tallies[index].support += support;
    tallies[index].judged.push(...judged);
  }

  const byClass = tallies.map(({ support, judged }) => {
    judged.sort((a, b) => b.score - a.score);
    return OVERLAPS.map((_, step) => (support > 0 ? meanPrecision(judged, step, support) : NaN));
  });
  const present = byClass.filter((_, index) => tallies[index].support > 0);
  return {
    map: mean(present.map(mean)),
    map50: mean(present.map((scores) => scores[AT_50])),
    map75: mean(present.map((scores) => scores[AT_75])),
    classes: labels.map((label, index) => ({
      label,
      support: tallies[index].support,
      ap: mean(byClass[index]),
      ap50: byClass[index][AT_50],
    })),
  };
}
