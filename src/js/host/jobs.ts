// Runs a model's jobs where its placement says, within its memory budget, and again after a GPU has failed.
import type { ExecutableFacts, Inference, InferenceRequest, SampleSource, TrainerSettings } from '../engine/module.js';
import { sleep, until } from '../engine/pauses.js';
import type { BackendName, Policy, Tensor } from '../types.js';
import { Selector, type Surroundings } from './chooser/chooser.js';
import { Placement, type Preference } from './chooser/placement.js';
import { isContextLoss, isGpuFailure } from './failures.js';
import { MemoryLedger } from './memory.js';
import type { Sessions } from './sessions.js';
import { Pass, type PassReport } from './stepper.js';
import { inferenceWorkload, stepWorkload, type Workload } from './workloads.js';

export type PassKind = 'training' | 'evaluation';

export interface Notice {
  type: 'contextlost' | 'memorywarning';
  message: string;
}

// Below this, one thread is done before a second could have started.
const FLOPS_WORTH_THREADS = 2e8;
const LONGEST_REST_MS = 100;

export class Jobs {
  readonly memory: MemoryLedger;
  readonly selector: Selector;
  readonly placement: Placement;
  /** For the next answer to take along. */
  readonly notices: Notice[] = [];
  /** Of the latest job. */
  backend: BackendName = 'wasm';
  fallbackShare = 0;
  readonly #sessions: Sessions;
  readonly #clock: () => number;
  readonly #passes: Partial<Record<PassKind, Pass>> = {};
  /** The work that a failure now would be due to, if that is on WebGL. */
  #onGpu?: Workload;

  constructor(sessions: Sessions, surroundings: Surroundings) {
    this.#sessions = sessions;
    this.#clock = surroundings.clock;
    this.memory = new MemoryLedger(sessions, (message) => this.notices.push({ type: 'memorywarning', message }));
    this.selector = new Selector(sessions, this.memory, surroundings);
    this.placement = new Placement(sessions, this.selector, (message) =>
      this.notices.push({ type: 'contextlost', message }),
    );
  }

  get training(): Pass | undefined {
    return this.#passes.training?.isAlive ? this.#passes.training : undefined;
  }

  /** Training comes first, since an evaluation beside it reads its weights. */
  get #livePasses(): Pass[] {
    return [this.#passes.training, this.#passes.evaluation].filter((pass): pass is Pass => Boolean(pass?.isAlive));
  }

