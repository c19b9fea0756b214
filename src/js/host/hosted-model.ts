// A model on the engine's thread. The page's side, in ../model, makes one call at a time.
import type { Cursor, Feed, InferenceRequest, ReceptiveField, Survey, TrainerSettings } from '../engine/module.js';
import type { Advice, BackendChoice, BackendName, MemoryLimits, MemoryReport, Policy, Tensor } from '../types.js';
import type { Arrays, SampleRef } from './arrays.js';
import type { Surroundings } from './chooser/chooser.js';
import type { Preference } from './chooser/placement.js';
import { Jobs, type PassKind } from './jobs.js';
import type { MeasuredProfile } from './profiling.js';
import { Gate } from './queue.js';
import type { Sessions } from './sessions.js';
import type { PassReport, PassResult } from './stepper.js';
import { blankInputs, type NominalWork, workloadOf } from './workloads.js';

/** What the model's properties show. It travels with the answer to every call. */
export interface ModelStatus {
  backend: BackendName;
  placement: Record<BackendName, number>;
  threads: number;
  policy: Policy;
  choice: BackendChoice | null;
  cursor: Cursor;
}

export class HostedModel {
  readonly sessions: Sessions;
  /** Set while a call waits behind the present one. */
  isInterrupted = false;
  /** Keeps a live view's glances, which do not wait their turn, apart from other calls. */
  readonly gate = new Gate();
  readonly jobs: Jobs;
  readonly #arrays: Arrays;
  readonly #surroundings: Surroundings;

  constructor(sessions: Sessions, arrays: Arrays, surroundings: Surroundings) {
    this.sessions = sessions;
    this.jobs = new Jobs(sessions, surroundings);
    this.#arrays = arrays;
    this.#surroundings = surroundings;
  }

  status(): ModelStatus {
    const { backend, fallbackShare, placement, training } = this.jobs;
    const webgl = backend === 'webgl' ? 1 - fallbackShare : 0;
    return {
      backend,
      placement: { webgl, wasm: 1 - webgl },
      threads: this.sessions.engine.threads(this.sessions.options.threads),
      policy: this.sessions.policy,
      choice: placement.choice,
      cursor: training?.cursor() ?? this.sessions.network.cursor(),
    };
  }

  survey(feeds: Feed[]): Survey {
    return this.sessions.network.survey(feeds);
  }

  logitsShape(feed: Feed): number[] {
    return this.sessions.network.logitsShape(feed);
  }

  receptiveField(feed: Feed, axis: number): ReceptiveField {
    return this.sessions.network.receptiveField(feed, axis);
  }

  frozenBorder(changingNodes: string[]): string | null {
    return this.sessions.network.frozenBorder(changingNodes);
  }

  /** The working memory and state of a step on wasm. */
  stepBytes(settings: TrainerSettings): number {
    const session = this.sessions.create('wasm');
    let trainer;
    try {
      trainer = new this.sessions.engine.module.Trainer(session, settings);
      return trainer.facts().workingBytes + session.variableBytes();
    } finally {
      trainer?.delete();
      session.delete();
    }
  }

  infer(request: InferenceRequest, data: (Float32Array | Uint8Array)[]): Promise<Tensor[]> {
    return this.jobs.infer(request, data);
  }

  /** Gives the arrays back after the results, for the caller to fill again. */
  async inferOnLoan(request: InferenceRequest, data: Float32Array[]): Promise<(Tensor | Float32Array)[]> {
    return [...(await this.jobs.infer(request, data)), ...data];
  }

