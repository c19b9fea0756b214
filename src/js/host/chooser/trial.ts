// Times or profiles work on one device, in a session of its own, so that weights and random state stay untouched. It runs beside
// real work, which waits only during the short parts that are timed.
import { CPU } from '../../devices/table.js';
import {
  ElementType,
  type EngineProfile,
  type ExecutableFacts,
  type LayerSpec,
  type Network,
} from '../../engine/module.js';
import { nap, yieldToEventLoop } from '../../engine/pauses.js';
import type { BackendName } from '../../types.js';
import { Refusal } from '../failures.js';
import type { MemoryLedger } from '../memory.js';
import type { Sessions } from '../sessions.js';
import { inferenceWorkload, type RepeatableJob, type Workload } from '../workloads.js';

interface Lengths {
  warmUpMs: number;
  timedMs: number;
}

// Long enough for V8 to swap in optimised code.
const FULL: Lengths = { warmUpMs: 60, timedMs: 120 };
const BRIEF: Lengths = { warmUpMs: 0, timedMs: 20 };
// Outside isolated pages the clock ticks in tenths of a millisecond, so a profile's short nodes need many runs.
const PROFILE: Lengths = { warmUpMs: 100, timedMs: 300 };
// For the shaders, and for the driver's own compiling at the first draws.
const COMPILE_LIMIT_MS = 20_000;

// Five 3x3 convolutions on 16x16 pixels: 19 MFLOP a sample, and hardly anything to upload or read back.
const PROBE_INPUT = [16, 16, 4];
const PROBE_LAYERS: LayerSpec[] = [
  ...['input', 'a', 'b', 'c', 'd'].map((input, index): LayerSpec => ({
    type: 'conv2d',
    name: 'abcde'[index],
    inputs: [input],
    attributes: { filters: 32, kernelSize: [3, 3], padding: 'same', activation: 'relu' },
  })),
  { type: 'globalAveragePool2d', name: 'mean', inputs: ['e'], attributes: {} },
];
const PROBE_CPU_IMAGES = 8;
const PROBE_MOST_IMAGES = 256;
// A GPU's batch grows until it takes this long, since a shorter one shows the round trip more than the arithmetic.
const PROBE_ENOUGH_MS = 15;
const PROBE_LIMIT_MS = 1000;

const probeWorkload = (images: number): Workload =>
  inferenceWorkload({
    feeds: [{ tensor: 'input', type: ElementType.float, shape: [images, ...PROBE_INPUT] }],
    wanted: [{ tensor: 'mean' }],
  });

export class Trial {
  readonly sessions: Sessions;
  readonly #memory: MemoryLedger;
  readonly #clock: () => number;
  /** The engine's objects that it must delete, oldest first. */
  readonly #handles: { delete(): void }[] = [];
  #isCancelled = false;

  constructor(sessions: Sessions, memory: MemoryLedger) {
    this.sessions = sessions;
    this.#memory = memory;
    this.#clock = sessions.environment.clock;
  }

  get isCancelled(): boolean {
    return this.#isCancelled;
  }

  /** Frees its sessions at once. A method that is under way rejects. */
  cancel(): void {
    this.#isCancelled = true;
    this.#freeDownTo(0);
  }

  /** To be called after each wait, before the engine is touched again. */
  throwIfCancelled(): void {
    if (this.#isCancelled) throw new Error('The trial was cancelled.');
  }

  /** Milliseconds for one job, or null if one took more than `limitMs`. */
  time(backend: BackendName, workload: Workload, limitMs = Infinity): Promise<number | null> {
    return this.#time(backend, workload, limitMs, FULL);
  }

  /** Compiles the work and runs it once. Returns whether that ended in time. */
  prepare(backend: BackendName, workload: Workload): Promise<boolean> {
    return this.#withJob(backend, workload, undefined, (job) => this.#compileAndRun(backend, job, 0));
  }

  /** Each node's time and draws are sums over `runs`. */
  async profile(backend: BackendName, workload: Workload): Promise<EngineProfile & { runs: number }> {
    await this.sessions.openDevice(backend);
    await this.sessions.waitForThreads();
    return this.#withJob(backend, workload, undefined, async (job) => {
      await this.#repeat(backend, job, PROFILE.warmUpMs);
      job.startProfile();
      const { runs } = (await this.#repeat(backend, job, PROFILE.timedMs))!;
      return { ...job.profile(), runs };
    });
  }

