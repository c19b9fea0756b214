// Runs a model's jobs where the chooser says, within its memory budget, and again after a GPU has failed.
import { CPU } from '../devices/table.js';
import type {
  ExecutableFacts,
  Inference,
  InferenceRequest,
  InputArray,
  SampleSource,
  TrainerSettings,
} from '../engine/module.js';
import { sleep, yieldToEventLoop } from '../engine/pauses.js';
import { disposedError } from '../errors.js';
import type { BackendName, Policy, Tensor } from '../types.js';
import type { Chooser, Preference } from './chooser/chooser.js';
import { GpuFailure } from './failures.js';
import { finishRun, stageEndOf } from './later-stages.js';
import type { MemoryLedger } from './memory.js';
import type { Sessions } from './sessions.js';
import { Stepper } from './stepper.js';
import { inferenceWorkload, stepWorkload, type Workload } from './workloads.js';

// Below this, one thread is done before a second could have started.
const FLOPS_WORTH_THREADS = 2e8;
const LONGEST_REST_MS = 100;

interface TimedResults {
  tensors: Tensor[];
  ms: number;
}

export class Jobs {
  /** Where the latest job ran, and the share of its FLOPs that fell back from there to the CPU. */
  backend = CPU;
  fallbackShare = 0;
  readonly #sessions: Sessions;
  readonly #chooser: Chooser;
  readonly #memory: MemoryLedger;
  /** Oldest first. A fit's is therefore attached before the evaluations that read its weights. */
  #steppers: Stepper[] = [];

  constructor(sessions: Sessions, chooser: Chooser, memory: MemoryLedger) {
    this.#sessions = sessions;
    this.#chooser = chooser;
    this.#memory = memory;
  }

  /** The stepper of a fit that is under way. */
  get training(): Stepper | undefined {
    return this.#steppers.find(({ workload }) => workload.mode === 'training');
  }

