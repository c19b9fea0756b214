// Keeps all models' work away from the timed part of a trial. They share one thread, so work that ran beside that part
// would count towards its time.
import { yieldToEventLoop } from './pauses.js';

export class TimingLock {
  #held?: Promise<void>;

  /** Real work waits for this before each job or slice of steps. */
  async whenFree(): Promise<void> {
    while (this.#held) await this.#held;
  }

  /** `timedPart` must be short. */
  async hold<T>(timedPart: () => Promise<T>): Promise<T> {
    while (this.#held) await this.#held;
    let release!: () => void;
    this.#held = new Promise((resolve) => (release = resolve));
    try {
      return await timedPart();
    } finally {
      this.#held = undefined;
      release();
      // The work that waited goes before the next timed part.
      await yieldToEventLoop();
    }
  }
}
