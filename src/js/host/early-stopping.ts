// Watches a fit's epochs for the best one, and for the time to stop. The network keeps the best weights, and the
// caller's thread is told of each change to the count, so that both are saved with the training state.
import type { Network } from '../engine/module.js';
import type { EarlyStopping, EpochResult } from '../types.js';

export interface StoppingState {
  /** Names the figure and the data, since scores on others cannot be compared. */
  watched: string;
  /** A higher score is better. */
  best?: { epoch: number; score: number };
  epochsWaited: number;
  /** Whether its `fit` came to an end, and has restored the best weights. */
  hasEnded: boolean;
}

export interface StoppingPlan extends Required<EarlyStopping> {
  watched: string;
  /** What an earlier fit left. */
  earlier?: StoppingState;
}

/** Until `begin`, it watches nothing and never stops a fit. */
export class EarlyStopper {
  readonly #network: Network;
  readonly #onChange: (state?: StoppingState) => void;
  #plan?: StoppingPlan;
  #state!: StoppingState;

  constructor(network: Network, onChange: (state?: StoppingState) => void) {
    this.#network = network;
    this.#onChange = onChange;
  }

  get shouldStop(): boolean {
    return this.#plan !== undefined && this.#state.epochsWaited >= Math.max(this.#plan.patience, 1);
  }

  /** Goes on from an earlier fit's count if that is of the same figure on the same data. */
  begin(plan: StoppingPlan): void {
    const { watched, earlier, acrossFits, restoreBestWeights } = (this.#plan = plan);
    const goesOn = earlier?.watched === watched && (acrossFits || !earlier.hasEnded);
    if (!goesOn) this.#network.forgetBestWeights();
    else if (earlier.hasEnded && restoreBestWeights) this.#network.keepBestWeights();
    this.#set({ ...(goesOn ? earlier : { watched, epochsWaited: 0 }), hasEnded: false });
  }

  /** The epoch's weights must have been committed. */
  record(result: EpochResult): void {
    if (!this.#plan) return;
    const { monitor, minDelta, restoreBestWeights } = this.#plan;
    const state = this.#state;
    const score = result[monitor]! * (/loss/i.test(monitor) ? -1 : 1);
    const isBest = score > (state.best?.score ?? -Infinity) + minDelta;
    if (isBest && restoreBestWeights) this.#network.keepBestWeights();
    const best = isBest ? { epoch: result.epoch, score } : state.best;
    this.#set({ ...state, best, epochsWaited: isBest ? 0 : state.epochsWaited + 1 });
  }

  /** After the last step. Returns the best epoch. */
  end(): number | undefined {
    this.#network.restoreBestWeights();
    this.forget();
    if (this.#plan!.acrossFits) this.#set({ ...this.#state, hasEnded: true });
    return this.#state.best?.epoch;
  }

  forget(): void {
    this.#network.forgetBestWeights();
    this.#onChange(undefined);
  }

  #set(state: StoppingState): void {
    this.#onChange((this.#state = state));
  }
}
