// Lets one call at a time work on a model. A long call can let those that wait in, and then go on.

export class Gate {
  readonly #waiting: (() => void)[] = [];
  #isHeld = false;

  async through<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.#isHeld) await new Promise<void>((enter) => this.#waiting.push(enter));
    this.#isHeld = true;
    try {
      return await work();
    } finally {
      this.#leave();
    }
  }

  /** For the holder, at a point where others may work. */
  async giveWay(): Promise<void> {
    if (this.#waiting.length === 0) return;
    await new Promise<void>((enter) => {
      this.#waiting.push(enter);
      this.#leave();
    });
  }

  #leave(): void {
    const next = this.#waiting.shift();
    this.#isHeld = next !== undefined;
    next?.();
  }
}
