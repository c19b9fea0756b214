// Holds a model to its memory limits. The engine counts what is allocated, and lets nothing pass the budget. A job is
// also judged before it starts, so that it is refused at once, and told which batch size would fit.
import { CPU } from '../devices/table.js';
import { OverBudget } from '../engine/engine.js';
import type { ExecutableFacts } from '../engine/module.js';
import type { BackendName, MemoryLimits, MemoryReport } from '../types.js';
import { Refusal } from './failures.js';
import type { Sessions } from './sessions.js';
import type { Workload } from './workloads.js';

// Wasm addresses 4 GB, some of which the engine itself needs.
const WASM_CEILING = 3.75 * 2 ** 30;
const WARNING_SHARE = 0.8;

const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(bytes < 2 ** 24 ? 2 : 0)} MB`;

export class MemoryLedger {
  readonly #sessions: Sessions;
  readonly #warn: (message: string) => void;
  #limits: Required<MemoryLimits> = { budget: Infinity, poolLimit: Infinity };
  #hasWarned = false;

  constructor(sessions: Sessions, warn: (message: string) => void) {
    this.#sessions = sessions;
    this.#warn = warn;
  }

  setLimits({ budget = this.#limits.budget, poolLimit = this.#limits.poolLimit }: MemoryLimits): void {
    const { network } = this.#sessions;
    const { checkpointBytes } = network.memoryUsage();
    if (budget < checkpointBytes) {
      throw new Refusal(
        'OUT_OF_MEMORY',
        `The model's weights take ${megabytes(checkpointBytes)}, more than the memory budget of ` +
          `${megabytes(budget)}. Raise the budget, or use a smaller model.`,
      );
    }
    network.setMemoryBudget(budget);
    this.#limits = { budget, poolLimit };
    this.#hasWarned = false;
  }

  /** `busy` is the back end of a fit that is under way. */
  report(busy?: BackendName): MemoryReport {
    const { module } = this.#sessions.engine;
    const { usedBytes, peakBytes } = this.#sessions.network.memoryUsage();
    const pooledBytes = this.#sessions.heldWorkingBytes(busy);
    return {
      liveBytes: usedBytes - pooledBytes,
      pooledBytes,
      peakBytes,
      heapBytes: module.heapBytes(),
      ...this.#sessions.environment.devices.usage(),
    };
  }

  /** Whether the job that `compile` puts on the model's own session may run. */
  admits(backend: BackendName, compile: () => ExecutableFacts): boolean {
    const { budget } = this.#limits;
    let total;
    try {
      total = this.#totalWith(compile());
    } catch (thrown) {
      const error = this.#sessions.engine.explain(thrown);
      if (error instanceof OverBudget) return false;
      throw error;
    }
    if (total > this.#ceiling(backend)) return false;

    const isNear = total >= WARNING_SHARE * budget;
    if (isNear && !this.#hasWarned) {
      this.#warn(`The model uses ${megabytes(total)} of its memory budget of ${megabytes(budget)}.`);
    }
    this.#hasWarned = isNear;
    return true;
  }

  /** Whether a trial in a session of its own fits beside what the model holds. */
  hasRoomFor(backend: BackendName, facts: ExecutableFacts): boolean {
    return this.#totalWith(facts) <= this.#ceiling(backend);
  }

  /** Says what the work would need, and finds the largest batch that fits. It compiles, but runs nothing. */
  refusal(backend: BackendName, workload: Workload): Refusal {
    const ceiling = this.#ceiling(backend);
    const doesFit = (images: number): boolean => this.#need(backend, workload.resized(images)) <= ceiling;
    const largestBelow = (tooMany: number): number => {
      let enough = 0;
      while (tooMany - enough > 1) {
        const images = (enough + tooMany) >> 1;
        if (doesFit(images)) enough = images;
        else tooMany = images;
      }
      return enough;
    };
    let fits = largestBelow(workload.images);
    // Wasm takes some sizes from 8 up in groups, which saves memory. An epoch's last, smaller batch must fit too.
    for (let last = fits - 1; backend === CPU && last >= Math.max(7, fits - 8); last--) {
      if (!doesFit(last)) last = fits = largestBelow(last);
    }
    const need = this.#need(backend, workload);
    const limit = ceiling === this.#limits.budget ? 'the memory budget is' : 'WebAssembly can have';
    return new Refusal(
      'OUT_OF_MEMORY',
      `A batch of ${workload.images} needs ${Number.isFinite(need) ? megabytes(need) : 'too much memory even to compile'}, ` +
        `but ${limit} ${megabytes(ceiling)}. ` +
        (fits > 0 ? `A batch size of ${fits} would fit.` : 'No smaller batch fits: use a smaller image or model.'),
    );
  }

  /** Between jobs. */
  trimPool(): void {
    const { budget, poolLimit } = this.#limits;
    if (budget === Infinity && poolLimit === Infinity) return;
    const { usedBytes } = this.#sessions.network.memoryUsage();
    if (this.#sessions.heldWorkingBytes() > poolLimit || usedBytes > budget) this.#sessions.releaseMemory();
  }

  #ceiling(backend: BackendName): number {
    return Math.min(this.#limits.budget, backend === CPU ? WASM_CEILING : Infinity);
  }

  /** What the model will hold once a job that has been compiled runs. */
  #totalWith({ missingBytes }: ExecutableFacts): number {
    return this.#sessions.network.memoryUsage().usedBytes + missingBytes;
  }

  /** Infinite if it cannot be compiled, as for a model with a fixed batch size, or within the budget. */
  #need(backend: BackendName, workload: Workload): number {
    const { engine } = this.#sessions;
    let session, job;
    try {
      session = this.#sessions.create(backend);
      job = workload.open(engine.module, session);
      return this.#totalWith(job.facts());
    } catch (thrown) {
      engine.explain(thrown);
      return Infinity;
    } finally {
      job?.delete();
      session?.delete();
    }
  }
}
