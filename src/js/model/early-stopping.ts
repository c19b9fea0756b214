// Watches the epochs for the best one, and for the time to stop.
import { ConvletError } from '../errors.js';
import type { EarlyStopping, EpochResult } from '../types.js';

export class EarlyStopper {
  readonly restores: boolean;
  bestEpoch?: number;
  readonly #monitor: NonNullable<EarlyStopping['monitor']>;
  readonly #patience: number;
  readonly #minDelta: number;
  #bestScore = -Infinity;
  #epochsWaited = 0;

  constructor(options: EarlyStopping, validates: boolean, classifies: boolean) {
    const { monitor = 'validationLoss', patience = 3, minDelta = 0, restoreBestWeights = true } = options;
    const refuse = (reason: string): never => {
      throw new ConvletError('INVALID_OPTION', `fit: earlyStopping monitors '${monitor}', ${reason}.`);
    };
    if (monitor.startsWith('validation') && !validates) refuse('which needs validationData or validationSplit');
    if (/accuracy/i.test(monitor) && !classifies) refuse('which a regression does not have');
    this.restores = restoreBestWeights;
    this.#monitor = monitor;
    this.#patience = patience;
    this.#minDelta = minDelta;
  }

  /** Returns whether the epoch is the best so far. */
  record(result: EpochResult): boolean {
    const score = result[this.#monitor]! * (/loss/i.test(this.#monitor) ? -1 : 1);
    if (!(score > this.#bestScore + this.#minDelta)) {
      this.#epochsWaited++;
      return false;
    }
    this.#bestScore = score;
    this.bestEpoch = result.epoch;
    this.#epochsWaited = 0;
    return true;
  }

  get shouldStop(): boolean {
    return this.#epochsWaited >= Math.max(this.#patience, 1);
  }
}
