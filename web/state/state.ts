// All that the page shows, as one immutable value.
import type { BackendChoice, BackendName, EpochResult, Prediction, Progress, Summary } from 'convlet';
import type { Sample } from './fashion-mnist.js';

export type BackendSetting = 'auto' | BackendName;

/** `'starting'` is from the click until the first report, which includes waiting for the data and the benchmark. */
export type Phase = 'idle' | 'starting' | 'training' | 'stopping';

/** `position` is in epochs since the model was made. */
export interface LossPoint {
  position: number;
  loss: number;
  validationLoss?: number;
}

/** What belongs to one model, and is cleared with it. */
export interface Run {
  curve: LossPoint[];
  progress: Progress | null;
  lastEpoch: EpochResult | null;
  /** The position at which the latest call of `fit` ends. */
  goal: number;
  /** The best class for each of the samples. */
  predictions: Prediction[];
}

export interface State {
  phase: Phase;
  run: Run;
  summary: Summary | null;
  samples: Sample[];
  benchmarking: boolean;
  choice: BackendChoice | null;
  setting: BackendSetting;
  /** Where the latest training step ran. */
  backend: BackendName | null;
  threads: number | null;
  error: string | null;
}

export const EPOCHS_PER_CLICK = 6;

export const NEW_RUN: Run = { curve: [], progress: null, lastEpoch: null, goal: EPOCHS_PER_CLICK, predictions: [] };

export const INITIAL_STATE: State = {
  phase: 'idle',
  run: NEW_RUN,
  summary: null,
  samples: [],
  benchmarking: true,
  choice: null,
  setting: 'auto',
  backend: null,
  threads: null,
  error: null,
};

export function withProgress(run: Run, progress: Progress, stepsPerEpoch: number): Run {
  const { step, loss, result } = progress;
  const point = { position: (step + 1) / stepsPerEpoch, loss, validationLoss: result?.validationLoss };
  const earlier = run.curve.filter(({ position }) => position < point.position);
  return { ...run, curve: [...earlier, point], progress, lastEpoch: result ?? run.lastEpoch };
}
