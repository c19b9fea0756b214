// Says which device a model's next job runs on, from what the user asked for, the timings, and all that has failed.
// Work never waits for timings: a trial runs beside the work, which asks again before each job or stretch of steps.
// docs/back-ends.md gives the rules.
import { type DeviceRegistry, isContextLoss } from '../../devices/registry.js';
import { CPU } from '../../devices/table.js';
import { sleep, yieldToEventLoop } from '../../engine/pauses.js';
import type { BackendChoice, BackendName } from '../../types.js';
import { GpuFailure, Stall, WrongResults } from '../failures.js';
import type { MemoryLedger } from '../memory.js';
import type { Sessions } from '../sessions.js';
import type { Mode, Workload } from '../workloads.js';
import { makeChoice } from './choice.js';
import { compare, type ComparisonRequest } from './comparison.js';
import { SlowdownWatch } from './slowdown.js';
import { Trial } from './trial.js';
import type { RealJob } from './verification/rehearsal.js';
import { Verifier } from './verification/verifier.js';

export type Preference = 'auto' | BackendName;

const MOST_LOSSES = 3;
// A browser that is restarting its GPU process may refuse the first requests for a context.
const REOPEN_WAITS_MS = [50, 200];

/** What has gone wrong with a device. */
interface Faults {
  losses: number;
  /** Whether one of the losses was that it stopped answering. */
  hasStalled?: boolean;
  /** Why it cannot be used at all. */
  obstacle?: string;
  /** Why it cannot do a workload, by the workload's key. */
  workloads: Map<string, string>;
}

const noFaults = (): Faults => ({ losses: 0, workloads: new Map() });

export interface ChooserListener {
  onLoss(message: string): void;
  /** A GPU will do work whose results there was no memory to verify. */
  onUnverified(message: string): void;
  onTrialEnd(): void;
}

export class Chooser {
  readonly #sessions: Sessions;
  readonly #devices: DeviceRegistry;
  readonly #memory: MemoryLedger;
  readonly #listener: ChooserListener;
  readonly #verifier: Verifier;
  readonly #faults: Record<BackendName, Faults>;
  /** By the workload's key. */
  readonly #decisions = new Map<string, { choice: BackendChoice; watch: SlowdownWatch }>();
  /** The device that keeps the work when speeds are close, and while they are being measured. */
  #inUse: Record<Mode, BackendName> = { training: CPU, inference: CPU };
  #preference: Preference = 'auto';
  /** The workload whose choice the model shows. */
  #shown?: Workload;
  #running?: { trial: Trial; done: Promise<void> };
  /** A lost context that a trial met. Only a call, in its turn, may close the device. */
  #unhandledLoss?: GpuFailure;

  constructor(sessions: Sessions, memory: MemoryLedger, listener: ChooserListener) {
    this.#sessions = sessions;
    this.#devices = sessions.environment.devices;
    this.#memory = memory;
    this.#listener = listener;
    this.#verifier = new Verifier((message) => listener.onUnverified(message));
    this.#faults = this.#devices.each(noFaults);
  }

  get isAutomatic(): boolean {
    return this.#preference === 'auto';
  }

  get isIdle(): boolean {
    return !this.#running;
  }

  /** For `model.choice`. */
  get shownChoice(): BackendChoice | null {
    const choice = this.#shown ? this.#choice(this.#shown) : null;
    // With a device that the user has named, nothing is being compared.
    return choice?.basis === 'pending' && !this.isAutomatic ? null : choice;
  }

  /** Naming a device gives it a new chance. */
  forgetFaults(backend: BackendName): void {
    const { obstacle, workloads } = this.#faults[backend];
    if (obstacle || workloads.size > 0) this.forgetTimings();
    this.#faults[backend] = noFaults();
  }

