// Sums up what a viewer measures, in constant memory.
import type { Measures, Spread } from '../types.js';

// The least and the greatest frame rate are measured over intervals of at least this length.
const STRETCH_MS = 500;

class Tally {
  #count = 0;
  #sum = 0;
  #min = Infinity;
  #max = -Infinity;

  add(value: number): void {
    this.#count++;
    this.#sum += value;
    this.#min = Math.min(this.#min, value);
    this.#max = Math.max(this.#max, value);
  }

  get spread(): Spread | null {
    return this.#count > 0 ? { mean: this.#sum / this.#count, min: this.#min, max: this.#max } : null;
  }
}

export class Meter {
  readonly presentationDelay = new Tally();
  readonly reactionDelay = new Tally();
  readonly make = new Tally();
  readonly encode = new Tally();
  readonly send = new Tally();
  sent = 0;
  skipped = 0;
  readonly #rates = new Tally();
  #shown = 0;
  #firstAt = 0;
  #lastAt = 0;
  #stretch = { start: 0, frames: 0 };

  countShown(now: number): void {
    this.#lastAt = now;
    if (this.#shown++ === 0) {
      this.#firstAt = this.#stretch.start = now;
      return;
    }
    this.#stretch.frames++;
    const length = now - this.#stretch.start;
    if (length < STRETCH_MS) return;
    this.#rates.add((1000 * this.#stretch.frames) / length);
    this.#stretch = { start: now, frames: 0 };
  }

  read(): Measures {
    const span = this.#lastAt - this.#firstAt;
    const mean = (1000 * (this.#shown - 1)) / span;
    const { min, max } = this.#rates.spread ?? { min: mean, max: mean };
    return {
      fps: span > 0 ? { mean, min: Math.min(min, mean), max: Math.max(max, mean) } : null,
      presentationDelayMs: this.presentationDelay.spread,
      reactionDelayMs: this.reactionDelay.spread,
      framesSent: this.sent,
      framesShown: this.#shown,
      framesSkipped: this.skipped,
      makeMs: this.make.spread,
      encodeMs: this.encode.spread,
      sendMs: this.send.spread,
    };
  }
}
