// The loops over data: the epochs of a fit, and an evaluation. Each is a generator, which pauses when it needs something
// from the caller's thread. The caller resumes it with a call like any other, so it holds no turn while it is paused.
import type { TrainerSettings } from '../engine/module.js';
import type { EpochResult, History } from '../types.js';
import { type SampleArrays, sampleSource } from './arrays.js';
import { EarlyStopper, type StoppingPlan, type StoppingState } from './early-stopping.js';
import type { Jobs } from './jobs.js';
import type { Queue } from './queue.js';
import type { Sessions } from './sessions.js';
import type { EpochFigures, Stepper } from './stepper.js';

const REPORT_SPACING_MS = 80;

/** Samples that are on this thread together, and are shuffled among themselves. */
export interface HeldChunk extends SampleArrays {
  /** The position of its first sample in the epoch. */
  first: number;
  /** Those of an evaluation on these samples. */
  settings: TrainerSettings;
}

/** Data in memory are one chunk, which serves every epoch. A stream has at most its first chunk here. */
export interface LoopData {
  chunk?: HeldChunk;
  /** The name under which to ask for a stream's chunks. */
  stream?: StreamName;
}

export type StreamName = 'training' | 'evaluation';

/** A loop that needs a chunk is resumed with the stream's next one, or with nothing at the epoch's end. */
export type Pause =
  | { reason: 'began' | 'interrupted' }
  | { reason: 'needsChunk'; stream: StreamName }
  | { reason: 'epochEnded'; result: EpochResult };

export type Loop<Result> = AsyncGenerator<Pause, Result, HeldChunk | undefined>;

export interface FitPlan {
  settings: TrainerSettings;
  training: LoopData;
  validation?: LoopData;
  epochs: number;
  resetsOptimizer: boolean;
  /** Set if an epoch was aborted, and cannot go on because these are other data. */
  abandonsEpoch: boolean;
  /** The schedule is dropped before the first epoch at whose start both counts are reached. */
  scheduleEnd?: { epoch: number; step: number };
  stopping?: StoppingPlan;
  /** Set if the caller judges the epochs itself, and has the network keep the best weights. */
  keepsBestWeights?: boolean;
}

export type FitOutcome = Pick<History, 'stoppedEarly' | 'bestEpoch'>;

export type FitEvent =
  /** `isLast` if the chunk has no more steps. */
  | { type: 'steps'; losses: Float32Array; samples: number; isLast: boolean }
  | { type: 'stopping'; state?: StoppingState }
  | { type: 'scheduleEnded' };

export interface LoopContext {
  sessions: Sessions;
  jobs: Jobs;
  /** If given, the calls that wait in it run between two stretches of steps. */
  queue?: Queue;
  /** Makes the loop pause after the slice of steps that is under way. */
  isInterrupted: boolean;
  /** Tells the caller's thread of the model's status, and then of the event. */
  publish(event?: FitEvent): void;
}

async function* runChunk(
  context: LoopContext,
  stepper: Stepper,
  chunk: HeldChunk,
  afterStretch: (isLast: boolean) => void,
): Loop<void> {
  const { jobs, queue } = context;
  await jobs.withStepper(stepper, () => stepper.setData(sampleSource(chunk), chunk.first));
  for (;;) {
    if (context.isInterrupted) {
      context.isInterrupted = false;
      yield { reason: 'interrupted' };
    }
    const isDone = await jobs.advance(stepper, () => context.isInterrupted || Boolean(queue?.hasWaiting));
    afterStretch(isDone);
    if (isDone) return;
    await queue?.giveWay();
  }
}

async function* forEachChunk(data: LoopData, visit: (chunk: HeldChunk) => Loop<void>): Loop<void> {
  const { stream } = data;
  if (!stream) return yield* visit(data.chunk!);
  for (let chunk; (chunk = data.chunk ?? (yield { reason: 'needsChunk', stream })); data.chunk = undefined) {
    yield* visit(chunk);
  }
}