  /** A GPU's speed over the CPU's on a small network of convolutions. It takes a moment even on the slowest driver. */
  probe(gpu: BackendName): Promise<number> {
    return this.scope(async () => {
      const network = this.own(this.sessions.engine.module.assembleNetwork(PROBE_INPUT, PROBE_LAYERS, 0));
      let images = 1;
      let gpuMs;
      for (; ; images *= 4) {
        gpuMs = (await this.#time(gpu, probeWorkload(images), PROBE_LIMIT_MS, BRIEF, network)) ?? PROBE_LIMIT_MS;
        if (gpuMs >= PROBE_ENOUGH_MS || images >= PROBE_MOST_IMAGES) break;
      }
      const lengths = { ...BRIEF, warmUpMs: FULL.warmUpMs };
      const cpuMs = await this.#time(CPU, probeWorkload(PROBE_CPU_IMAGES), Infinity, lengths, network);
      return cpuMs! / PROBE_CPU_IMAGES / (gpuMs / images);
    });
  }

  /** Deletes afterwards whatever `work` has given to `own`. */
  async scope<T>(work: () => Promise<T>): Promise<T> {
    this.throwIfCancelled();
    const depth = this.#handles.length;
    try {
      return await work();
    } finally {
      this.#freeDownTo(depth);
    }
  }

  own<T extends { delete(): void }>(handle: T): T {
    this.#handles.push(handle);
    return handle;
  }

  /** Deletes `handle` now, and all that was given to `own` after it. */
  free(handle: { delete(): void }): void {
    this.#freeDownTo(Math.max(this.#handles.indexOf(handle), 0));
  }

  /** Before a job runs in a session of the trial's. */
  admit(backend: BackendName, facts: ExecutableFacts): void {
    if (!this.#memory.hasRoomFor(backend, facts)) {
      throw new Refusal('OUT_OF_MEMORY', 'A timing run does not fit in memory beside what the model holds.');
    }
    this.sessions.announce(backend, facts);
  }

  /** `Sessions.waitFor`, which also rejects if the trial is cancelled. */
  async waitFor(backend: BackendName, done: () => boolean, isCompiling = false): Promise<void> {
    await this.sessions.waitFor(backend, () => this.#isCancelled || done(), isCompiling);
    this.throwIfCancelled();
  }

  async #time(
    backend: BackendName,
    workload: Workload,
    limitMs: number,
    { warmUpMs, timedMs }: Lengths,
    network?: Network,
  ): Promise<number | null> {
    const { engine, rules } = this.sessions;
    if (backend === CPU) await this.sessions.waitForThreads();
    return this.#withJob(backend, workload, network, async (job) => {
      if (backend !== CPU && !(await this.#compileAndRun(backend, job, limitMs))) return null;
      const timeFor = async (durationMs: number, depth: number): Promise<number | null> =>
        (await engine.timingLock.hold(() => this.#repeat(backend, job, durationMs, depth, limitMs)))?.ms ?? null;
      const warm = await timeFor(warmUpMs, 1);
      if (warm === null || (backend !== CPU && warm > timedMs)) return warm;
      return timeFor(timedMs, rules.queuesAhead ? Math.ceil(timedMs / 4 / warm) : 1);
    });
  }

  #withJob<T>(
    backend: BackendName,
    workload: Workload,
    network: Network | undefined,
    use: (job: RepeatableJob) => Promise<T>,
  ): Promise<T> {
    return this.scope(async () => {
      try {
        const session = this.own(this.sessions.create(backend, network));
        const job = this.own(workload.open(this.sessions.engine.module, session));
        if (!network) this.admit(backend, job.facts());
        return await use(job);
      } catch (thrown) {
        throw this.sessions.explain(thrown, backend);
      }
    });
  }

  /** Waits for the shaders, and runs the job once. Returns whether both ended in time. */
  async #compileAndRun(backend: BackendName, job: RepeatableJob, limitMs: number): Promise<boolean> {
    const deadline = this.#clock() + COMPILE_LIMIT_MS;
    while (!job.ready()) {
      if (this.#clock() > deadline) return false;
      await nap();
      this.throwIfCancelled();
    }
    return (await this.#repeat(backend, job, 0, 1, COMPILE_LIMIT_MS + limitMs)) !== null;
  }

  /** Repeats the job for `durationMs`, at least once and at most `depth` at a time. Null if it overruns by `limitMs`. */
  async #repeat(backend: BackendName, job: RepeatableJob, durationMs: number, depth = 1, limitMs = Infinity) {
    const [start, watchdog] = [this.#clock(), this.sessions.watchdog(backend)];
    for (let count = 0; ;) {
      this.throwIfCancelled();
      const pending = job.pending();
      const elapsed = this.#clock() - start;
      // Outside isolated pages the clock is coarse, and may not have moved.
      const wantsMore = count === 0 || elapsed < durationMs || (elapsed === 0 && pending === 0);
      if (!wantsMore && pending === 0) return { ms: elapsed / count, runs: count };
      if (elapsed > durationMs + limitMs) return null;
      if (wantsMore && pending < depth && job.submit()) {
        // On a page without workers, this is the main thread.
        if (++count % 8 === 0 || elapsed > 4 * count) await yieldToEventLoop();
      } else {
        watchdog.check(2 * count - pending, pending === 0);
        await nap();
      }
    }
  }

  #freeDownTo(depth: number): void {
    while (this.#handles.length > depth) this.#handles.pop()!.delete();
  }
}
