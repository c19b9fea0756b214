// Lets one call at a time work on a model, in the order of arrival.

export class Queue {
  readonly #waiting: (() => void)[] = [];
  #isHeld = false;

  get hasWaiting(): boolean {
    return this.#waiting.length > 0;
  }

  /** Resolves when the caller's turn has come. That lasts until `leave`. */
  async enter(): Promise<void> {
    if (this.#isHeld) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    this.#isHeld = true;
  }

  leave(): void {
    const next = this.#waiting.shift();
    this.#isHeld = next !== undefined;
    next?.();
  }

  async run<T>(work: () => T | Promise<T>): Promise<T> {
    await this.enter();
    try {
      return await work();
    } finally {
      this.leave();
    }
  }

  /** Lets the calls that are waiting run, and then gives the turn back to the call that has it now. */
  giveWay(): Promise<void> {
    this.leave();
    return this.enter();
  }
}
