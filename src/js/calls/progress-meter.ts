// Turns a fit's finished steps into reports of loss, speed and time left.
import type { Progress } from '../types.js';

// The speed is that of about the last two seconds.
const SPEED_MEMORY_MS = 2000;

export class ProgressMeter {
  /** The samples in all epochs of this fit. For a stream, that is known only after the first epoch. */
  totalSamples?: number;
  readonly #start = performance.now();
  #last = this.#start;
  #samples = 0;
  #recentSamples = 0;
  #recentMs = 0;
  #losses: number[] = [];
  #loss = NaN;

  add(losses: Float32Array, samples: number): void {
    for (const loss of losses) this.#losses.push(loss);
    const now = performance.now();
    const kept = Math.exp((this.#last - now) / SPEED_MEMORY_MS);
    this.#recentSamples = this.#recentSamples * kept + samples;
    this.#recentMs = this.#recentMs * kept + now - this.#last;
    this.#samples += samples;
    this.#last = now;
  }

  /** Leaves the time since the latest steps, spent on validation or in a callback, out of the speed. */
  resume(): void {
    this.#last = performance.now();
  }

  report(epoch: number, step: number): Progress {
    const losses = this.#losses.splice(0);
    if (losses.length > 0) this.#loss = losses.reduce((sum, loss) => sum + loss) / losses.length;
    const fraction = this.totalSamples ? Math.min(this.#samples / this.totalSamples, 1) : null;
    const seconds = (performance.now() - this.#start) / 1000;
    return {
      epoch,
      step,
      loss: this.#loss,
      imagesPerSecond: (1000 * this.#recentSamples) / Math.max(this.#recentMs, 0.01),
      fraction,
      secondsLeft: fraction ? (seconds * (1 - fraction)) / fraction : null,
    };
  }
}
