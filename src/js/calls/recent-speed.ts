// The speed of the latest work, which tells the time left better than the mean since the start does.

export class RecentSpeed {
  readonly #memoryMs: number;
  #work = 0;
  #ms = 0;
  #setting?: string;
  #stretches = 0;

  /** A stretch's weight falls to 1/e in `memoryMs`. */
  constructor(memoryMs: number) {
    this.#memoryMs = memoryMs;
  }

  /**
   * `setting` names what the speed depends on, such as the back end. When it changes, all earlier stretches are
   * forgotten. The first under a setting includes compiling, so it counts only until there is a second.
   */
  add(work: number, ms: number, setting: string): void {
    if (setting !== this.#setting) [this.#setting, this.#stretches] = [setting, 0];
    const kept = this.#stretches++ < 2 ? 0 : Math.exp(-ms / this.#memoryMs);
    this.#work = this.#work * kept + work;
    this.#ms = this.#ms * kept + ms;
  }

  get perSecond(): number {
    return (1000 * this.#work) / Math.max(this.#ms, 0.01);
  }
}
