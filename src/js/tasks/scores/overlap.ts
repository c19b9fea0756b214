// Scores masks by the intersection over union of each class, over all pixels of all photos.
import type { SegmenterEvaluation } from '../types.js';

export class Overlaps {
  readonly #labels: readonly string[];
  /** By true class, then by found class. */
  readonly #counts = new Float64Array(256 * 256);

  constructor(labels: readonly string[]) {
    this.#labels = labels;
  }

  add(truth: Uint8Array, found: Uint8Array): void {
    const counts = this.#counts;
    for (let at = 0; at < truth.length; at++) counts[(truth[at] << 8) | found[at]]++;
  }

  figures(): Pick<SegmenterEvaluation, 'meanIou' | 'accuracy' | 'classes'> {
    const sum = (of: (index: number) => number): number => this.#labels.reduce((total, _, at) => total + of(at), 0);
    const count = (truth: number, found: number): number => this.#counts[(truth << 8) | found];
    const classes = this.#labels.map((label, index) => {
      const [support, hits] = [sum((found) => count(index, found)), count(index, index)];
      return { label, support, iou: hits / (support + sum((truth) => count(truth, index)) - hits) };
    });
    const present = classes.filter(({ iou }) => !Number.isNaN(iou));
    return {
      meanIou: present.reduce((total, { iou }) => total + iou, 0) / present.length,
      accuracy: sum((index) => count(index, index)) / sum((index) => classes[index].support),
      classes,
    };
  }
}