  /** `sample` is timed if a back end has to be chosen. */
  beginPass(kind: PassKind, settings: TrainerSettings, sample: SampleRef, resetsOptimizer = false): Promise<void> {
    return this.jobs.beginPass(kind, settings, this.#arrays.source(sample), resetsOptimizer);
  }

  setPassData(kind: PassKind, samples: SampleRef, first: number): Promise<void> {
    return this.jobs.withPass(kind, (pass) => pass.setData(this.#arrays.source(samples), first));
  }

  advance(kind: PassKind): Promise<PassReport> {
    return this.jobs.advance(kind, (pass) => pass.advance(() => this.gate.giveWay().then(() => this.isInterrupted)));
  }

  endEpoch(kind: PassKind): Promise<PassResult> {
    return this.jobs.withPass(kind, (pass) => pass.endEpoch());
  }

  endPass(kind: PassKind): Promise<void> {
    return this.jobs.endPass(kind);
  }

  /** Brings the network's checkpoint up to date with a running `fit`. */
  settle(): Promise<void> {
    return this.jobs.settle();
  }

  async weights(count: number): Promise<Float32Array[]> {
    await this.settle();
    return Array.from({ length: count }, (_, parameter) => this.sessions.network.weights(parameter));
  }

  setWeights(weights: [parameter: number, values: Float32Array][]): void {
    for (const [parameter, values] of weights) this.sessions.network.setWeights(parameter, values);
  }

  /** Remembers the present weights, without a copy. They are saved with the training state. */
  async keepBestWeights(): Promise<void> {
    await this.settle();
    this.sessions.network.keepBestWeights();
  }

  /** Like `setWeights`, this is for when no `fit` runs. It does nothing if no weights are kept. */
  restoreBestWeights(): void {
    this.sessions.network.restoreBestWeights();
  }

  forgetBestWeights(): void {
    this.sessions.network.forgetBestWeights();
  }

  async save(metadata: [string, string][], withTrainingState: boolean): Promise<Uint8Array> {
    await this.settle();
    return this.sessions.network.save(metadata, withTrainingState);
  }

  async benchmark(work: NominalWork): Promise<BackendChoice> {
    const workload = workloadOf(work);
    const choice = await this.jobs.surviving(() => this.jobs.selector.measure(workload));
    this.jobs.placement.show(workload);
    return choice;
  }

  async profile(backend: BackendName, work: NominalWork): Promise<MeasuredProfile> {
    const { profileWork } = await import('./profiling.js');
    this.jobs.selector.stop();
    return this.jobs.surviving(async () => {
      if (backend === 'webgl') await this.sessions.openGpu();
      return profileWork(this.sessions, backend, workloadOf(work));
    });
  }

  async warmUp(work: NominalWork): Promise<void> {
    const { jobs } = this;
    if ('step' in work) return jobs.warmUpStep(workloadOf(work));
    const data = blankInputs(work.inference);
    await jobs.infer(work.inference, data, true);
    if (!jobs.placement.isAutomatic || jobs.training) return;
    await jobs.surviving(() => jobs.selector.decide(workloadOf(work)));
    if (jobs.placement.choice?.backend !== jobs.backend) await jobs.infer(work.inference, data, true);
  }

  async batchSizes(work: NominalWork, isBatchFixed: boolean): Promise<Advice['batchSizes']> {
    const { adviseBatchSizes } = await import('./chooser/batch-advice.js');
    const { selector } = this.jobs;
    selector.stop();
    return this.jobs.surviving(() =>
      adviseBatchSizes(this.sessions, selector, this.#surroundings.remembered, workloadOf(work), isBatchFixed),
    );
  }

  setBackend(preference: Preference): Promise<void> {
    return this.jobs.setBackend(preference);
  }

  setPolicy(policy: Policy): Promise<void> {
    return this.jobs.setPolicy(policy);
  }

  memory(): MemoryReport {
    return this.jobs.memory.report(this.jobs.training?.backend);
  }

  setMemoryLimits(limits: MemoryLimits): void {
    this.jobs.memory.setLimits(limits);
    if (!this.jobs.training) this.jobs.memory.trimPool();
  }

  releaseMemory(isForIdleness = false): void {
    if (!isForIdleness || this.sessions.rules.freesMemoryWhenIdle) this.jobs.releaseMemory();
  }

  close(): void {
    this.jobs.close();
    this.sessions.close();
  }
}
