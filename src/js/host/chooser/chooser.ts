// Chooses a back end for each kind of work. Work never waits for it: a trial runs beside the work, which asks again
// before each job or stretch of steps. docs/back-ends.md gives the rules.
import { nextTask } from '../../engine/pauses.js';
import { ConvletError } from '../../errors.js';
import type { BackendChoice, BackendName } from '../../types.js';
import { isContextLoss, Refusal } from '../failures.js';
import type { MemoryLedger } from '../memory.js';
import type { Sessions } from '../sessions.js';
import type { Mode, Workload } from '../workloads.js';
import { compare, type ComparisonRequest } from './comparison.js';
import type { Remembered } from './remembered.js';
import { SlowdownWatch } from './slowdown.js';
import { type Clock, Trial } from './trial.js';
import { unopposed, verdict } from './verdict.js';

interface Decision {
  choice: BackendChoice;
  watch: SlowdownWatch;
}

export interface Surroundings {
  clock: Clock;
  remembered: Remembered;
}

export class Selector {
  /** Why WebGL is out of the question, once that is known. */
  obstacle: string | null = null;
  /** A lost context that a trial met, for the next real work to deal with. */
  loss?: ConvletError;
  /** What is kept when the speeds are close. */
  readonly current: Record<Mode, BackendName> = { training: 'wasm', inference: 'wasm' };
  readonly #sessions: Sessions;
  readonly #memory: MemoryLedger;
  readonly #surroundings: Surroundings;
  readonly #decisions = new Map<string, Decision>();
  #running?: { trial: Trial; done: Promise<void> };

  constructor(sessions: Sessions, memory: MemoryLedger, surroundings: Surroundings) {
    this.#sessions = sessions;
    this.#memory = memory;
    this.#surroundings = surroundings;
  }

  /** As things stand. */
  choice(workload: Workload): BackendChoice {
    const decided = this.#decisions.get(workload.key)?.choice;
    if (decided && (this.obstacle === null || decided.backend === 'wasm')) return decided;
    if (this.obstacle !== null) return unopposed(workload, 'wasm', 'unavailable', this.obstacle);
    return unopposed(workload, this.current[workload.mode], 'pending', 'The back ends are still being compared.');
  }

  /** Real work has done `jobs` in `ms`. This starts a trial if there has been none, or the work has slowed down. */
  observe(workload: Workload, backend: BackendName, jobs: number, ms: number): void {
    if (this.#running || this.loss || this.obstacle !== null) return;
    const decision = this.#decisions.get(workload.key);
    const isDue = decision ? decision.choice.backend === backend && decision.watch.add(jobs, ms) : jobs > 0;
    if (!isDue) return;
    const seenWasmMs = backend === 'wasm' && !decision ? ms / jobs : undefined;
    this.#startTrial({ workload, figures: decision ? 'fresh' : 'any', seenWasmMs });
  }

  /** Waits for the choice, which may be a remembered one. */
  async decide(workload: Workload): Promise<void> {
    await this.idle();
    if (this.choice(workload).basis === 'pending') this.#startTrial({ workload, figures: 'any' });
    await this.idle();
    if (this.loss) throw this.loss;
  }

  /** Times both back ends anew, and makes the result the choice. */
  async measure(workload: Workload): Promise<BackendChoice> {
    this.stop();
    return this.#record(workload, await this.#judge(this.newTrial(), { workload, figures: 'thorough' }));
  }

  /** WebGL has failed at this work. */
  rejectWebgl(workload: Workload, reason: string): void {
    this.stop();
    this.#record(workload, unopposed(workload, 'wasm', 'unavailable', reason));
  }

  newTrial(): Trial {
    return new Trial(this.#sessions, this.#memory, this.#surroundings.clock);
  }

  get isIdle(): boolean {
    return !this.#running;
  }

  async idle(): Promise<void> {
    await this.#running?.done;
  }

  stop(): void {
    this.#running?.trial.cancel();
    this.#running = undefined;
  }

  /** The device or the rules have changed. */
  reset(): void {
    this.stop();
    this.#decisions.clear();
    this.loss = undefined;
    this.current.training = this.current.inference = 'wasm';
  }

  #record(workload: Workload, choice: BackendChoice): BackendChoice {
    this.#decisions.set(workload.key, { choice, watch: new SlowdownWatch() });
    this.current[workload.mode] = choice.backend;
    return choice;
  }

  #startTrial(request: ComparisonRequest): void {
    const trial = this.newTrial();
    const run = async (): Promise<void> => {
      // The answer to the call that started it goes out first.
      await nextTask();
      try {
        const choice = await this.#judge(trial, request);
        if (!trial.isCancelled) this.#record(request.workload, choice);
      } catch (thrown) {
        const error = this.#sessions.engine.explain(thrown) as Error;
        if (trial.isCancelled) return;
        if (isContextLoss(error)) this.loss = error;
        else this.rejectWebgl(request.workload, `The back ends could not be compared. ${error.message}`);
      } finally {
        if (this.#running?.trial === trial) this.#running = undefined;
      }
    };
    this.#running = { trial, done: run() };
  }

  async #judge(trial: Trial, request: ComparisonRequest): Promise<BackendChoice> {
    const { workload, figures } = request;
    const wasmAlone = async (reason: string, ms?: number): Promise<BackendChoice> => {
      const wasmMs = ms ?? (figures === 'thorough' ? await trial.time('wasm', workload) : null);
      return unopposed(workload, 'wasm', 'unavailable', reason, wasmMs);
    };
    trial.check();
    if (!(await this.openGpu())) return wasmAlone(this.obstacle!);
    try {
      const found = await compare(this.#sessions, trial, this.#surroundings.remembered, request);
      if (found.webgl === null) return await wasmAlone('WebGL was too slow to finish its trial.', found.wasm);
      const choice = verdict(workload, found, this.current[workload.mode], found.isRemembered);
      // A trial leaves the shaders compiled; remembered figures do not.
      if (found.isRemembered && choice.backend === 'webgl' && !(await trial.prepare('webgl', workload))) {
        return await wasmAlone('WebGL was too slow to compile its shaders.');
      }
      return choice;
    } catch (thrown) {
      const error = this.#sessions.engine.explain(thrown);
      if (!(error instanceof ConvletError) || error.code === 'CONTEXT_LOST') throw error;
      // If the work itself is at fault, a thorough trial on wasm throws that now.
      return wasmAlone(`${error instanceof Refusal ? '' : 'WebGL failed its trial. '}${error.message}`);
    }
  }

  /** Returns whether WebGL works; if not, `obstacle` says why. Rejects if the context was lost. */
  async openGpu(): Promise<boolean> {
    if (this.obstacle !== null) return false;
    try {
      await this.#sessions.openGpu();
      return true;
    } catch (error) {
      if (isContextLoss(error)) throw error;
      this.obstacle = (error as Error).message;
      return false;
    }
  }
}
