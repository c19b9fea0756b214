// How many steps a GPU may have in flight: enough to keep it busy, and few enough that an abort need not wait long.

// The work that is queued behind the step under way.
const QUEUED_MS = 100;
const LEAST_WINDOW_MS = 25;

export class QueueDepth {
  steps = 1;
  #windowStart: number;
  #finished = 0;

  constructor(now: number) {
    this.#windowStart = now;
  }

  /** A window ends only when a step does, so that one slow step never looks like a quick one. */
  record(finished: number, now: number): void {
    this.#finished += finished;
    const ms = now - this.#windowStart;
    if (finished === 0 || ms < LEAST_WINDOW_MS) return;
    this.steps = 1 + Math.floor((this.#finished * QUEUED_MS) / ms);
    this.#windowStart = now;
    this.#finished = 0;
  }
}
