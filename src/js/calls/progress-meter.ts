// Turns a fit's finished steps into reports of loss, speed and time left.
import type { Progress } from '../types.js';
import { RecentSpeed } from './recent-speed.js';

export class ProgressMeter {
  /** The samples in all epochs of this fit. For a stream, that is known only after the first epoch. */
  totalSamples?: number;
  readonly #shownSpeed = new RecentSpeed(2000);
  /** For the time left. It spans the waits for a stream's chunks. */
  readonly #steadySpeed = new RecentSpeed(10_000);
  #last = performance.now();
  #samples = 0;
  #epochsLeft: number;
  /** The latest pause between two epochs, in samples that could have been trained in that time. */
  #pause = 0;
  #losses: number[] = [];
  #loss = NaN;

  constructor(epochs: number) {
    this.#epochsLeft = epochs;
  }

  /** `setting` is as for `RecentSpeed`. */
  add(losses: Float32Array, samples: number, setting: string): void {
    for (const loss of losses) this.#losses.push(loss);
    if (samples === 0) return;
    const now = performance.now();
    for (const speed of [this.#shownSpeed, this.#steadySpeed]) speed.add(samples, now - this.#last, setting);
    this.#samples += samples;
    this.#last = now;
  }

  /** Call when an epoch has been validated, before its report. */
  endEpoch(): void {
    this.#epochsLeft--;
    this.#measurePause();
  }

  /** Leaves the time since the latest steps, spent on validation or in a callback, out of the speed. */
  resume(): void {
    this.#measurePause();
    this.#last = performance.now();
  }

  report(epoch: number, step: number): Progress {
    const losses = this.#losses.splice(0);
    if (losses.length > 0) this.#loss = losses.reduce((sum, loss) => sum + loss) / losses.length;
    const total = this.totalSamples ?? 0;
    const fraction = total ? Math.min(this.#samples / total, 1) : null;
    const left = Math.max(total - this.#samples, 0) + this.#epochsLeft * this.#pause;
    return {
      epoch,
      step,
      loss: this.#loss,
      imagesPerSecond: this.#shownSpeed.perSecond,
      fraction,
      secondsLeft: fraction ? left / this.#steadySpeed.perSecond : null,
    };
  }

  #measurePause(): void {
    this.#pause = ((performance.now() - this.#last) / 1000) * this.#steadySpeed.perSecond;
  }
}
