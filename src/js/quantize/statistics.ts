// What an activation held over the samples, and the grid of bytes that follows from that.
import type { FloatTensor } from '../types.js';
import type { Activation } from './layers.js';

/** A byte stands for (byte - zero) * scale. */
export interface Grid {
  scale: number;
  zero: number;
}

export class Statistics {
  /** Both include 0, which padding needs. */
  #min = 0;
  #max = 0;
  // By channel.
  #sums = new Float64Array();
  #squares = new Float64Array();
  #count = 0;

  /** The channels are the last axis. If its size changes from sample to sample, the moments are those since then. */
  add({ data, shape }: FloatTensor): void {
    if (data.length === 0) return;
    const channels = shape.at(-1) ?? 1;
    if (channels !== this.#sums.length) {
      [this.#sums, this.#squares, this.#count] = [new Float64Array(channels), new Float64Array(channels), 0];
    }
    const [sums, squares] = [this.#sums, this.#squares];
    let [min, max] = [this.#min, this.#max];
    for (let start = 0; start < data.length; start += channels) {
      for (let channel = 0; channel < channels; channel++) {
        const value = data[start + channel];
        if (value < min) min = value;
        if (value > max) max = value;
        sums[channel] += value;
        squares[channel] += value * value;
      }
    }
    [this.#min, this.#max] = [min, max];
    this.#count += data.length / channels;
  }

  get isFinite(): boolean {
    return this.#squares.every(Number.isFinite);
  }

  get means(): Float64Array {
    return this.#sums.map((sum) => sum / this.#count);
  }

  grid({ floor, isClipped }: Activation): Grid {
    const min = Math.max(this.#min, Math.min(floor, 0));
    const scale = Math.fround((this.#max - min) / 255) || 1;
    const steps = Math.abs(min) / scale;
    if (!isClipped || min === this.#max) return { scale, zero: Math.round(steps) };
    // ONNX Runtime 1.24 cannot load a graph whose bytes reach less than half a step past the bounds of a Clip.
    const zero = steps < 128 ? Math.floor(steps) : Math.min(Math.ceil(steps), 255);
    const inner = Math.min(zero > 0 ? -min / zero : Infinity, zero < 255 ? this.#max / (255 - zero) : Infinity);
    return { scale: Math.fround(inner * (1 - 1e-6)), zero };
  }

  /** How likely the grid is to do harm: the share of a channel's variance that its rounding adds, on average. */
  risk({ scale }: Grid): number {
    const variances = this.means.map((mean, channel) => this.#squares[channel] / this.#count - mean * mean);
    const shares = variances.map((variance) => (variance > 0 ? Math.min(scale ** 2 / 12 / variance, 1) : 0));
    return shares.reduce((sum, share) => sum + share, 0) / (shares.length || 1);
  }
}

const sumOf = (values: Float32Array, term: (value: number, at: number) => number): number =>
  values.reduce((sum, value, at) => sum + term(value, at), 0);

/**
 * The root mean square of the differences, over the standard deviation of the expected values. Both lists have the
 * same tensors for each sample, and each of those counts alike. One that has changed its size, as a list of found
 * boxes may, counts as zeros.
 */
export function relativeError(actual: Float32Array[][], expected: Float32Array[][]): number {
  const shares = expected[0].map((_, tensor) => {
    const total = (term: (value: number, at: number, sample: number) => number): number =>
      expected.reduce((sum, own, sample) => sum + sumOf(own[tensor], (value, at) => term(value, at, sample)), 0);
    const mean = total((value) => value) / total(() => 1);
    const error = total((value, at, sample) => {
      const own = actual[sample][tensor];
      return ((own.length === expected[sample][tensor].length ? own[at] : 0) - value) ** 2;
    });
    return error === 0 ? 0 : error / (total((value) => (value - mean) ** 2) || total((value) => value ** 2));
  });
  return Math.sqrt(shares.reduce((sum, share) => sum + share, 0) / shares.length);
}
