// Takes the steps of a fit or an evaluation, in short slices. If its device fails, it is detached and goes on elsewhere:
// an evaluation from its last finished step, and a fit by replaying its steps from the network's checkpoint.
import { CPU } from '../devices/table.js';
import type {
  Cursor,
  ExecutableFacts,
  SampleSource,
  Session,
  EvaluationProgress,
  Trainer,
  TrainerSettings,
} from '../engine/module.js';
import { nap, until, yieldToEventLoop } from '../engine/pauses.js';
import { ConvletError } from '../errors.js';
import type { BackendName } from '../types.js';
import { GpuFailure } from './failures.js';
import { QueueDepth } from './queue-depth.js';
import type { Sessions } from './sessions.js';
import type { Watchdog } from './watchdog.js';
import { stepWorkload, type Workload } from './workloads.js';

const STRETCH_MS = 100;
// A live view gets a frame between two slices, so a slice and its last step should fit in a 60th of a second.
const SLICE_MS = 4;
// A commit empties a GPU's queue, so commits are spaced to take about a hundredth of the time.
const LEAST_COMMIT_SPACING_MS = 1000;
const COMMIT_SPACING_FACTOR = 100;

export interface EpochFigures {
  cursor: Cursor;
  learningRate: number;
  /** By loss. */
  confusions: Float64Array[];
}

export class Stepper {
  readonly workload: Workload;
  /** The error that ended it, perhaps during another call. Its own loop rejects with that too. */
  failure?: Error;
  readonly #sessions: Sessions;
  readonly #settings: TrainerSettings;
  readonly #onFailure: (error: Error) => void;
  #backend = CPU;
  #session!: Session;
  /** Missing while it is detached. */
  #trainer?: Trainer;
  #data?: { source: SampleSource; first: number };
  #losses: number[] = [];
  /** The step that the trainer's next loss belongs to. A replay turns it back. */
  #lossStep = 0;
  /** The first step whose loss has not been gathered yet. */
  #unreportedStep = 0;
  /** Its cursor when it was last detached, which a replay must reach. */
  #reached?: Cursor;
  #progress?: EvaluationProgress;
  #depth!: QueueDepth;
  #watchdog!: Watchdog;
  #newBatchSizes: number[] = [];
  #lastSubmitted = 0;
  /** Whether the session has changes that the network's checkpoint lacks. */
  #isDirty = false;
  #isResetUncommitted = false;
  #commitDue = performance.now() + LEAST_COMMIT_SPACING_MS;

  /** It starts detached. `onFailure` is told of an error that no other device can mend, and must delete it. */
  constructor(sessions: Sessions, settings: TrainerSettings, workload: Workload, onFailure: (error: Error) => void) {
    this.#sessions = sessions;
    this.#settings = settings;
    this.workload = workload;
    this.#onFailure = onFailure;
  }

  get backend(): BackendName {
    return this.#backend;
  }

  get #active(): Trainer {
    if (!this.#trainer) throw new ConvletError('INTERNAL', 'This is a bug in Convlet: a detached stepper was used.');
    return this.#trainer;
  }

  get isAttached(): boolean {
    return this.#trainer !== undefined;
  }