  /** Runs `work` with every pass attached, as often as a GPU's failure calls for. It must be safe to repeat. */
  async surviving<T>(work: () => T | Promise<T>): Promise<T> {
    for (;;) {
      try {
        if (this.selector.loss) throw this.selector.loss;
        for (const pass of this.#livePasses) if (!pass.isAttached) await this.#attach(pass);
        this.#onGpu = this.#livePasses.find(({ backend }) => backend === 'webgl')?.workload;
        return await work();
      } catch (thrown) {
        const error = this.#sessions.engine.explain(thrown);
        if (isContextLoss(error) || (this.#onGpu && isGpuFailure(error))) {
          for (const pass of this.#livePasses) if (pass.backend === 'webgl') pass.detach();
          if (this.placement.absorb(error, this.#onGpu)) continue;
        }
        for (const pass of this.#livePasses) if (!pass.isAttached) pass.delete(error as Error);
        throw error;
      }
    }
  }

  /** Under `auto`, wasm answers while shaders compile, unless `waitsForShaders`. */
  infer(fixed: InferenceRequest, data: (Float32Array | Uint8Array)[], waitsForShaders = false): Promise<Tensor[]> {
    const { engine } = this.#sessions;
    return this.surviving(async () => {
      const { training } = this;
      await training?.catchUp();
      const request = { ...fixed, live: training !== undefined };
      const workload = inferenceWorkload(request);
      let backend = await this.#place(workload);
      const mayStandIn = backend === 'webgl' && !training && !waitsForShaders && this.placement.isAutomatic;
      if (mayStandIn && !this.#sessions.inference(backend, request).ready()) {
        backend = 'wasm';
        this.#onGpu = undefined;
      }

      const inference = this.#admitted(backend, request, workload);
      const facts = inference.facts();
      if (facts.flops > FLOPS_WORTH_THREADS) await engine.threadsUp(this.#sessions.options.threads);
      await until(() => inference.ready());
      await engine.floor.free();
      const start = this.#clock();
      inference.start(data);
      await until(() => inference.poll());
      if (!training) this.#observe(workload, backend, 1, this.#clock() - start);
      this.#ranOn(backend, facts);
      const results = inference.results();
      if (this.#livePasses.length === 0) this.memory.trimPool();
      return results;
    });
  }

  /** The steps start at the cursor's position, whatever `source` holds. */
  async beginPass(kind: PassKind, fixed: TrainerSettings, source: SampleSource, resets: boolean): Promise<void> {
    await this.#sessions.engine.threadsUp(this.#sessions.options.threads);
    const settings = { ...fixed, live: this.training !== undefined };
    const workload = stepWorkload(settings, source);
    await this.surviving(async () => {
      await this.training?.catchUp();
      const pass = new Pass(this.#sessions, settings, workload);
      try {
        await this.#attach(pass, source);
      } catch (error) {
        pass.delete();
        throw error;
      }
      if (resets) pass.resetOptimizer();
      this.#passes[kind] = pass;
    });
  }

  withPass<T>(kind: PassKind, work: (pass: Pass) => Promise<T>): Promise<T> {
    return this.surviving(async () => {
      if (kind === 'evaluation') await this.training?.catchUp();
      return work(this.#passes[kind]!);
    });
  }

  advance(kind: PassKind, run: (pass: Pass) => Promise<PassReport>): Promise<PassReport> {
    return this.withPass(kind, async (pass) => {
      const leads = pass === this.#livePasses[0];
      if (leads) await this.#follow(pass);
      const [start, { position }] = [this.#clock(), pass.cursor()];
      const report = await run(pass);
      const ms = this.#clock() - start;
      const jobs = (report.cursor.position - position) / pass.workload.images;
      if (leads) this.#observe(pass.workload, pass.backend, jobs, ms);
      const { rest } = this.#sessions.rules;
      if (rest > 0) await sleep(Math.min(rest * ms, LONGEST_REST_MS));
      return report;
    });
  }

  async endPass(kind: PassKind): Promise<void> {
    try {
      if (kind === 'training') await this.settle();
    } finally {
      this.#passes[kind]?.delete();
      delete this.#passes[kind];
      if (this.#livePasses.length === 0) this.memory.trimPool();
    }
  }

  /** Brings the network's checkpoint up to date with a running `fit`. */
  async settle(): Promise<void> {
    if (this.training) await this.surviving(() => this.training?.settle());
  }

  async setBackend(preference: Preference): Promise<void> {
    if (preference === 'webgl') this.placement.forgiveWebgl();
    await this.surviving(() => this.placement.prefer(preference));
    await this.surviving(() => this.training && this.#follow(this.training));
    if (preference !== 'auto' && !this.training) this.backend = preference;
  }

  /** Threads and the GPU are fixed when a session is made, so all start anew. */
  async setPolicy(policy: Policy): Promise<void> {
    if (policy === this.#sessions.policy) return;
    await this.settle();
    this.training?.detach();
    this.selector.reset();
    this.#sessions.drop('wasm');
    this.#sessions.closeGpu();
    this.#sessions.policy = policy;
    await this.surviving(() => undefined);
  }

  /** Compiles a step where it would run, and runs it once on the side. */
  warmUpStep(workload: Workload): Promise<void> {
    return this.surviving(async () => {
      if (this.placement.isAutomatic && !this.training) await this.selector.decide(workload);
      await this.selector.newTrial().prepare(await this.#place(workload), workload);
    });
  }

  releaseMemory(): void {
    if (this.training) return;
    this.#sessions.releaseMemory();
    if (!this.#sessions.has('webgl') && this.selector.isIdle && this.backend === 'wasm') this.#sessions.closeGpu();
  }

  close(): void {
    this.selector.stop();
    for (const pass of Object.values(this.#passes)) pass.delete();
  }

  /** During a `fit`, all else runs where the weights are. */
  async #place(workload: Workload): Promise<BackendName> {
    const { training } = this;
    if (training?.isAttached) return training.backend;
    this.#onGpu = undefined;
    const backend = await this.placement.backendFor(workload);
    if (backend === 'webgl') this.#onGpu = workload;
    return backend;
  }

  /** Moves a pass if its back end is no longer the one to use. */
  async #follow(pass: Pass): Promise<void> {
    if ((await this.placement.backendFor(pass.workload)) === pass.backend) return;
    await pass.settle();
    pass.detach();
    // Its copy of the weights would only grow stale.
    this.#sessions.drop(pass.backend);
    await this.#attach(pass);
  }

  async #attach(pass: Pass, firstData?: SampleSource): Promise<void> {
    const backend = await this.#place(pass.workload);
    pass.attach(backend);
    if (firstData) await pass.setData(firstData, pass.cursor().position);
    const facts = pass.facts();
    if (pass.workload.mode === 'training') this.memory.noteTrained(backend);
    if (!this.#makesRoom(backend, facts, pass)) {
      pass.detach();
      this.#refuse(backend, pass.workload, pass);
    }
    this.#ranOn(backend, facts);
  }

  #admitted(backend: BackendName, request: InferenceRequest, workload: Workload): Inference {
    const inference = this.#sessions.inference(backend, request);
    return this.#makesRoom(backend, inference.facts()) ? inference : this.#refuse(backend, workload);
  }

  #makesRoom(backend: BackendName, facts: ExecutableFacts, pass?: Pass): boolean {
    if (this.memory.admits(backend, facts)) return true;
    if (this.#livePasses.some((other) => other !== pass)) return false;
    this.#sessions.keepOnlyLatest(backend, pass ? 0 : 1);
    return this.memory.admits(backend, facts);
  }

  #refuse(backend: BackendName, workload: Workload, pass?: Pass): never {
    if (this.#livePasses.every((other) => other === pass)) this.#sessions.drop(backend);
    throw this.memory.refusal(backend, workload);
  }

  #observe(workload: Workload, backend: BackendName, jobs: number, ms: number): void {
    if (this.placement.isAutomatic) this.selector.observe(workload, backend, jobs, ms);
  }

  #ranOn(backend: BackendName, { fallbackShare }: ExecutableFacts): void {
    this.backend = backend;
    this.fallbackShare = fallbackShare;
  }
}
