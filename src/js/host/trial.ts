// Times a user's real work on one back end, in a session of its own, so that weights and random state stay untouched.
import type { InferenceRequest, SampleSource, Session, TrainerSettings } from '../engine/module.js';
import { nap, nextTask, until } from '../engine/pauses.js';
import type { BackendName } from '../types.js';
import type { Sessions } from './sessions.js';

/** One job, over and over: upload, run and read-back. */
interface Repeater {
  ready(): boolean;
  /** Starts one more, if there is room. */
  submit(): boolean;
  /** Polls, and returns how many have not finished. */
  pending(): number;
  delete(): void;
}

export interface Workload {
  /** Equal for workloads that take the same time. */
  key: string;
  images: number;
  open(sessions: Sessions, session: Session): Repeater;
}

export function stepWorkload(settings: TrainerSettings, source: SampleSource): Workload {
  const batch: SampleSource = { ...source, count: Math.min(source.count, settings.batchSize) };
  const { feed, loss, optimizer, frozen, trainingNodes } = settings;
  return {
    key: JSON.stringify([
      batch.count,
      feed.tensor,
      feed.shape.slice(1),
      loss.type,
      optimizer?.type,
      frozen,
      trainingNodes,
    ]),
    images: batch.count,
    open({ engine }, session) {
      // A rate of zero does the same arithmetic, and cannot diverge.
      session.resetOptimizer();
      const idle = { ...settings, optimizer: optimizer && { ...optimizer, learningRate: 0 }, schedule: undefined };
      const trainer = new engine.module.Trainer(session, idle);
      trainer.setData(batch, trainer.cursor().position);
      return {
        ready: () => trainer.ready(),
        submit() {
          if (trainer.remaining() === 0) trainer.setData(batch, trainer.cursor().position);
          return trainer.submit();
        },
        pending() {
          trainer.collect();
          return trainer.inFlight();
        },
        delete: () => trainer.delete(),
      };
    },
  };
}

export function inferenceWorkload(
  key: string,
  request: InferenceRequest,
  data: (Float32Array | Uint8Array)[],
): Workload {
  return {
    key,
    images: request.feeds[0]?.shape[0] ?? 1,
    open({ engine }, session) {
      const inference = new engine.module.Inference(session, request);
      let isRunning = false;
      return {
        ready: () => inference.ready(),
        submit() {
          if (isRunning) return false;
          inference.start(data);
          return (isRunning = true);
        },
        pending() {
          if (isRunning && inference.poll()) isRunning = false;
          return isRunning ? 1 : 0;
        },
        delete: () => inference.delete(),
      };
    },
  };
}

// Long enough for V8 to swap in optimised code, and for a driver to finish compiling at the first draws.
const WARM_UP_MS = 60;
const TIMED_MS = 120;

/** Repeats the job for `durationMs`, and at least once. Returns the time for one, or null past the deadline. */
async function repeat(job: Repeater, durationMs: number, depth: number, deadline: number): Promise<number | null> {
  const start = performance.now();
  let count = 0;
  for (;;) {
    const pending = job.pending();
    const now = performance.now();
    const wantsMore = count === 0 || now - start < durationMs;
    if (!wantsMore && pending === 0) return (now - start) / count;
    if (now > deadline) return null;
    if (wantsMore && pending < depth && job.submit()) {
      if (++count % 8 === 0) await nextTask();
    } else {
      await nap();
    }
  }
}

/** Images a second, or null if running it took longer than `limitMs`. */
export async function timeWorkload(
  sessions: Sessions,
  backend: BackendName,
  workload: Workload,
  limitMs: number,
): Promise<number | null> {
  const session = sessions.create(backend);
  let job: Repeater | undefined;
  try {
    const opened = (job = workload.open(sessions, session));
    await until(() => opened.ready());
    const deadline = performance.now() + limitMs;
    const first = await repeat(job, 0, 1, deadline);
    const warm = first === null ? null : await repeat(job, WARM_UP_MS, 1, deadline);
    if (warm === null) return null;
    const ms = warm > TIMED_MS ? warm : await repeat(job, TIMED_MS, Math.ceil(TIMED_MS / 4 / warm), Infinity);
    return (workload.images * 1000) / ms!;
  } finally {
    job?.delete();
    session.delete();
  }
}