  /** It counts the steps that were started, and does not go back during a replay. */
  cursor(): Cursor {
    if (this.failure) throw this.failure;
    const cursor = this.#trainer?.cursor();
    return cursor && cursor.step >= (this.#reached?.step ?? 0) ? cursor : this.#reached!;
  }

  facts(): ExecutableFacts {
    return this.#active.facts();
  }

  /** Must come before the first step. */
  resetOptimizer(): void {
    this.#session.resetOptimizer();
    this.#isDirty = this.#isResetUncommitted = true;
  }

  /** `source` holds the samples from position `first` of the epoch on. A fit's earlier steps must be committed. */
  setData(source: SampleSource, first: number): void {
    this.#active.setData(source, first);
    this.#data = { source, first };
    this.#findBatchSizes();
  }

  /** The step at each batch size that the data will take, once after each change of the data or the device. */
  takeNewWorkloads(): Workload[] {
    return this.#newBatchSizes
      .splice(0)
      .map((batchSize) => stepWorkload({ ...this.#settings, batchSize }, this.#data?.source));
  }

  /** Runs for about a tenth of a second, or until `shouldStop` after a slice. Returns whether the data are used up. */
  advance(shouldStop: () => boolean): Promise<boolean> {
    return this.#guarded(async () => {
      const start = performance.now();
      const isDone = (): boolean => this.#active.remaining() === 0 && this.#active.inFlight() === 0;
      for (let now = start; !isDone() && now - start < STRETCH_MS; now = performance.now()) {
        await this.#sessions.engine.timingLock.whenFree();
        const isWaiting = this.#runSlice(performance.now() + SLICE_MS);
        await (isWaiting && !isDone() ? nap(now - this.#lastSubmitted) : yieldToEventLoop());
        if (shouldStop()) break;
      }
      if (!isDone() && performance.now() > this.#commitDue) await this.#commit();
      return isDone();
    });
  }

  get hasLosses(): boolean {
    return this.#losses.length > 0;
  }

  /** Of the steps that have finished since the previous call. A step that is replayed is not counted again. */
  takeLosses(): Float32Array {
    return Float32Array.from(this.#losses.splice(0));
  }

  /** Replays the steps that were lost with a device, if there are any. */
  catchUp(): Promise<void> {
    return this.#guarded(() => this.#catchUp());
  }

  /** Waits for the steps in flight, and makes what has been trained the network's checkpoint. */
  commit(): Promise<void> {
    return this.#guarded(async () => {
      await this.#catchUp();
      await this.#commit();
    });
  }

  /** Gives the epoch's figures, and moves on to the next. */
  endEpoch(): Promise<EpochFigures> {
    return this.#guarded(async () => {
      await this.#catchUp();
      await this.#drain();
      const trainer = this.#active;
      const result = {
        cursor: trainer.cursor(),
        learningRate: trainer.learningRate(),
        confusions: this.#settings.losses.map((_, loss) => trainer.confusion(loss)),
      };
      trainer.endEpoch();
      this.#isDirty = true;
      if (this.#settings.optimizer) await this.#commit();
      // The epoch is committed, so no replay will need these.
      this.#data = this.#reached = undefined;
      return result;
    });
  }

  /** What was not committed will be replayed; the session that it was in must be dropped. */
  detach(): void {
    const trainer = this.#trainer;
    if (!trainer) return;
    this.#gatherLosses();
    this.#reached = this.cursor();
    if (!this.#settings.optimizer) this.#progress = trainer.progress();
    trainer.delete();
    this.#trainer = undefined;
  }

  attach(backend: BackendName): void {
    const session = this.#sessions.get(backend);
    if (this.#isResetUncommitted) session.resetOptimizer();
    const trainer = new this.#sessions.engine.module.Trainer(session, this.#settings);
    if (this.#progress) trainer.resume(this.#progress);
    this.#forgetProgress();
    if (this.#data) trainer.setData(this.#data.source, this.#data.first);
    [this.#backend, this.#session, this.#trainer] = [backend, session, trainer];
    this.#depth = new QueueDepth(performance.now());
    this.#watchdog = this.#sessions.watchdog(backend);
    this.#findBatchSizes();
    this.#lossStep = trainer.cursor().step;
    this.#isDirty = this.#isResetUncommitted;
  }

  /** What was not committed is lost. */
  delete(failure?: Error): void {
    this.failure ??= failure;
    this.#trainer?.delete();
    this.#trainer = undefined;
    this.#forgetProgress();
  }

  /** As `Trainer::next_batch_size` will choose them. */
  #findBatchSizes(): void {
    const { batchSize, joinsLoneSample } = this.#settings;
    const count = this.#backend === CPU ? 0 : this.#active.remaining();
    const rest = count % batchSize;
    const last = joinsLoneSample && rest === 1 && count > 1 ? batchSize + 1 : rest;
    this.#newBatchSizes = [count > last ? batchSize : 0, last].filter(Boolean);
  }

  #forgetProgress(): void {
    this.#progress?.delete();
    this.#progress = undefined;
  }

  /** Starts at most `steps`. Returns whether it had to stop before the time `end`, to wait for the device. */
  #runSlice(end: number, steps = Infinity): boolean {
    const trainer = this.#active;
    const depth = this.#sessions.rules.queuesAhead ? this.#depth.steps : 1;
    let isWaiting;
    do {
      trainer.collect();
      isWaiting = trainer.inFlight() >= depth || !trainer.submit();
      this.#isDirty ||= !isWaiting;
      if (!isWaiting) this.#lastSubmitted = performance.now();
    } while (!isWaiting && --steps > 0 && performance.now() < end);
    trainer.collect();
    this.#gatherLosses();
    if (isWaiting) this.#watch();
    return isWaiting;
  }

  /** Throws if, for too long, no step has started or finished. */
  #watch(): void {
    const inFlight = this.#active.inFlight();
    this.#watchdog.check(2 * this.#lossStep + inFlight, inFlight === 0);
  }

  #gatherLosses(): void {
    const losses = this.#trainer?.takeLosses() ?? [];
    this.#depth.record(losses.length, performance.now());
    for (const loss of losses) {
      if (this.#lossStep++ >= this.#unreportedStep) {
        this.#losses.push(loss);
        this.#unreportedStep = this.#lossStep;
      }
    }
  }

  async #catchUp(): Promise<void> {
    const behind = (): number => (this.#reached?.step ?? 0) - this.#active.cursor().step;
    while (behind() > 0) await (this.#runSlice(performance.now() + SLICE_MS, behind()) ? nap() : yieldToEventLoop());
  }

  async #drain(): Promise<void> {
    await until(() => {
      this.#active.collect();
      this.#gatherLosses();
      const isDrained = this.#active.inFlight() === 0;
      if (!isDrained) this.#watch();
      return isDrained;
    });
  }

  async #commit(): Promise<void> {
    await this.#drain();
    if (!this.#isDirty || !this.#settings.optimizer) return;
    const start = performance.now();
    this.#session.beginCommit();
    await this.#sessions.waitFor(this.#backend, () => this.#session.pollCommit());
    const end = performance.now();
    this.#commitDue = end + Math.max(LEAST_COMMIT_SPACING_MS, COMMIT_SPACING_FACTOR * (end - start));
    this.#isDirty = this.#isResetUncommitted = false;
  }

  /** Any failure but a GPU's ends the stepper, and leaves the model at a checkpoint. */
  async #guarded<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (thrown) {
      let error = this.#sessions.explain(thrown, this.#backend, this.workload) as Error;
      if (!this.#trainer || error instanceof GpuFailure) throw error;
      if (error instanceof ConvletError && error.code === 'DIVERGED') {
        this.#gatherLosses();
        this.delete();
        error = this.#divergence(error.message);
      }
      this.#onFailure(error);
      throw error;
    }
  }

  #divergence(symptom: string): ConvletError {
    const { optimizer } = this.#settings;
    const inputs = this.#settings.inputs.every(({ feed }) => feed.pixels)
      ? ''
      : ', scale the inputs and targets to about -1 to 1';
    return new ConvletError(
      'DIVERGED',
      `Training diverged: ${symptom}. The learning rate of ${optimizer?.learningRate} is probably too high: lower it` +
        `${inputs}, or set the optimizer's clipNorm. The model keeps its last good weights, from before step ` +
        `${this.#sessions.network.cursor().step}.`,
    );
  }
}
