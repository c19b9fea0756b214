// Accounts for a model's memory from its compiled plans, so that a job can be refused before it allocates.
import { elementCount } from '../checks/tensor.js';
import { CPU } from '../devices/table.js';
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
  readonly #weightBytes: number;
  #limits: Required<MemoryLimits> = { budget: Infinity, poolLimit: Infinity };
  /** The weights and optimiser state outside any session. */
  #checkpointBytes: number;
  #peakBytes = 0;
  #hasWarned = false;

  constructor(sessions: Sessions, warn: (message: string) => void) {
    this.#sessions = sessions;
    this.#warn = warn;
    const sizes = sessions.network.describe().parameters.map(({ shape }) => 4 * elementCount(shape));
    this.#checkpointBytes = this.#weightBytes = sizes.reduce((sum, size) => sum + size, 0);
  }

  setLimits({ budget = this.#limits.budget, poolLimit = this.#limits.poolLimit }: MemoryLimits): void {
    if (budget < this.#checkpointBytes) {
      throw new Refusal(
        'OUT_OF_MEMORY',
        `The model's weights take ${megabytes(this.#checkpointBytes)}, more than the memory budget of ` +
          `${megabytes(budget)}. Raise the budget, or use a smaller model.`,
      );
    }
    this.#limits = { budget, poolLimit };
    this.#hasWarned = false;
  }

  /** `busy` is the back end of a fit that is under way. */
  report(busy?: BackendName): MemoryReport {
    const { module } = this.#sessions.engine;
    const { textures, textureBytes } = this.#sessions.environment.devices.usage();
    const total = this.#total();
    const pooledBytes = this.#pooled(busy);
    const peakBytes = Math.max(this.#peakBytes, total);
    return {
      liveBytes: total - pooledBytes,
      pooledBytes,
      peakBytes,
      heapBytes: module.heapBytes(),
      textures,
      textureBytes,
    };
  }

  /** Whether a job that has been compiled on the model's own session may run. If so, it is booked. */
  admits(backend: BackendName, { workingBytes }: ExecutableFacts): boolean {
    const { budget } = this.#limits;
    const held = this.#sessions.holdings().find((holding) => holding.backend === backend)!.workingBytes;
    const total = this.#total() + Math.max(workingBytes - held, 0);
    if (total > this.#ceiling(backend)) return false;
    this.#sessions.noteWorkingBytes(backend, workingBytes);
    this.#peakBytes = Math.max(this.#peakBytes, total);

    const isNear = total >= WARNING_SHARE * budget;
    if (isNear && !this.#hasWarned) {
      this.#warn(`The model uses ${megabytes(total)} of its memory budget of ${megabytes(budget)}.`);
    }
    this.#hasWarned = isNear;
    return true;
  }

  /** Whether a trial in a session of its own fits beside what the model holds. */
  hasRoomFor(backend: BackendName, workload: Workload, facts: ExecutableFacts, variableBytes: number): boolean {
    return this.#total() + this.#cost(workload, facts, variableBytes) <= this.#ceiling(backend);
  }

  /** Says what the work would need, and finds the largest batch that fits. It compiles, but runs nothing. */
  refusal(backend: BackendName, workload: Workload): Refusal {
    const ceiling = this.#ceiling(backend);
    let fits = 0;
    for (let tooMany = workload.images; tooMany - fits > 1;) {
      const images = (fits + tooMany) >> 1;
      if (this.#need(backend, workload.resized(images)) <= ceiling) fits = images;
      else tooMany = images;
    }
    const need = this.#need(backend, workload);
    const limit = ceiling === this.#limits.budget ? 'the memory budget is' : 'WebAssembly can have';
    return new Refusal(
      'OUT_OF_MEMORY',
      `A batch of ${workload.images} needs ${Number.isFinite(need) ? megabytes(need) : 'more than can be planned'}, ` +
        `but ${limit} ${megabytes(ceiling)}. ` +
        (fits > 0 ? `A batch size of ${fits} would fit.` : 'No smaller batch fits: use a smaller image or model.'),
    );
  }

  /** Between jobs. */
  trimPool(): void {
    const { budget, poolLimit } = this.#limits;
    if (budget === Infinity && poolLimit === Infinity) return;
    if (this.#pooled() > poolLimit || this.#total() > budget) this.#sessions.releaseMemory();
  }

  noteTrained(backend: BackendName): void {
    // A session has two copies of each variable, the checkpoint one.
    this.#checkpointBytes = Math.max(this.#checkpointBytes, this.#sessions.get(backend).variableBytes() / 2);
  }

  #ceiling(backend: BackendName): number {
    return Math.min(this.#limits.budget, backend === CPU ? WASM_CEILING : Infinity);
  }

  #total(): number {
    return this.#sessions
      .holdings()
      .reduce(
        (sum, { variableBytes, weightCopies, workingBytes }) =>
          sum + variableBytes + weightCopies * this.#weightBytes + workingBytes,
        this.#checkpointBytes,
      );
  }

  #pooled(busy?: BackendName): number {
    return this.#sessions.holdings().reduce((sum, held) => sum + (held.backend === busy ? 0 : held.workingBytes), 0);
  }

  #cost({ copiesWeights }: Workload, { workingBytes }: ExecutableFacts, variableBytes: number): number {
    return workingBytes + variableBytes + (copiesWeights ? this.#weightBytes : 0);
  }

  /** Infinite if it cannot be compiled, as for a model with a fixed batch size. */
  #need(backend: BackendName, workload: Workload): number {
    const { engine } = this.#sessions;
    let session, job;
    try {
      session = this.#sessions.create(backend);
      job = workload.open(engine.module, session);
      const cost = this.#cost(workload, job.facts(), session.variableBytes());
      // Training will also leave its optimiser state in the checkpoint.
      const state = workload.mode === 'training' ? session.variableBytes() / 2 - this.#checkpointBytes : 0;
      return this.#total() + cost + Math.max(state, 0);
    } catch (thrown) {
      engine.explain(thrown);
      return Infinity;
    } finally {
      job?.delete();
      session?.delete();
    }
  }
}
