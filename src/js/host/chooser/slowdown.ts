// Notices when work has become much slower for long, as on a phone that has grown hot.

// Both count time spent working, so a model that is used now and then is judged like a busy one.
const INTERVAL_MS = 2000;
const SLOW_FOR_MS = 10_000;
const SLOW_SHARE = 0.6;

export class SlowdownWatch {
  #jobs = 0;
  #ms = 0;
  #bestRate = 0;
  #slowMs = 0;

  /** Returns whether the speed has stayed low for long enough. */
  add(jobs: number, ms: number): boolean {
    this.#jobs += jobs;
    this.#ms += ms;
    if (this.#ms < INTERVAL_MS || this.#jobs === 0) return false;
    const rate = this.#jobs / this.#ms;
    this.#bestRate = Math.max(this.#bestRate, rate);
    this.#slowMs = rate < SLOW_SHARE * this.#bestRate ? this.#slowMs + this.#ms : 0;
    this.#jobs = this.#ms = 0;
    return this.#slowMs >= SLOW_FOR_MS;
  }
}
