// A pass over data, to train or to evaluate, run in short slices.
import type { Cursor, ExecutableFacts, SampleSource, Session, Trainer, TrainerSettings } from '../engine/module.js';
import { nap, nextTask, until } from '../engine/pauses.js';
import { ConvletError } from '../errors.js';
import type { BackendName } from '../types.js';
import type { Sessions } from './sessions.js';

const REPORT_MS = 100;
// A live view gets a frame between two slices, so a slice and its last step should fit in a 60th of a second.
const SLICE_MS = 4;
// A GPU gets about this much work ahead, so that an abort need not wait long for it.
const QUEUED_MS = 100;
// A commit empties a GPU's queue, so commits are spaced to take about a hundredth of the time.
const LEAST_COMMIT_SPACING_MS = 1000;
const COMMIT_SPACING_FACTOR = 100;

export interface PassReport {
  /** Of the steps that finished since the previous report. */
  losses: Float32Array;
  /** It counts steps that were started. */
  cursor: Cursor;
  /** Whether every step over the present data has finished. */
  isDone: boolean;
}

export interface PassResult {
  cursor: Cursor;
  learningRate: number;
  confusion: Float64Array;
}

export class Pass {
  readonly #sessions: Sessions;
  readonly #settings: TrainerSettings;
  #backend!: BackendName;
  #session!: Session;
  #trainer?: Trainer;
  #data?: { source: SampleSource; first: number };
  #losses: number[] = [];
  #depth = 1;
  #isDirty = false;
  #commitDue = performance.now() + LEAST_COMMIT_SPACING_MS;
  /** Whether the latest commit was this pass's, and no finite loss has yet shown that its weights are good. */
  #isCommitUnproven = false;

  constructor(sessions: Sessions, settings: TrainerSettings, backend: BackendName) {
    this.#sessions = sessions;
    this.#settings = settings;
    this.#attach(backend);
  }

  get backend(): BackendName {
    return this.#backend;
  }

  get #active(): Trainer {
    if (!this.#trainer)
      throw new ConvletError('INTERNAL', 'This is a bug in Convlet: a pass was used after it failed.');
    return this.#trainer;
  }

  get isAlive(): boolean {
    return this.#trainer !== undefined;
  }

  cursor(): Cursor {
    return this.#active.cursor();
  }

  facts(): ExecutableFacts {
    return this.#active.facts();
  }

  resetOptimizer(): void {
    this.#session.resetOptimizer();
    this.#isDirty = true;
  }

  /** `source` holds the samples from position `first` of the epoch on. */
  async setData(source: SampleSource, first: number): Promise<void> {
    if (this.#data) await this.settle();
    this.#data = { source, first };
    this.#active.setData(source, first);
  }

  /** Runs until the next report is due, the data are used up, or `isInterrupted` says so at the end of a slice. */
  advance(isInterrupted: () => Promise<boolean>): Promise<PassReport> {
    return this.#guarded(async (trainer) => {
      const start = performance.now();
      const isDone = (): boolean => trainer.remaining() === 0 && trainer.inFlight() === 0;
      const before = this.#losses.length;
      for (let now = start; !isDone() && now - start < REPORT_MS; now = performance.now()) {
        const isWaiting = this.#runSlice(trainer, now + SLICE_MS);
        await (isWaiting && !isDone() ? nap() : nextTask());
        if (await isInterrupted()) break;
      }
      const finished = this.#losses.length - before;
      this.#depth = 1 + Math.floor((finished * QUEUED_MS) / Math.max(performance.now() - start, QUEUED_MS / 4));
      if (!isDone() && performance.now() > this.#commitDue) await this.#commit(trainer);
      return { losses: this.takeLosses(), cursor: trainer.cursor(), isDone: isDone() };
    });
  }

  takeLosses(): Float32Array {
    return Float32Array.from(this.#losses.splice(0));
  }

  /** Waits for the steps in flight, and makes what has been trained the network's checkpoint. */
  settle(): Promise<void> {
    return this.#guarded((trainer) => this.#commit(trainer));
  }

  /** Gives the epoch's figures, and moves on to the next. */
  endEpoch(): Promise<PassResult> {
    return this.#guarded(async (trainer) => {
      const result = { cursor: trainer.cursor(), learningRate: trainer.learningRate(), confusion: trainer.confusion() };
      trainer.endEpoch();
      this.#data = undefined;
      this.#isDirty = true;
      await this.#commit(trainer);
      return result;
    });
  }

  async moveTo(backend: BackendName): Promise<void> {
    if (backend === this.#backend) return;
    await this.settle();
    this.#attach(backend);
  }

  /** What was not settled is lost. */
  delete(): void {
    this.#trainer?.delete();
    this.#trainer = undefined;
  }

  #attach(backend: BackendName): void {
    const session = this.#sessions.get(backend);
    const trainer = new this.#sessions.engine.module.Trainer(session, this.#settings);
    if (this.#data) trainer.setData(this.#data.source, this.#data.first);
    this.delete();
    [this.#backend, this.#session, this.#trainer, this.#depth] = [backend, session, trainer, 1];
  }

  /** Returns whether it had to stop before `end`. */
  #runSlice(trainer: Trainer, end: number): boolean {
    let isWaiting;
    do {
      trainer.collect();
      isWaiting = trainer.inFlight() >= this.#depth || !trainer.submit();
      this.#isDirty ||= !isWaiting;
    } while (!isWaiting && performance.now() < end);
    trainer.collect();
    this.#gatherLosses(trainer);
    return isWaiting;
  }

  #gatherLosses(trainer: Trainer): void {
    for (const loss of trainer.takeLosses()) {
      this.#losses.push(loss);
      this.#isCommitUnproven = false;
    }
  }

  async #commit(trainer: Trainer): Promise<void> {
    await until(() => {
      trainer.collect();
      return trainer.inFlight() === 0;
    });
    this.#gatherLosses(trainer);
    if (!this.#isDirty || !this.#settings.optimizer) return;
    const start = performance.now();
    this.#session.beginCommit();
    await until(() => this.#session.pollCommit());
    const end = performance.now();
    this.#commitDue = end + Math.max(LEAST_COMMIT_SPACING_MS, COMMIT_SPACING_FACTOR * (end - start));
    this.#isDirty = false;
    this.#isCommitUnproven = true;
  }

  /** After any failure the pass is over, and the model is back at a checkpoint. */
  async #guarded<T>(work: (trainer: Trainer) => Promise<T>): Promise<T> {
    const trainer = this.#active;
    try {
      return await work(trainer);
    } catch (thrown) {
      const error = this.#sessions.engine.explain(thrown);
      this.#gatherLosses(trainer);
      this.delete();
      if (!this.#settings.optimizer) throw error;
      const hasDiverged = error instanceof ConvletError && error.code === 'DIVERGED';
      if (hasDiverged && this.#isCommitUnproven) this.#session.undoCommit();
      this.#sessions.drop(this.#backend);
      throw hasDiverged ? this.#divergence(error.message) : error;
    }
  }

  #divergence(symptom: string): ConvletError {
    const { optimizer, feed } = this.#settings;
    const inputs = feed.pixels ? '' : ', scale the inputs and targets to about -1 to 1';
    return new ConvletError(
      'DIVERGED',
      `Training diverged: ${symptom}. The learning rate of ${optimizer?.learningRate} is probably too high: lower it` +
        `${inputs}, or set the optimizer's clipNorm. The model keeps its last good weights, from before step ` +
        `${this.#sessions.network.cursor().step}.`,
    );
  }
}
