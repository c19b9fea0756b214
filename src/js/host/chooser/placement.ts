// Where a model's next job runs: what the user asked for, what the selector found, and what has gone wrong since.
import { sleep } from '../../engine/pauses.js';
import type { ConvletError } from '../../errors.js';
import { isNode } from '../../platform.js';
import type { BackendChoice, BackendName } from '../../types.js';
import type { Sessions } from '../sessions.js';
import type { Workload } from '../workloads.js';
import type { Selector } from './chooser.js';

export type Preference = 'auto' | BackendName;

const MOST_LOSSES = 3;
// A browser that is restarting its GPU process may refuse the first requests for a context.
const REOPEN_WAITS_MS = [50, 200];

export class Placement {
  readonly #sessions: Sessions;
  readonly #selector: Selector;
  readonly #notify: (message: string) => void;
  #preference: Preference = 'auto';
  #losses = 0;
  /** The keys of the work at which WebGL has failed. */
  readonly #failed = new Set<string>();
  /** The work whose choice the model shows. */
  #latest?: Workload;

  constructor(sessions: Sessions, selector: Selector, notifyOfLoss: (message: string) => void) {
    this.#sessions = sessions;
    this.#selector = selector;
    this.#notify = notifyOfLoss;
  }

  get isAutomatic(): boolean {
    return this.#preference === 'auto';
  }

  get choice(): BackendChoice | null {
    const choice = this.#latest ? this.#selector.choice(this.#latest) : null;
    // Under a named back end, nothing is being compared.
    return choice?.basis === 'pending' && !this.isAutomatic ? null : choice;
  }

  show(workload: Workload): void {
    this.#latest = workload;
  }

  /** Asking for WebGL by name gives it a new chance. */
  forgiveWebgl(): void {
    if (this.#selector.obstacle !== null || this.#failed.size > 0) this.#selector.reset();
    this.#failed.clear();
    this.#selector.obstacle = null;
    this.#losses = 0;
  }

  async prefer(preference: Preference): Promise<void> {
    if (preference === 'webgl' && this.#losses === 0) await this.#sessions.openGpu();
    // It costs nothing to find out there, and the choice is never pending.
    if (preference === 'auto' && isNode) await this.#selector.openGpu();
    if (preference !== 'auto') {
      this.#selector.stop();
      this.#selector.current.training = this.#selector.current.inference = preference;
    }
    this.#preference = preference;
  }

  /** If the answer is WebGL, that is open. */
  async backendFor(workload: Workload): Promise<BackendName> {
    if (this.#preference === 'wasm') return 'wasm';
    const wantsWebgl = this.isAutomatic
      ? this.#selector.choice(workload).backend === 'webgl'
      : !this.#failed.has(workload.key);
    const backend = wantsWebgl && (await this.#reopenGpu()) ? 'webgl' : 'wasm';
    if (this.isAutomatic || backend === 'wasm') this.show(workload);
    return backend;
  }

  /** Takes note of a failure on WebGL, once nothing uses the GPU any more. Returns whether to try again. */
  absorb(error: ConvletError, workload?: Workload): boolean {
    if (error.code === 'CONTEXT_LOST') {
      this.#selector.reset();
      this.#sessions.closeGpu({ isLost: true });
      // A call that insists on WebGL, as a profile does, would otherwise be retried for ever.
      if (this.#losses >= MOST_LOSSES) return false;
      const settles = ++this.#losses >= MOST_LOSSES;
      if (settles)
        this.#selector.obstacle = `The WebGL context was lost ${this.#losses} times, so the model stays on WebAssembly.`;
      this.#notify(
        settles
          ? `${this.#selector.obstacle} No work was lost.`
          : 'The WebGL context was lost. The model goes on from a copy outside the GPU, and no work was lost.',
      );
    } else {
      this.#sessions.drop('webgl');
      const cannotStart = error.code === 'BACKEND_UNAVAILABLE' && !this.isAutomatic && this.#losses === 0;
      if (cannotStart || !workload) return false;
      this.#failed.add(workload.key);
      this.#selector.rejectWebgl(workload, `The work fell back to WebAssembly. ${error.message}`);
    }
    return true;
  }

  async #reopenGpu(): Promise<boolean> {
    if (this.#selector.obstacle !== null) return false;
    for (const wait of this.#losses > 0 ? REOPEN_WAITS_MS : []) {
      if (await this.#selector.openGpu()) return true;
      this.#selector.obstacle = null;
      await sleep(wait);
    }
    return this.#selector.openGpu();
  }
}
