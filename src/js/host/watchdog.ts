// Notices a GPU that has stopped answering. Only the time in which this thread was polling counts, so a frozen tab or a
// computer that sleeps raises no alarm.
import { pollingTime } from '../engine/pauses.js';
import { Stall } from './failures.js';

// Some drivers compile a shader only when it first runs, so even a small job may take seconds.
const LEAST_PATIENCE_MS = 30_000;
const COMPILING_FACTOR = 4;
// FLOPs and bytes in a millisecond. Both are ten times slower than the slowest driver of their kind should be.
const SLOWEST_GPU = 1e6;
const SLOWEST_SOFTWARE = 2e4;

/** How long to wait for a job of `work` FLOPs and bytes. */
export const patienceMs = (work: number, isSoftware = false): number =>
  LEAST_PATIENCE_MS + work / (isSoftware ? SLOWEST_SOFTWARE : SLOWEST_GPU);

export class Watchdog {
  readonly #title: string;
  readonly #patienceMs: () => number;
  readonly #polledMs: () => number;
  #progress?: number;
  #progressAt = 0;

  constructor(title: string, patienceMs: () => number, clock: () => number) {
    this.#title = title;
    this.#patienceMs = patienceMs;
    this.#polledMs = pollingTime(clock);
  }

  /** For each poll that finds the device busy. Throws a `Stall` if `progress` has been the same for too long. */
  check(progress: number, isCompiling: boolean): void {
    const now = this.#polledMs();
    if (progress !== this.#progress) [this.#progress, this.#progressAt] = [progress, now];
    if (now - this.#progressAt <= this.#patienceMs() * (isCompiling ? COMPILING_FACTOR : 1)) return;
    throw new Stall('CONTEXT_LOST', `${this.#title} stopped answering.`);
  }
}
