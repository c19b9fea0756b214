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
}

export interface Checkpoints {
  path: string;
  everySeconds: number;
}

export const epochsLeft = ({ model, record }: Run): number =>
  record.settings.epochs - (model.trained.epochs - record.start.epochs);

export async function train(run: Run, { path, everySeconds }: Checkpoints, signal: AbortSignal): Promise<Outcome> {
  const { model, record } = run;
  const metadata = { ...model.metadata, ...recordAsMetadata(record, path) };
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
  try {
    if (epochsLeft(run) > 0) {
      const { stoppedEarly } = await model.fit(run.training, {
        ...(model.trained.steps === record.start.steps ? startOptions(record.settings) : {}),
        ...runOptions(record.settings),
        epochs: epochsLeft(run),
        validationData: run.validation,
        signal,
        onProgress,
      });
      if (stoppedEarly) status = 'stopped early';
    }
  } catch (error) {
    await saving;
    if (error !== signal.reason) throw error;
    status = 'interrupted';
  }
  await save();
  return { status, epochs };
}
