// Decides which new samples are held back for validation.
import type { Annotation } from '../project/project.js';
import type { Sample } from './samples.js';

const HELD_SHARE = 0.2;
const FEWEST_LEARNT = 3;

/** It holds back a share of each class, or where photos have no one class, of them all. */
export class Holdout {
  readonly #tallies = new Map<number | undefined, { learnt: number; held: number }>();

  constructor(earlier: readonly Sample[]) {
    for (const { annotation, isHeld } of earlier) this.place(annotation, 1, isHeld);
  }

  /**
   * Whether `count` samples with this annotation are held back. They stay together, as the frames of a recording must,
   * which are nearly alike. `stated` settles it for data that come already split.
   */
  place({ classId }: Annotation, count = 1, stated?: boolean): boolean {
    const tally = this.#tallies.get(classId) ?? { learnt: 0, held: 0 };
    this.#tallies.set(classId, tally);
    const canSpare = tally.learnt >= Math.max(FEWEST_LEARNT, count / 2);
    const isHeld = stated ?? (canSpare && tally.held < HELD_SHARE * (tally.learnt + tally.held));
    tally[isHeld ? 'held' : 'learnt'] += count;
    return isHeld;
  }
}
