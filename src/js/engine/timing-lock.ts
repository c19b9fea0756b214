// Gives a timed part of a trial the device to itself. All models share one thread, so real work that ran beside it
// would count towards the trial's time.
import { nextTask } from './pauses.js';

export class Floor {
  #taken?: Promise<void>;

  /** Real work waits for this between two jobs or slices. */
  async free(): Promise<void> {
    while (this.#taken) await this.#taken;
  }

  /** `part` must be short. */
  async take<T>(part: () => Promise<T>): Promise<T> {
    while (this.#taken) await this.#taken;
    let release!: () => void;
    this.#taken = new Promise((resolve) => (release = resolve));
    try {
      return await part();
    } finally {
      this.#taken = undefined;
      release();
      // Those who waited go before the next part.
      await nextTask();
    }
  }
}
