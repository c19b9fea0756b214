// Follows a model's training: keeps each step's loss and each epoch's result, and tells when the weights change.
import type { Watcher } from '../bridge/model-link.js';
import { refuse } from '../checks/check.js';
import { type Core, cores } from '../model/core.js';
import type { EpochResult, Model } from '../types.js';
import type { TrainingFrame } from './types.js';

export type TrainingMetric = { firstStep: number; losses: number[] } | { result: EpochResult };

export function coreOf(model: Model, where: string): Core {
  const core = cores.get(model) ?? refuse(where, 'a model from sequential or load', model);
  core.link.requireOpen();
  return core;
}

export function unfoldMetrics(metrics: TrainingMetric[]): Pick<TrainingFrame, 'losses' | 'epochs'> {
  return {
    losses: metrics.flatMap((metric) =>
      'losses' in metric ? metric.losses.map((loss, index) => ({ step: metric.firstStep + index, loss })) : [],
    ),
    epochs: metrics.flatMap((metric) => ('result' in metric ? [{ ...metric.result }] : [])),
  };
}

export class TrainingLog implements Watcher {
  readonly metrics: TrainingMetric[] = [];
  isStepping = false;
  readonly #core: Core;
  readonly #subscribers = new Set<() => void>();

  constructor(core: Core) {
    this.#core = core;
    core.link.watchers.add(this);
  }

  subscribe(onChange: () => void): () => void {
    this.#subscribers.add(onChange);
    return () => this.#subscribers.delete(onChange);
  }

  close(): void {
    this.#core.link.watchers.delete(this);
  }

  onWeightsChange(isOngoing: boolean): void {
    this.isStepping = isOngoing;
    this.#changed();
  }

  onSteps(firstStep: number, losses: Float32Array): void {
    if (losses.length === 0) return;
    this.metrics.push({ firstStep, losses: Array.from(losses) });
    this.#changed();
  }

  onEpoch(result: EpochResult): void {
    this.metrics.push({ result: { ...result } });
    this.#changed();
  }

  #changed(): void {
    for (const onChange of this.#subscribers) onChange();
  }
}
