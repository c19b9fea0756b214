// Finds out how long a workload takes on each device, as cheaply as will do: from the cache, a probe, or a trial.
import { isContextLoss } from '../../devices/registry.js';
import { CPU } from '../../devices/table.js';
import { ConvletError } from '../../errors.js';
import type { BackendChoice, BackendName } from '../../types.js';
import { Refusal, WrongResults } from '../failures.js';
import type { Sessions } from '../sessions.js';
import type { Workload } from '../workloads.js';
import { chooseFastest, CPU_MARGIN, makeChoice, type Timing } from './choice.js';
import { digest } from './timing-cache.js';
import type { Trial } from './trial.js';

// The probe is all convolutions, which suit a GPU best. Below this share of the CPU's speed, no model makes up for it.
const HOPELESS_RATIO = 0.25;
// Work that was given to a GPU cannot be taken back, so a longer job is tried only if the probe says it may win.
const SHORT_JOB_MS = 250;
// Someone who asks for figures accepts a wait.
const PATIENT_JOB_MS = 3000;
// A longer job is not repeated on the CPU just to time it.
const REPEATABLE_MS = 100;

export interface ComparisonRequest {
  workload: Workload;
  /** `'any'` takes cached figures, `'fresh'` does not, and `'thorough'` also tries a GPU that cannot win. */
  figures: 'any' | 'fresh' | 'thorough';
  /** What a real job has just taken on the CPU. */
  seenCpuMs?: number;
}

/** The milliseconds for one job on the CPU and on one GPU, by their names. */
type CachedTimings = Partial<Record<BackendName, unknown>> & { isPredicted: boolean };

const isPositive = (value: unknown): value is number => typeof value === 'number' && value > 0 && value < Infinity;

function deviceKey(sessions: Sessions, gpu: BackendName): string {
  const { engine, options, policy } = sessions;
  const browser = typeof navigator === 'undefined' ? '' : navigator.userAgent;
  return digest([PACKAGE_VERSION, browser, engine.flavour.name, gpu, sessions.driver(gpu), options, policy]);
}

/** The weights' values do not matter to the time. The FLOPs stand for strides and the like. */
function modelKey({ network }: Sessions, { key, feeds }: Workload): string {
  const { nodes, parameters } = network.describe();
  const shape = [nodes.map(({ opType }) => opType), parameters.map(({ shape }) => shape)];
  return digest([key, shape, [...network.analyzeForward(feeds).flops.values()]]);
}

/** An open GPU's speed over the CPU's, whatever the model. */
export async function probedRatio(trial: Trial, gpu: BackendName, isFresh = false): Promise<number> {
  const { timings } = trial.sessions.environment;
  const key = deviceKey(trial.sessions, gpu);
  const known = isFresh ? undefined : await timings.get(key);
  if (isPositive(known)) return known;
  const ratio = await trial.probe(gpu);
  await timings.set(key, ratio);
  return ratio;
}

interface Candidates {
  /** These are open. */
  gpus: BackendName[];
  /** Why the others are not. */
  obstacles: string[];
  inUse: BackendName;
  /** Rejects if a GPU's results differ from the CPU's. */
  verify: (gpu: BackendName) => Promise<void>;
}

/** Rejects if a context is lost. */
export async function compare(
  trial: Trial,
  { workload, figures, seenCpuMs = 0 }: ComparisonRequest,
  { gpus, obstacles, inUse, verify }: Candidates,
): Promise<BackendChoice> {
  const { sessions } = trial;
  const { devices, timings: cache } = sessions.environment;
  const timeCpu = async (): Promise<number> => (await trial.time(CPU, workload))!;
  let cpuMs = seenCpuMs > REPEATABLE_MS ? seenCpuMs : undefined;

  /** Undefined if the GPU was dropped for taking too long. */
  async function timeGpu(backend: BackendName): Promise<Timing | undefined> {
    const key = `${deviceKey(sessions, backend)}/${modelKey(sessions, workload)}`;
    const known = figures === 'any' ? ((await cache.get(key)) as CachedTimings | undefined) : undefined;
    const [knownCpuMs, knownMs] = [known?.[CPU], known?.[backend]];
    if (isPositive(knownCpuMs) && isPositive(knownMs)) {
      cpuMs = knownCpuMs;
      return { backend, ms: knownMs, isPredicted: known!.isPredicted, isRemembered: true };
    }

    trial.throwIfCancelled();
    const ratio = await probedRatio(trial, backend, figures !== 'any');
    cpuMs ??= await timeCpu();
    const predicted = cpuMs / ratio;
    const mayWin = ratio >= 1 || (ratio >= HOPELESS_RATIO && predicted <= SHORT_JOB_MS);
    const isPredicted = !mayWin && !(figures === 'thorough' && predicted <= PATIENT_JOB_MS);
    const limitMs = figures === 'thorough' ? 4 * Math.max(cpuMs, PATIENT_JOB_MS) : Math.max(1.5 * cpuMs, REPEATABLE_MS);
    const ms = isPredicted ? predicted : await trial.time(backend, workload, limitMs);
    if (ms === null) return undefined;
    if (!isPredicted) await verify(backend);
    // A first job on the CPU is slower than later ones, which matters if the two are close.
    if (cpuMs === seenCpuMs && !isPredicted && ms < CPU_MARGIN * cpuMs && cpuMs < 4 * ms) cpuMs = await timeCpu();
    await cache.set(key, { [CPU]: cpuMs, [backend]: ms, isPredicted });
    return { backend, ms, isPredicted };
  }

  /** Notes an obstacle if `work` on that GPU fails, or if it gives nothing, which means that it ran out of time. */
  async function attempt<T>(gpu: BackendName, aim: string, work: () => Promise<T>): Promise<T | undefined> {
    const { title } = devices.get(gpu);
    trial.throwIfCancelled();
    try {
      const result = await work();
      if (!result) obstacles.push(`${title} was too slow to ${aim}.`);
      return result;
    } catch (thrown) {
      const error = sessions.engine.explain(thrown);
      if (!(error instanceof ConvletError) || isContextLoss(error)) throw error;
      const isExplained = error instanceof Refusal || error.cause instanceof WrongResults;
      obstacles.push(isExplained ? error.message : `${title} failed its trial. ${error.message}`);
      return undefined;
    }
  }

  async function prepare(gpu: BackendName): Promise<boolean> {
    const isReady = await trial.prepare(gpu, workload);
    if (isReady) await verify(gpu);
    return isReady;
  }

  const timed = new Map<BackendName, Timing>();
  for (const gpu of gpus) {
    const timing = await attempt(gpu, 'finish its trial', () => timeGpu(gpu));
    if (timing) timed.set(gpu, timing);
  }
  while (timed.size > 0) {
    const choice = chooseFastest(
      devices,
      workload,
      [{ backend: CPU, ms: cpuMs! }, ...timed.values()],
      inUse,
      obstacles,
    );
    const { backend } = choice;
    // A trial leaves the shaders compiled and the results verified; cached figures do not.
    if (!timed.get(backend)?.isRemembered) return choice;
    if (await attempt(backend, 'compile its shaders', () => prepare(backend))) return choice;
    timed.delete(backend);
  }
  // If the work itself is at fault, this is where `benchmark` finds out.
  if (figures === 'thorough') cpuMs ??= await timeCpu();
  const outcome = { backend: CPU, basis: 'unavailable', reason: obstacles.join(' ') } as const;
  return makeChoice(devices, workload, outcome, cpuMs ? [{ backend: CPU, ms: cpuMs }] : []);
}
