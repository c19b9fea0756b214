// Times each node of a training step or a forward pass, in a session of its own.
import type { EngineProfile } from '../engine/module.js';
import { until, yieldToEventLoop } from '../engine/pauses.js';
import type { BackendName } from '../types.js';
import type { Sessions } from './sessions.js';
import type { Repeater, Workload } from './workloads.js';

// Outside isolated pages the clock ticks in tenths of a millisecond, so short nodes need many runs.
const WARM_UP_MS = 100;
const PROFILE_MS = 300;

/** Times and draws are sums over `runs`. */
export type MeasuredProfile = EngineProfile & { runs: number; backend: BackendName };

/** Runs at least once. Returns how often. */
async function repeat(job: Repeater, durationMs: number): Promise<number> {
  const end = performance.now() + durationMs;
  let runs = 0;
  do {
    job.submit();
    await until(() => job.pending() === 0);
    await yieldToEventLoop();
    runs++;
  } while (performance.now() < end);
  return runs;
}

export async function profileWork(
  sessions: Sessions,
  backend: BackendName,
  workload: Workload,
): Promise<MeasuredProfile> {
  await sessions.openDevice(backend);
  await sessions.waitForThreads();
  let session, job;
  try {
    session = sessions.create(backend);
    const opened = (job = workload.open(sessions.engine.module, session));
    await until(() => opened.ready());
    await repeat(job, WARM_UP_MS);
    job.startProfile();
    const runs = await repeat(job, PROFILE_MS);
    return { ...job.profile(), runs, backend };
  } catch (thrown) {
    throw sessions.explain(thrown, backend);
  } finally {
    job?.delete();
    session?.delete();
  }
}
