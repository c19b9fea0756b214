// Watches the epochs for the best one, and for the time to stop. Its count is among the model's traits and the best
// weights are in the engine, so that both are saved with the training state.
import type { LossSettings } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { Core } from '../model/core.js';
import { classifies } from '../model/task.js';
import type { StoppingState } from '../model/traits.js';
import type { EarlyStopping, EpochResult } from '../types.js';

/** Within a turn. */
export async function forgetStopping({ link, traits }: Core): Promise<void> {
  if (!traits.stopping) return;
  traits.stopping = undefined;
  await link.call('forgetBestWeights');
}

export class EarlyStopper {
  readonly #core: Core;
  readonly #options: Required<EarlyStopping>;
  #state?: StoppingState;

  constructor(core: Core, options: EarlyStopping, validates: boolean) {
    const defaults = { patience: 3, minDelta: 0, restoreBestWeights: true, acrossFits: false };
    this.#core = core;
    this.#options = { monitor: 'validationLoss', ...defaults, ...options };
    if (this.#options.monitor.startsWith('validation') && !validates) {
      this.#refuse('which needs validationData or validationSplit');
    }
  }

  get bestEpoch(): number | undefined {
    return this.#state?.best?.epoch;
  }

  get shouldStop(): boolean {
    return (this.#state?.epochsWaited ?? 0) >= Math.max(this.#options.patience, 1);
  }

  requireFigure(loss: LossSettings): void {
    if (/accuracy/i.test(this.#options.monitor) && !classifies(loss)) this.#refuse('which a regression does not have');
  }

  /** Within a turn. Goes on from the model's count if that is of the same figure on the same data. */
  async begin(validationMark: string, { type }: LossSettings): Promise<void> {
    const { link, traits } = this.#core;
    const { monitor, restoreBestWeights, acrossFits } = this.#options;
    const watched = [monitor, type, restoreBestWeights, validationMark].join(' ');
    const earlier = traits.stopping;
    if (earlier?.watched !== watched || (earlier.hasEnded && !acrossFits)) await forgetStopping(this.#core);
    else if (earlier.hasEnded && restoreBestWeights) await link.call('keepBestWeights');
    this.#state = traits.stopping = { watched, epochsWaited: 0, ...traits.stopping, hasEnded: false };
  }

  /** Within the turn that ends the epoch. */
  async record(result: EpochResult): Promise<void> {
    const { monitor, minDelta, restoreBestWeights } = this.#options;
    const state = this.#state!;
    const score = result[monitor]! * (/loss/i.test(monitor) ? -1 : 1);
    if (!(score > (state.best?.score ?? -Infinity) + minDelta)) {
      state.epochsWaited++;
      return;
    }
    state.best = { epoch: result.epoch, score };
    state.epochsWaited = 0;
    if (restoreBestWeights) await this.#core.link.call('keepBestWeights');
  }

  /** Within a turn, after the last step. */
  async end(): Promise<void> {
    const { link, traits } = this.#core;
    if (!this.#state) return;
    await link.call('restoreBestWeights');
    await forgetStopping(this.#core);
    if (this.#options.acrossFits) traits.stopping = { ...this.#state, hasEnded: true };
  }

  #refuse(reason: string): never {
    throw new ConvletError('INVALID_OPTION', `fit: earlyStopping monitors '${this.#options.monitor}', ${reason}.`);
  }
}
