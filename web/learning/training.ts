// The state of training, and what its two ways share: on the user's own layers, and by a recipe.
import type { BackendName, Optimizer } from 'convlet';
import { edit, project } from '../project/current.js';
import { type CurvePoint, type Project, type Run, type Settings, sortsIntoClasses } from '../project/project.js';
import { classesAmong, listSamples, type Sample, splitSamples } from '../samples/samples.js';
import { Store } from '../state/store.js';

const MOST_RUNS = 6;
const MOST_POINTS_WITHIN_EPOCHS = 400;

export interface TrainingProgress {
  secondsLeft: number | null;
  imagesPerSecond?: number;
  /** For a recipe: the epoch under way, from 1, or 0 while the photos are read; and the share of all work that is done. */
  epoch?: number;
  fraction?: number | null;
}

export const training = new Store({
  /** `'starting'` is from the click until the first report, and `'scoring'` follows the last. */
  phase: 'idle' as 'idle' | 'starting' | 'training' | 'pausing' | 'scoring',
  /** The present model's run. */
  run: null as Run | null,
  progress: null as TrainingProgress | null,
  /** Where the latest step ran. */
  backend: null as BackendName | null,
});

export const positionOf = (run: Run): number => run.curve.at(-1)?.position ?? 0;

export const isUnfinished = (run: Run | null): boolean => run !== null && positionOf(run) < run.goal;

/** The validation score at the end of the epoch whose weights the run has kept. */
export function validationScoreOf({ curve, restoredPosition = Infinity }: Run): number | undefined {
  return curve.findLast(({ position }) => position % 1 === 0 && position <= restoredPosition)?.validationAccuracy;
}

export const optimizerOf = ({ optimizer: type, learningRate }: Settings): Optimizer =>
  type === 'sgd' ? { type, learningRate, momentum: 0.9 } : { type, learningRate };

export function newRun({ runs }: Project, label: string): Run {
  return { number: Math.max(0, ...runs.map(({ number }) => number)) + 1, label, start: 0, goal: 0, curve: [] };
}

export function withPoint(curve: CurvePoint[], point: CurvePoint): CurvePoint[] {
  const earlier = curve.filter(({ position }) => position < point.position);
  const isCrowded = earlier.filter(({ position }) => position % 1).length > MOST_POINTS_WITHIN_EPOCHS;
  return [...earlier.filter(({ position }, at) => !isCrowded || position % 1 === 0 || at % 2 === 0), point];
}

export const hasWeights = ({ checkpoint, trained, paused }: Project, { number }: Run): boolean =>
  [checkpoint, trained, paused].some((kept) => kept?.run === number);

/** The project's runs with this one as the latest. The oldest ones go, unless their weights are still there. */
export function withRun(state: Project, run: Run): Run[] {
  const all = [...state.runs.filter(({ number }) => number !== run.number), run];
  return all.filter((other, at) => at >= all.length - MOST_RUNS || hasWeights(state, other));
}

/** Gives the samples for a new run, and notes which photos it learns from. Or it says what is missing for one. */
export function takeSamples(): Sample[] {
  const { kind, classes, learntPhotos } = project.value;
  const split = splitSamples(listSamples(project.value));
  const shown = classesAmong(split.training);
  if (sortsIntoClasses(kind)) {
    if (classes.length < 2) throw new Error('The network needs at least two classes to tell apart. Add one.');
    const empty = classes.find(({ id }) => !shown.has(id));
    if (empty) throw new Error(`The class "${empty.name}" has no samples. Add some, or delete the class.`);
  } else if (shown.size === 0) {
    throw new Error('No photo shows any of the classes yet. Add photos, and annotate them.');
  }
  const learnt = new Set([...learntPhotos, ...split.training.flatMap(({ photo }) => photo?.hashes[0] ?? [])]);
  if (learnt.size > learntPhotos.length) edit({ learntPhotos: [...learnt] });
  return listSamples(project.value);
}