export async function* evaluate(context: LoopContext, data: LoopData): Loop<EpochFigures> {
  const { jobs } = context;
  let stepper: Stepper | undefined;
  try {
    yield* forEachChunk(data, async function* (chunk) {
      stepper ??= await jobs.begin(chunk.settings, sampleSource(chunk));
      yield* runChunk(context, stepper, chunk, () => context.publish());
    });
    return await jobs.withStepper(stepper!, () => stepper!.endEpoch());
  } finally {
    if (stepper) await jobs.end(stepper);
  }
}

async function* trainOnChunk(context: LoopContext, stepper: Stepper, chunk: HeldChunk): Loop<void> {
  let [reportedAt, { position }] = [-Infinity, stepper.cursor()];
  yield* runChunk(context, stepper, chunk, (isLast) => {
    const now = performance.now();
    const isDue = isLast || context.isInterrupted || (stepper.hasLosses && now - reportedAt >= REPORT_SPACING_MS);
    if (!isDue) return context.publish();
    const samples = stepper.cursor().position - position;
    [reportedAt, position] = [now, position + samples];
    context.publish({ type: 'steps', losses: stepper.takeLosses(), samples, isLast });
  });
}

/** It pauses with 'began' once the engine has accepted the settings. With nothing to train, it ends without a pause. */
export async function* fit(context: LoopContext, plan: FitPlan): Loop<FitOutcome> {
  const { sessions, jobs } = context;
  const stopper = new EarlyStopper(sessions.network, (state) => context.publish({ type: 'stopping', state }));
  if (plan.stopping) stopper.begin(plan.stopping);
  sessions.network.expectBestWeights(plan.stopping?.restoreBestWeights ?? plan.keepsBestWeights ?? false);
  let { epochs: epochsLeft, scheduleEnd } = plan;

  if (epochsLeft > 0 && !stopper.shouldStop) {
    let stepper = await jobs.begin(plan.settings, sampleSource(plan.training.chunk!), plan.resetsOptimizer);
    const endEpoch = (): Promise<EpochFigures> => jobs.withStepper(stepper, () => stepper.endEpoch());
    try {
      if (plan.abandonsEpoch) await endEpoch();
      if (!plan.stopping && !plan.keepsBestWeights) stopper.forget();
      yield { reason: 'began' };
      while (epochsLeft > 0 && !stopper.shouldStop) {
        const start = performance.now();
        yield* forEachChunk(plan.training, async function* (chunk) {
          const { epoch, step } = stepper.cursor();
          if (scheduleEnd && chunk.first === 0 && epoch >= scheduleEnd.epoch && step >= scheduleEnd.step) {
            scheduleEnd = undefined;
            context.publish({ type: 'scheduleEnded' });
            await jobs.end(stepper);
            stepper = await jobs.begin({ ...plan.settings, schedule: undefined }, sampleSource(chunk));
          }
          yield* trainOnChunk(context, stepper, chunk);
          // A replay after a lost GPU cannot go back to an earlier chunk, and diverged weights must not be validated.
          if (plan.training.stream || plan.validation) await jobs.commit();
        });
        const figures = plan.validation && (yield* evaluate(context, plan.validation)).cursor;
        const validation = figures && { validationLoss: figures.loss, validationAccuracy: figures.accuracy };
        // No other call runs from here to the pause, so no abort or `save` finds an epoch ended but not yet judged.
        const { cursor, learningRate } = await endEpoch();
        const { epoch, loss, accuracy } = cursor;
        const seconds = (performance.now() - start) / 1000;
        const result = { epoch, loss, accuracy, ...validation, learningRate, seconds };
        stopper.record(result);
        epochsLeft--;
        yield { reason: 'epochEnded', result };
      }
    } finally {
      await jobs.end(stepper);
    }
  }
  return plan.stopping ? { stoppedEarly: epochsLeft > 0, bestEpoch: stopper.end() } : { stoppedEarly: false };
}
