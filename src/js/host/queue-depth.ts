// How many steps a GPU may have in flight: enough to keep it busy, and few enough that an abort need not wait long.

// The work that is queued behind the step under way.
const QUEUED_MS = 100;
const LEAST_INTERVAL_MS = 25;

export class QueueDepth {
  steps = 1;
  #intervalStart: number;
  #finished = 0;

  constructor(now: number) {
    this.#intervalStart = now;
  }

  /** A measured interval ends only when a step does, so that one slow step never looks like a quick one. */
  record(finished: number, now: number): void {
    this.#finished += finished;
    const ms = now - this.#intervalStart;
    if (finished === 0 || ms < LEAST_INTERVAL_MS) return;
    this.steps = 1 + Math.floor((this.#finished * QUEUED_MS) / ms);
    this.#intervalStart = now;
    this.#finished = 0;
  }
}