  /** Runs `work` with every stepper attached and verified, and again after each failure of a GPU that can be mended. */
  async withRecovery<T>(work: () => T | Promise<T>): Promise<T> {
    for (;;) {
      try {
        this.#chooser.throwUnhandledLoss();
        await this.#attachAll();
        return await work();
      } catch (thrown) {
        const error = this.#sessions.engine.explain(thrown);
        if (error instanceof GpuFailure) {
          // Other jobs run where a fit's weights are, so it is the fit that has to move.
          const [stepper] = this.#detachFrom(error.backend);
          if (this.#chooser.recordFailure(error, stepper?.workload ?? error.workload)) continue;
        }
        for (const stepper of this.#steppers) if (!stepper.isAttached) this.#remove(stepper, error as Error);
        throw error;
      }
    }
  }

  /** Under `auto`, the CPU answers while shaders compile, unless `waitsForShaders`. */
  infer(
    fixed: InferenceRequest,
    data: InputArray[],
    waitsForShaders = false,
    beforeStage?: () => void,
  ): Promise<Tensor[]> {
    return this.withRecovery(async () => {
      // On the caller's thread, a loop of inferences need never return to the event loop, and a trial would stand still.
      if (!this.#chooser.isIdle) await yieldToEventLoop();
      const { training } = this;
      await training?.catchUp();
      const request = { ...fixed, live: training !== undefined };
      const workload = inferenceWorkload(request);
      let backend = await this.#backendFor(workload);
      try {
        const mayUseCpu = backend !== CPU && !training && !waitsForShaders && this.#chooser.isAutomatic;
        if (mayUseCpu && !this.#sessions.inference(backend, request).ready()) backend = CPU;

        let inference!: Inference;
        let facts!: ExecutableFacts;
        this.#admit(backend, workload, () => {
          inference = this.#sessions.inference(backend, request);
          return (facts = inference.facts());
        });
        const end = stageEndOf(inference);
        if (facts.flops > FLOPS_WORTH_THREADS) await this.#sessions.waitForThreads();
        const { tensors, ms } = await this.#runVerified(backend, workload, inference, data);
        if (!training) this.#chooser.observe(workload, backend, 1, ms);
        this.#ranOn(backend, facts);
        const results = await finishRun(this.#sessions, {
          backend,
          request,
          first: { ...end, tensors },
          runStage: (...stage) => this.#runVerified(...stage),
          beforeStage,
        });
        if (this.#steppers.length === 0) this.#memory.trimPool();
        return results;
      } catch (thrown) {
        throw this.#sessions.explain(thrown, backend, workload);
      }
    });
  }

  /** Compiles the step of a fit or an evaluation. A batch of `source` is timed if a device has to be chosen. */
  async begin(fixed: TrainerSettings, source: SampleSource, resetsOptimizer = false): Promise<Stepper> {
    await this.#sessions.waitForThreads();
    const settings = { ...fixed, live: this.training !== undefined };
    const workload = stepWorkload(settings, source);
    return this.withRecovery(async () => {
      await this.training?.catchUp();
      const stepper: Stepper = new Stepper(this.#sessions, settings, workload, (error) => {
        this.#remove(stepper, error);
        if (workload.mode === 'training') this.#dropSession(stepper.backend);
      });
      try {
        await this.#attach(stepper, source);
      } catch (error) {
        stepper.delete();
        throw error;
      }
      if (resetsOptimizer) stepper.resetOptimizer();
      this.#steppers.push(stepper);
      return stepper;
    });
  }

  /** `withRecovery` for work on a stepper. An evaluation beside a fit waits until that has replayed what it lost. */
  async withStepper<T>(stepper: Stepper, work: () => T | Promise<T>): Promise<T> {
    if (stepper.failure) throw stepper.failure;
    return this.withRecovery(async () => {
      if (stepper !== this.training) await this.training?.catchUp();
      return work();
    });
  }

  /** Runs a stretch of steps, which `shouldStop` can cut short. Returns whether the stepper's data are used up. */
  advance(stepper: Stepper, shouldStop: () => boolean): Promise<boolean> {
    const { clock } = this.#sessions.environment;
    return this.withStepper(stepper, async () => {
      const isFirst = stepper === this.#steppers[0];
      if (isFirst) await this.#moveIfChosenElsewhere(stepper);
      const [start, { position }] = [clock(), stepper.cursor()];
      const isDone = await stepper.advance(shouldStop);
      const ms = clock() - start;
      const steps = (stepper.cursor().position - position) / stepper.workload.images;
      if (isFirst) this.#chooser.observe(stepper.workload, stepper.backend, steps, ms);
      const { rest } = this.#sessions.rules;
      if (rest > 0) await sleep(Math.min(rest * ms, LONGEST_REST_MS));
      return isDone;
    });
  }

  async end(stepper: Stepper): Promise<void> {
    try {
      if (stepper === this.training) await this.commit();
    } finally {
      this.#remove(stepper);
      if (this.#steppers.length === 0) this.#memory.trimPool();
    }
  }

  /** Brings the network's checkpoint up to date with a fit that is under way. */
  async commit(): Promise<void> {
    if (this.training) await this.withRecovery(() => this.training?.commit());
  }

  async setBackend(preference: Preference): Promise<void> {
    if (preference !== 'auto') this.#chooser.forgetFaults(preference);
    await this.withRecovery(() => this.#chooser.prefer(preference));
    await this.withRecovery(() => this.training && this.#moveIfChosenElsewhere(this.training));
    if (preference !== 'auto' && !this.training) this.backend = preference;
  }

  /** Threads and the GPU are fixed when a session is made, so all sessions start anew. */
  async setPolicy(policy: Policy): Promise<void> {
    if (policy === this.#sessions.policy) return;
    await this.commit();
    for (const stepper of this.#steppers) stepper.detach();
    this.#chooser.forgetTimings();
    this.#sessions.closeDevices();
    this.#sessions.policy = policy;
    await this.withRecovery(() => undefined);
  }

  /** Compiles a step where it would run, and runs it once in a session of its own. */
  warmUpStep(workload: Workload): Promise<void> {
    return this.withRecovery(async () => {
      if (this.#chooser.isAutomatic && !this.training) await this.#chooser.decide(workload);
      const backend = await this.#backendFor(workload);
      const trial = this.#chooser.newTrial();
      await trial.prepare(backend, workload).catch((error: unknown) => {
        throw this.#sessions.explain(error, backend, workload);
      });
      await this.#chooser.verify(backend, workload);
    });
  }

  releaseMemory(): void {
    if (this.training) return;
    this.#sessions.releaseMemory();
    if (this.#chooser.isIdle) this.#sessions.closeDevices((name) => name !== this.backend && !this.#sessions.has(name));
  }

  close(): void {
    this.#chooser.stopTrial();
    for (const stepper of this.#steppers) this.#remove(stepper, disposedError());
  }

  /** Runs a compiled inference, and gives no results that a GPU has got wrong. `ms` leaves out the comparison. */
  async #runVerified(
    backend: BackendName,
    workload: Workload,
    inference: Inference,
    data: InputArray[],
  ): Promise<TimedResults> {
    const { engine, clock } = this.#sessions.environment;
    if (backend !== CPU) this.#sessions.announce(backend, inference.facts());
    await this.#sessions.waitFor(backend, () => inference.ready(), true);
    let timed: TimedResults | undefined;
    const run = async (): Promise<TimedResults> => {
      await engine.timingLock.whenFree();
      const start = clock();
      inference.start(data);
      await this.#sessions.waitFor(backend, () => inference.poll());
      return (timed = { ms: clock() - start, tensors: inference.results() });
    };
    await this.#chooser.verify(backend, workload, { data, run });
    return timed ?? run();
  }

  /** During a fit, all else runs where the weights are. */
  async #backendFor(workload: Workload): Promise<BackendName> {
    const { training } = this;
    return training?.isAttached ? training.backend : this.#chooser.backendFor(workload);
  }

  async #moveIfChosenElsewhere(stepper: Stepper): Promise<void> {
    if ((await this.#chooser.backendFor(stepper.workload)) === stepper.backend) return;
    await stepper.commit();
    this.#dropSession(stepper.backend);
    await this.#attachAll();
  }

  #dropSession(backend: BackendName): void {
    this.#detachFrom(backend);
    this.#sessions.drop(backend);
  }

  #detachFrom(backend: BackendName): Stepper[] {
    const steppers = this.#steppers.filter((stepper) => stepper.backend === backend);
    for (const stepper of steppers) stepper.detach();
    return steppers;
  }

  #remove(stepper: Stepper, cause?: Error): void {
    stepper.delete(cause);
    this.#steppers = this.#steppers.filter((other) => other !== stepper);
  }

  async #attachAll(): Promise<void> {
    for (const stepper of this.#steppers) {
      if (!stepper.isAttached) await this.#attach(stepper);
      for (const workload of stepper.takeNewWorkloads()) await this.#chooser.verify(stepper.backend, workload);
    }
  }

  async #attach(stepper: Stepper, firstData?: SampleSource): Promise<void> {
    const { workload } = stepper;
    const backend = await this.#backendFor(workload);
    try {
      if (workload.mode === 'training') this.#sessions.forgetInferencesWithWeights();
      const compile = (): ExecutableFacts => {
        stepper.attach(backend);
        if (firstData) stepper.setData(firstData, stepper.cursor().position);
        return stepper.facts();
      };
      this.#admit(backend, workload, compile, stepper);
      const facts = stepper.facts();
      this.#sessions.announce(backend, facts);
      this.#ranOn(backend, facts);
    } catch (thrown) {
      throw this.#sessions.explain(thrown, backend, workload);
    }
  }

  /** Compiles a job, or refuses it if it does not fit in memory even without all that earlier jobs have left. */
  #admit(backend: BackendName, workload: Workload, compile: () => ExecutableFacts, stepper?: Stepper): void {
    const isAlone = this.#steppers.every((other) => other === stepper);
    for (let tries = isAlone ? 2 : 1; tries > 0; tries--) {
      if (this.#memory.admits(backend, compile)) return;
      stepper?.detach();
      if (isAlone) this.#sessions.dropAll();
    }
    throw this.#memory.refusal(backend, workload);
  }

  #ranOn(backend: BackendName, { fallbackShare }: ExecutableFacts): void {
    this.backend = backend;
    this.fallbackShare = fallbackShare;
  }
}
