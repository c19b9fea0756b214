// Trains to the end of a run or to an interruption, and keeps its checkpoint current.
import type { EpochResult, Progress } from '../../index.js';
import { progressPrinter } from './progress.js';
import { recordAsMetadata } from './record.js';
import { runOptions, startOptions } from './settings.js';
import type { Run } from './setup.js';

export interface Outcome {
  status: 'finished' | 'stopped early' | 'interrupted';
  /** Those that this process completed. */
  epochs: EpochResult[];
  /** With --patience: the epoch whose weights were kept, counted over the model's life. */
  bestEpoch?: number;
}

export interface Checkpoints {
  path: string;
  everySeconds: number;
}

export const epochsLeft = ({ model, record }: Run): number =>
  record.settings.epochs - (model.trained.epochs - record.start.epochs);

export async function train(run: Run, { path, everySeconds }: Checkpoints, signal: AbortSignal): Promise<Outcome> {
  const { model, record } = run;
  const metadata = recordAsMetadata(record, path);
  const printProgress = progressPrinter(record.start.epochs, record.settings.epochs);
  const epochs: EpochResult[] = [];

  // One after the other, so that an older state cannot land on top of a newer one.
  let saving: Promise<unknown> = Promise.resolve();
  let savedAt = performance.now();
  function save(): Promise<unknown> {
    savedAt = Infinity;
    return (saving = saving.then(() => model.save({ path, metadata })).then(() => (savedAt = performance.now())));
  }

  function onProgress(progress: Progress): Promise<unknown> | undefined {
    printProgress(progress);
    if (progress.result) epochs.push(progress.result);
    return progress.result || performance.now() - savedAt >= 1000 * everySeconds ? save() : undefined;
  }

  let status: Outcome['status'] = 'finished';
  let bestEpoch: number | undefined;
  try {
    const isAtStart = model.trained.steps === record.start.steps;
    // Setting weights ends an earlier run's count towards stopping early.
    if (isAtStart) await model.setWeights({});
    // With no epochs left, it may still have to restore the best weights.
    const history = await model.fit(run.training, {
      ...(isAtStart ? startOptions(record.settings, run.training.targetKind === 'tags') : {}),
      ...runOptions(record.settings),
      epochs: Math.max(epochsLeft(run), 0),
      validationData: run.validation,
      signal,
      onProgress,
    });
    bestEpoch = history.bestEpoch;
    if (history.stoppedEarly) status = 'stopped early';
  } catch (error) {
    await saving;
    if (error !== signal.reason) throw error;
    status = 'interrupted';
  }
  await save();
  return { status, epochs, bestEpoch };
}
