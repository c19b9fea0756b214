// Starts, pauses and continues training, and keeps its curve and checkpoints in the project.
import type { BackendName, FitOptions, Model, Optimizer, Progress } from 'convlet';
import { edit, project } from '../project/current.js';
import {
  architectureOf,
  OPTIMIZERS,
  shapeOf,
  type CurvePoint,
  type Project,
  type Run,
  type Settings,
} from '../project/project.js';
import { ensureBundledData } from '../samples/fashion-mnist.js';
import { listSamples, splitSamples, toDataSource } from '../samples/reading.js';
import { showError, tell } from '../state/notices.js';
import { Store } from '../state/store.js';
import { presetOf, PRESETS } from './catalogue.js';
import { currentModel, network } from './network.js';

const CHECKPOINT_SPACING_MS = 2000;
/** Drawing the page takes time from training, most of all where the browser has no GPU. */
const REDRAW_SPACING_MS = 250;
const MOST_RUNS = 6;
const MOST_POINTS_WITHIN_EPOCHS = 400;

export const training = new Store({
  /** `'starting'` is from the click until the first report. */
  phase: 'idle' as 'idle' | 'starting' | 'training' | 'pausing',
  /** The present model's run. */
  run: null as Run | null,
  progress: null as Progress | null,
  /** Where the latest step ran. */
  backend: null as BackendName | null,
});

let stopper: AbortController | undefined;
let finished = Promise.resolve();

export const isUnfinished = (run: Run | null): boolean => run !== null && (run.curve.at(-1)?.position ?? 0) < run.goal;

export const optimizerOf = ({ optimizer: type, learningRate }: Settings): Optimizer =>
  type === 'sgd' ? { type, learningRate, momentum: 0.9 } : { type, learningRate };

function fitOptions(settings: Settings, validates: boolean): FitOptions {
  const { batchSize, jitter, flip, earlyStopping } = settings;
  return {
    batchSize,
    optimizer: optimizerOf(settings),
    augment: jitter || flip ? { flip, ...(jitter && { shift: 0.08, rotate: 12, scale: 0.1 }) } : undefined,
    earlyStopping: earlyStopping ? { monitor: validates ? 'validationLoss' : 'loss' } : undefined,
  };
}

function newRun(state: Project): Run {
  const { optimizer, learningRate } = state.settings;
  const title = PRESETS[presetOf(state) ?? '']?.title ?? `${state.layers.length + 1} layers`;
  const label = `${title}, ${OPTIMIZERS[optimizer]} ${learningRate}`;
  return { number: (state.runs.at(-1)?.number ?? 0) + 1, label, goal: 0, curve: [] };
}

function withPoint(curve: CurvePoint[], point: CurvePoint): CurvePoint[] {
  const earlier = curve.filter(({ position }) => position < point.position);
  const isCrowded = earlier.filter(({ position }) => position % 1).length > MOST_POINTS_WITHIN_EPOCHS;
  return [...earlier.filter(({ position }, at) => !isCrowded || position % 1 === 0 || at % 2 === 0), point];
}

async function saveCheckpoint(model: Model, run: Run): Promise<void> {
  const bytes = await model.save();
  if (model !== network.value.model || run.curve.length === 0) return;
  training.set({ run });
  const state = project.value;
  edit({
    runs: [...state.runs.filter(({ number }) => number !== run.number), run].slice(-MOST_RUNS),
    checkpoint: { architecture: architectureOf(state), run: run.number, model: new Blob([bytes as BlobPart]) },
  });
}

function requireSamples(state: Project): ReturnType<typeof splitSamples> {
  if (state.classes.length < 2) throw new Error('The network needs at least two classes to tell apart. Add one.');
  const split = splitSamples(listSamples(state));
  const filled = new Set(split.training.map(({ target }) => target));
  const empty = state.classes.find((_, target) => !filled.has(target));
  if (empty) throw new Error(`The class "${empty.name}" has no samples. Add some, or delete the class.`);
  return split;
}

async function fit(signal: AbortSignal): Promise<void> {
  await ensureBundledData();
  const model = await currentModel();
  const state = project.value;
  const samples = requireSamples(state);
  const data = await toDataSource(samples.training, shapeOf(state), signal);
  const validates = samples.validation.length > 0;
  const validationData = validates ? await toDataSource(samples.validation, shapeOf(state), signal) : undefined;
  signal.throwIfAborted();

  const done = model.trained.epochs;
  const before = training.value.run ?? newRun(state);
  let run = { ...before, goal: before.goal > done ? before.goal : done + state.settings.epochs };
  const stepsPerEpoch = Math.ceil(samples.training.length / state.settings.batchSize);
  // The batch size may have changed, so steps are counted from this epoch's start or from the pause.
  let origin = { step: model.trained.steps, position: Math.max(before.curve.at(-1)?.position ?? 0, done) };
  let [savedAt, shownAt] = [-Infinity, -Infinity];

  async function onProgress(progress: Progress): Promise<void> {
    if (model !== network.value.model) return;
    const { epoch, step, loss, result } = progress;
    const within = Math.min(origin.position + (step + 1 - origin.step) / stepsPerEpoch, epoch + 0.999);
    const point: CurvePoint = { position: result ? epoch + 1 : within, loss };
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

  const options = { ...fitOptions(state.settings, validates), epochs: run.goal - done, validationData };
  const history = await model.fit(data, { ...options, signal, onProgress }).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  if (history?.bestEpoch !== undefined) run = { ...run, restoredPosition: history.bestEpoch + 1 };
  if (history?.stoppedEarly) {
    run = { ...run, goal: model.trained.epochs };
    tell(`It stopped improving, so training ended early with the weights of epoch ${history.bestEpoch! + 1}.`);
  }
  await saveCheckpoint(model, run);
}

/** Goes on to the end of a paused run, or else for the chosen number of epochs. */
export function train(): Promise<void> {
  if (training.value.phase !== 'idle') return finished;
  stopper = new AbortController();
  training.set({ phase: 'starting' });
  return (finished = fit(stopper.signal)
    .catch(showError)
    .then(() => training.set({ phase: 'idle' })));
}

export function pause(): Promise<void> {
  if (training.value.phase !== 'idle') training.set({ phase: 'pausing' });
  stopper?.abort();
  return finished;
}

network.subscribe((before) => {
  const { model, restoredRun } = network.value;
  if (model === before.model) return;
  if (before.model) void pause();
  const run = project.value.runs.find(({ number }) => number === restoredRun) ?? null;
  training.set({ run, progress: null, backend: null });
});
