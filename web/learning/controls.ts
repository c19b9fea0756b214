// What the buttons of the run bar do: train, pause, reset, undo and redo.
import { onOpen, project } from '../project/current.js';
import { change, forgetSteps, history, type Step, travel } from '../project/history.js';
import { learntModelOf, sortsIntoClasses } from '../project/project.js';
import { ensureBundledData } from '../samples/fashion-mnist.js';
import { selection } from '../samples/selection.js';
import { showError, tell } from '../state/notices.js';
import { trainLayers } from './layer-training.js';
import { network, rebuild } from './network.js';
import { trainByRecipe } from './recipe-training.js';
import { whenScored } from './results.js';
import { training } from './training.js';

const replacesWeights = ({ other }: Step): boolean => 'checkpoint' in other;

let stopper: AbortController | undefined;
let stopped = Promise.resolve();

/** Shows the run that the present weights come from. A recipe's unfinished one comes first. */
function showStoredRun(): void {
  const { usesLayers, runs, paused, trained } = project.value;
  const wanted = usesLayers ? network.value.restoredRun : (paused ?? trained)?.run;
  training.set({ run: runs.find(({ number }) => number === wanted) ?? null, progress: null, backend: null });
}

async function learn(signal: AbortSignal, goesOn: boolean): Promise<void> {
  await ensureBundledData();
  signal.throwIfAborted();
  await (project.value.usesLayers ? trainLayers(signal) : trainByRecipe(signal, goesOn));
}

async function start(goesOn: boolean): Promise<void> {
  if (training.value.phase !== 'idle') return;
  stopper = new AbortController();
  training.set({ phase: 'starting' });
  const before = learntModelOf(project.value);
  stopped = learn(stopper.signal, goesOn)
    .catch(showError)
    .then(() => {
      // Undoing an earlier reset would now throw new weights away.
      if (learntModelOf(project.value) !== before || project.value.paused) forgetSteps(replacesWeights);
      if (!project.value.usesLayers) showStoredRun();
      training.set({ phase: 'scoring' });
    });
  await stopped;
  await whenScored();
  training.set({ phase: 'idle' });
}

export const train = (): Promise<void> => start(false);
export const continueRun = (): Promise<void> => start(true);

/** Resolves once the weights are in the project. Their scoring cannot be interrupted, and goes on. */
export function pause(): Promise<void> {
  if (['starting', 'training'].includes(training.value.phase)) training.set({ phase: 'pausing' });
  stopper?.abort();
  return stopped;
}

export function reset(): void {
  const { usesLayers, checkpoint, trained, paused, runs } = project.value;
  // With all of these in the step, undoing it after further runs still gives weights and curves that belong together.
  const kept = { checkpoint, trained, paused, runs };
  change('the reset', usesLayers ? { ...kept, checkpoint: null } : { ...kept, trained: null, paused: null });
  // A run that failed in its first epoch has weights, but no checkpoint.
  if (usesLayers && !checkpoint) rebuild();
  tell('It has forgotten what it learnt. Undo brings that back.');
}

/** A step that replaces the weights pauses the run first, so that the opposite step brings them back. */
export async function step(direction: 'undo' | 'redo'): Promise<void> {
  const next = history.value[direction].at(-1);
  if (!next) return;
  const { usesLayers, classes } = project.value;
  const idsOf = (list = classes): string => list.map(({ id }) => id).join();
  const endsRun = replacesWeights(next) || (usesLayers && idsOf(next.other.classes) !== idsOf());
  if (endsRun) await pause();
  if (history.value[direction].at(-1) !== next) return;
  travel(direction);
  if (next.photoId && !sortsIntoClasses(project.value.kind)) selection.set({ photoId: next.photoId });
  else tell(`${direction === 'undo' ? 'Undone' : 'Redone'}: ${next.what}.`);
}

network.subscribe((before) => {
  if (network.value.model === before.model) return;
  if (before.model) void pause();
  showStoredRun();
});
project.subscribe(({ trained, paused, usesLayers }) => {
  const now = project.value;
  const hasChanged = usesLayers !== now.usesLayers || trained !== now.trained || paused !== now.paused;
  if (hasChanged && !now.usesLayers && ['idle', 'scoring'].includes(training.value.phase)) showStoredRun();
});
onOpen(() => {
  void pause();
  showStoredRun();
});