  /** Rejects if a named device cannot be used, unless that is due to a loss since `forgetFaults`. */
  async prefer(preference: Preference): Promise<void> {
    if (preference === 'auto') {
      // The choice is then not pending where no GPU can work.
      for (const gpu of this.#devices.gpus) if (await this.#devices.get(gpu).isRuledOut?.()) await this.open(gpu);
    } else {
      if (this.#faults[preference].losses === 0) await this.#sessions.openDevice(preference);
      this.stopTrial();
      this.#inUse = { training: preference, inference: preference };
    }
    this.#preference = preference;
  }

  /** The device that it gives is open. */
  async backendFor(workload: Workload): Promise<BackendName> {
    for (;;) {
      const named = this.#preference;
      const backend = named === 'auto' ? this.#choice(workload).backend : this.#usableOrCpu(named, workload);
      if (backend !== named) this.#shown = workload;
      if (backend === CPU || (await this.open(backend))) return backend;
    }
  }

  /** Returns whether the GPU works, and keeps the reason if not. Rejects if its context was lost. */
  async open(gpu: BackendName): Promise<boolean> {
    const faults = this.#faults[gpu];
    const waits = faults.losses > 0 ? [...REOPEN_WAITS_MS] : [];
    while (!faults.obstacle) {
      try {
        await this.#sessions.openDevice(gpu);
        return true;
      } catch (error) {
        if (isContextLoss(error)) throw error;
        if (waits.length > 0) await sleep(waits.shift()!);
        else faults.obstacle = (error as Error).message;
      }
    }
    return false;
  }

  /** Before an open device does this work. A GPU whose results differ from the CPU's is turned down, and this rejects. */
  async verify(backend: BackendName, workload: Workload, real?: RealJob, trial = this.newTrial()): Promise<void> {
    const difference = backend !== CPU && (await this.#verifier.findDifference(trial, backend, workload, real));
    if (!difference) return;
    const [gpu, cpu] = [backend, CPU].map((name) => this.#devices.get(name).title);
    const reason = `${gpu} was turned down, because its results on this model differ from ${cpu}'s: ${difference}.`;
    this.#faults[backend].obstacle = reason;
    throw new GpuFailure(new WrongResults('BACKEND_UNAVAILABLE', reason), backend, workload);
  }

  /** Real work has done `jobs` in `ms`. This starts a trial if there has been none, or if the work has slowed down. */
  observe(workload: Workload, backend: BackendName, jobs: number, ms: number): void {
    if (!this.isAutomatic || this.#running || this.#unhandledLoss) return;
    const [choice, decision] = [this.#choice(workload), this.#decisions.get(workload.key)];
    if (choice.basis === 'pending' && jobs > 0) {
      this.#startTrial({ workload, figures: 'any', seenCpuMs: backend === CPU ? ms / jobs : undefined });
    } else if (choice === decision?.choice && choice.backend === backend && decision.watch.add(jobs, ms)) {
      this.#startTrial({ workload, figures: 'fresh' });
    }
  }

  /** Waits until the workload's choice is no longer pending. */
  async decide(workload: Workload): Promise<void> {
    await this.whenIdle();
    if (this.#choice(workload).basis === 'pending') this.#startTrial({ workload, figures: 'any' });
    await this.whenIdle();
    this.throwUnhandledLoss();
  }

  /** Times every device anew, and makes the result the choice. */
  async measure(workload: Workload): Promise<BackendChoice> {
    this.stopTrial();
    for (const faults of Object.values(this.#faults)) faults.workloads.delete(workload.key);
    const choice = await this.#compare(this.newTrial(), { workload, figures: 'thorough' });
    this.#record((this.#shown = workload), choice);
    return choice;
  }

  /** Takes note of a failure, once no job uses that GPU any more. Returns whether the work should be tried again. */
  recordFailure({ backend, code, message, cause }: GpuFailure, workload?: Workload): boolean {
    if (code === 'CONTEXT_LOST') return this.#recordLoss(backend, cause instanceof Stall);
    if (!workload) return false;
    this.stopTrial();
    this.#sessions.drop(backend);
    if (cause instanceof WrongResults) return true;
    const faults = this.#faults[backend];
    // The user is told when a device that they named cannot run the model at all.
    if (code === 'BACKEND_UNAVAILABLE' && !this.isAutomatic && faults.losses === 0) return false;
    faults.workloads.set(workload.key, `The work fell back to ${this.#devices.get(CPU).title}. ${message}`);
    this.#decisions.delete(workload.key);
    this.#inUse[workload.mode] = CPU;
    return true;
  }

  throwUnhandledLoss(): void {
    if (this.#unhandledLoss) throw this.#unhandledLoss;
  }

  newTrial(): Trial {
    return new Trial(this.#sessions, this.#memory);
  }

  async whenIdle(): Promise<void> {
    await this.#running?.done;
  }

  stopTrial(): void {
    this.#running?.trial.cancel();
    this.#running = undefined;
  }

  /** For when the devices or the policy have changed. Work on a device that `isKept` stays there. */
  forgetTimings(isKept: (backend: BackendName) => boolean = () => false): void {
    this.stopTrial();
    this.#unhandledLoss = undefined;
    for (const [key, { choice }] of this.#decisions) if (!isKept(choice.backend)) this.#decisions.delete(key);
    for (const mode of ['training', 'inference'] as const) if (!isKept(this.#inUse[mode])) this.#inUse[mode] = CPU;
  }

  #obstacle(backend: BackendName, { key }: Workload): string | undefined {
    const { obstacle, workloads } = this.#faults[backend];
    return obstacle ?? workloads.get(key);
  }

  #usableOrCpu(backend: BackendName, workload: Workload): BackendName {
    return this.#obstacle(backend, workload) ? CPU : backend;
  }

  /** The choice from what is known now. It starts no trial. */
  #choice(workload: Workload): BackendChoice {
    const decided = this.#decisions.get(workload.key)?.choice;
    if (decided && !this.#obstacle(decided.backend, workload)) return decided;
    const { gpus } = this.#devices;
    const namedGpus = gpus.filter((gpu) => gpu === this.#preference);
    const obstacles = (namedGpus.length > 0 ? namedGpus : gpus).map((gpu) => this.#obstacle(gpu, workload));
    const backend = this.#usableOrCpu(this.#inUse[workload.mode], workload);
    return makeChoice(
      this.#devices,
      workload,
      obstacles.every(Boolean)
        ? { backend: CPU, basis: 'unavailable', reason: obstacles.join(' ') }
        : { backend, basis: 'pending', reason: 'The back ends are still being compared.' },
    );
  }

  #record(workload: Workload, choice: BackendChoice): void {
    this.#decisions.set(workload.key, { choice, watch: new SlowdownWatch() });
    this.#inUse[workload.mode] = choice.backend;
  }

  #recordLoss(gpu: BackendName, isStall: boolean): boolean {
    // The next context may be on another driver, against which the CPU has not been timed.
    this.forgetTimings((backend) => backend !== gpu && backend !== CPU);
    this.#sessions.closeDevice(gpu, { wasLost: true });
    const faults = this.#faults[gpu];
    // A call that insists on this device, as a profile does, would otherwise be retried for ever.
    if (faults.losses >= MOST_LOSSES) return false;
    const { title } = this.#devices.get(gpu);
    const lost = `The ${title} context was lost`;
    // Each stall costs a long wait, so the second is the last.
    const stalledAgain = isStall && faults.hasStalled;
    faults.hasStalled ||= isStall;
    faults.losses = stalledAgain ? MOST_LOSSES : faults.losses + 1;
    if (faults.losses < MOST_LOSSES) {
      const news = isStall ? `${lost}: it stopped answering` : lost;
      this.#listener.onLoss(`${news}. The model goes on from a copy outside the GPU, and no work was lost.`);
    } else {
      const history = stalledAgain ? `${title} stopped answering twice` : `${lost} ${faults.losses} times`;
      faults.obstacle = `${history}, so the model no longer uses it.`;
      this.#listener.onLoss(`${faults.obstacle} No work was lost.`);
    }
    return true;
  }

  async #compare(trial: Trial, request: ComparisonRequest): Promise<BackendChoice> {
    const { workload } = request;
    const [gpus, obstacles]: [BackendName[], string[]] = [[], []];
    for (const gpu of this.#devices.gpus) {
      const maySkip = request.figures !== 'thorough';
      const reason = this.#obstacle(gpu, workload) ?? (maySkip && (await this.#devices.get(gpu).reasonToSkip?.()));
      trial.throwIfCancelled();
      if (!reason && (await this.open(gpu))) gpus.push(gpu);
      else obstacles.push(reason || this.#obstacle(gpu, workload)!);
    }
    const verify = (gpu: BackendName): Promise<void> => this.verify(gpu, workload, undefined, trial);
    return compare(trial, request, { gpus, obstacles, inUse: this.#inUse[workload.mode], verify });
  }

  #startTrial(request: ComparisonRequest): void {
    const trial = this.newTrial();
    this.#running = { trial, done: this.#runTrial(trial, request) };
  }

  async #runTrial(trial: Trial, request: ComparisonRequest): Promise<void> {
    // The answer to the call that started it goes out first.
    await yieldToEventLoop();
    const outcome = await this.#compare(trial, request).catch(
      (thrown) => this.#sessions.engine.explain(thrown) as Error,
    );
    if (trial.isCancelled) return;
    const { workload } = request;
    if (isContextLoss(outcome)) {
      this.#unhandledLoss = outcome as GpuFailure;
    } else if (outcome instanceof Error) {
      const reason = `The back ends could not be compared. ${outcome.message}`;
      this.#record(workload, makeChoice(this.#devices, workload, { backend: CPU, basis: 'unavailable', reason }));
    } else {
      this.#record(workload, outcome);
    }
    this.#running = undefined;
    this.#listener.onTrialEnd();
  }
}
