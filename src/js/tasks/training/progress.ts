// Tells how far a run has come. Its steps differ widely in cost, so they are weighed by their arithmetic.
import { RecentSpeed } from '../../calls/recent-speed.js';
import { CPU } from '../../devices/table.js';
import type { BackendName } from '../../types.js';
import { nodesBehind, type Survey } from '../backbones/survey.js';
import type { Phase } from './record.js';
import type { PhotoEpoch, PhotoProgress } from './types.js';

const REPORT_SPACING_MS = 200;
/** The first moments go to compiling, and tell little of the speed. */
const LEAST_TIMED_MS = 2000;
/** Long enough to span reading, steps and judging, whose costs below are only rough. */
const SPEED_MEMORY_MS = 30_000;

// What takes about as long as that many FLOPs of a network.
const READING_COST = 1e8;
const DRAWING_COST = 1e8;
const CALL_COST = 2e6;
/** A training step over a forward pass. */
const STEP_FACTOR = 4;

/** For one photo. */
export interface Costs {
  reading: number;
  features: number;
  step: number;
  judging: number;
}

export function costsOf(survey: Survey, { border }: Phase): Costs {
  const frozen = survey.flops(nodesBehind(survey.nodes, border));
  const trained = survey.flops(survey.nodes) - frozen;
  const step = STEP_FACTOR * trained + CALL_COST / 4;
  return { reading: READING_COST, features: frozen + DRAWING_COST, step, judging: trained + CALL_COST };
}

/** Of the phase's last `epochs`, starting with an empty cache. */
export function costOfEpochs(costs: Costs, { views }: Phase, epochs: number, training: number, validation: number) {
  const drawn = training * Math.min(views || epochs, epochs) + validation * Math.min(epochs, 1);
  return drawn * costs.features + epochs * (training * costs.step + validation * costs.judging);
}

export class ProgressReporter {
  phase: PhotoProgress['phase'] = 'photos';
  epoch: number;
  /** Where the latest steps ran. The time left goes by the speed there alone. */
  backend: BackendName = CPU;
  readonly #listener?: (progress: PhotoProgress) => unknown;
  readonly #epochs: number;
  readonly #work: { total: number; left: number };
  readonly #start = performance.now();
  readonly #speed = new RecentSpeed(SPEED_MEMORY_MS);
  #done = 0;
  /** How far the run had come when `#speed` last heard of it. */
  #timed = { at: this.#start, done: 0 };
  #reportedAt = -Infinity;

  /** A resumed run has less `left` than the `total`. */
  constructor(
    listener: ((progress: PhotoProgress) => unknown) | undefined,
    { epoch, epochs }: { epoch: number; epochs: number },
    work: { total: number; left: number },
  ) {
    this.#listener = listener;
    this.epoch = epoch;
    this.#epochs = epochs;
    this.#work = work;
  }

  /** Gives what the listener returns, if it is called. */
  advance(cost: number): unknown {
    this.#done += cost;
    return performance.now() - this.#reportedAt < REPORT_SPACING_MS ? undefined : this.report();
  }

  report(result?: PhotoEpoch): unknown {
    this.#reportedAt = performance.now();
    const elapsed = this.#reportedAt - this.#start;
    const stretchMs = this.#reportedAt - this.#timed.at;
    if (this.#done > this.#timed.done && stretchMs >= REPORT_SPACING_MS) {
      this.#speed.add(this.#done - this.#timed.done, stretchMs, this.backend);
      this.#timed = { at: this.#reportedAt, done: this.#done };
    }
    const isOver = result?.epoch === this.#epochs - 1;
    const left = isOver ? 0 : Math.max(this.#work.left - this.#done, this.#work.total / 1000);
    const isTimed = elapsed >= LEAST_TIMED_MS && this.#timed.done > 0;
    return this.#listener?.({
      phase: this.phase,
      fraction: Math.max(1 - left / this.#work.total, 0),
      secondsLeft: isOver ? 0 : isTimed ? left / this.#speed.perSecond : null,
      epoch: this.epoch,
      epochs: this.#epochs,
      ...(result && { result: structuredClone(result) }),
    });
  }
}
