// Trains the user's own layers, and keeps the run's curve and checkpoints in the project.
import type { FitOptions, Model, Progress } from 'convlet';
import { edit, project } from '../project/current.js';
import {
  architectureOf,
  type CurvePoint,
  OPTIMIZERS,
  type Project,
  type Run,
  type Settings,
} from '../project/project.js';
import { toDataSource } from '../samples/reading.js';
import { classIdsOf, splitSamples } from '../samples/samples.js';
import { sightOf } from '../samples/seeing.js';
import { tell } from '../state/notices.js';
import { presetOf, PRESETS } from './catalogue.js';
import { currentModel, keepCheckpoint, network } from './network.js';
import {
  isUnfinished,
  newRun,
  optimizerOf,
  positionOf,
  takeSamples,
  training,
  withPoint,
  withRun,
} from './training.js';

const CHECKPOINT_SPACING_MS = 2000;
/** Drawing the page takes time from training, most of all where the browser has no GPU. */
const REDRAW_SPACING_MS = 250;

function fitOptions(settings: Settings, validates: boolean): FitOptions {
  const { batchSize, jitter, flip, earlyStopping } = settings;
  return {
    batchSize,
    optimizer: optimizerOf(settings),
    augment: jitter || flip ? { flip, ...(jitter && { shift: 0.08, rotate: 12, scale: 0.1 }) } : undefined,
    earlyStopping: earlyStopping ? { monitor: validates ? 'validationLoss' : 'loss' } : undefined,
  };
}

function labelOf(state: Project): string {
  const { optimizer, learningRate } = state.settings;
  const title = PRESETS[presetOf(state) ?? '']?.title ?? `${state.layers.length + 1} layers`;
  return `${title}, ${OPTIMIZERS[optimizer]} ${learningRate}`;
}

async function saveCheckpoint(model: Model, run: Run): Promise<void> {
  const bytes = await model.save();
  if (model !== network.value.model || run.curve.length === 0) return;
  training.set({ run });
  const state = project.value;
  const checkpoint = { architecture: architectureOf(state), run: run.number, model: new Blob([bytes as BlobPart]) };
  keepCheckpoint({ runs: withRun(state, run), checkpoint });
}

/** Goes on to the end of a paused run, or else for the chosen number of epochs. */
export async function trainLayers(signal: AbortSignal): Promise<void> {
  const model = await currentModel();
  const state = project.value;
  const samples = splitSamples(takeSamples());
  const read = (part: keyof typeof samples) => toDataSource(samples[part], classIdsOf(state), sightOf(state), signal);
  const data = await read('training');
  const validates = samples.validation.length > 0;
  const validationData = validates ? await read('validation') : undefined;
  signal.throwIfAborted();

  const done = model.trained.epochs;
  const before = training.value.run ?? newRun(state, labelOf(state));
  let run = isUnfinished(before) ? before : { ...before, start: done, goal: done + state.settings.epochs };
  const stepsPerEpoch = Math.ceil(samples.training.length / state.settings.batchSize);
  // The batch size may have changed, so steps are counted from this epoch's start or from the pause.
  let origin = { step: model.trained.steps, position: Math.max(positionOf(before), done) };
  const positionAfter = (steps: number, epoch: number): number =>
    Math.min(origin.position + (steps - origin.step) / stepsPerEpoch, epoch + 0.999);
  let [savedAt, shownAt] = [-Infinity, -Infinity];

  async function onProgress(progress: Progress): Promise<void> {
    if (model !== network.value.model) return;
    const { epoch, step, loss, result } = progress;
    const point: CurvePoint = { position: result ? epoch + 1 : positionAfter(step + 1, epoch), loss };
    if (result) {
      const { accuracy, validationLoss, validationAccuracy } = result;
      Object.assign(point, { accuracy, validationLoss, validationAccuracy });
      origin = { step: step + 1, position: epoch + 1 };
    }
    run = { ...run, curve: withPoint(run.curve, point), restoredPosition: undefined };
    if (performance.now() - shownAt >= REDRAW_SPACING_MS) {
      shownAt = performance.now();
      training.set({ phase: signal.aborted ? 'pausing' : 'training', run, progress, backend: model.backend });
    }
    if (!result || performance.now() - savedAt < CHECKPOINT_SPACING_MS) return;
    await saveCheckpoint(model, run);
    savedAt = performance.now();
  }

  const options = { ...fitOptions(state.settings, validates), epochs: Math.max(run.goal - done, 0), validationData };
  const history = await model.fit(data, { ...options, signal, onProgress }).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  // The steps before a pause may not have been reported, as when it comes while their epoch is being scored.
  const { epochs, steps } = model.trained;
  const reached = Math.max(positionAfter(steps, epochs), epochs);
  if (reached > positionOf(run))
    run = { ...run, curve: withPoint(run.curve, { position: reached, loss: run.curve.at(-1)?.loss }) };
  if (history?.bestEpoch !== undefined) run = { ...run, restoredPosition: history.bestEpoch + 1 };
  if (history?.stoppedEarly) {
    run = { ...run, goal: epochs };
    tell(`It stopped improving, so training ended early with the weights of epoch ${history.bestEpoch! + 1}.`);
  }
  await saveCheckpoint(model, run);
}

/** A paused run takes the new number as its length, but still ends the epoch that it is in. */
export function setEpochs(epochs: number): void {
  const { settings, runs, usesLayers } = project.value;
  const { run } = training.value;
  edit({ settings: { ...settings, epochs } });
  if (!usesLayers || !run || !isUnfinished(run)) return;
  const changed = { ...run, goal: Math.max(run.start + epochs, Math.ceil(positionOf(run))) };
  training.set({ run: changed });
  edit({ runs: runs.map((other) => (other.number === run.number ? changed : other)) });
}
