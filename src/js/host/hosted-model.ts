// A model on the engine's thread. Its methods are what the caller's thread can ask for, and its queue orders them.
import { CPU } from '../devices/table.js';
import type {
  Cursor,
  Feed,
  InferenceRequest,
  InputArray,
  LayerEntry,
  ReceptiveField,
  ForwardAnalysis,
  TrainerSettings,
} from '../engine/module.js';
import { disposedError } from '../errors.js';
import type { Advice, BackendChoice, BackendName, MemoryLimits, MemoryReport, Policy, Tensor } from '../types.js';
import { adviseBatchSizes } from './chooser/batch-advice.js';
import { Chooser, type Preference } from './chooser/chooser.js';
import type { Trial } from './chooser/trial.js';
import type { Agreement } from './chooser/verification/agreement.js';
import { type Judge, rehearse } from './chooser/verification/rehearsal.js';
import {
  evaluate,
  fit,
  type FitEvent,
  type FitOutcome,
  type FitPlan,
  type HeldChunk,
  type Loop,
  type LoopContext,
  type LoopData,
  type Pause,
} from './epochs.js';
import { Jobs } from './jobs.js';
import { MemoryLedger } from './memory.js';
import { Queue } from './queue.js';
import type { Sessions } from './sessions.js';
import type { EpochFigures } from './stepper.js';
import { blankInputs, type NominalWork, workloadOf } from './workloads.js';

/** What the model's properties show. */
export interface ModelStatus {
  backend: BackendName;
  placement: Record<BackendName, number>;
  threads: number;
  policy: Policy;
  choice: BackendChoice | null;
  cursor: Cursor;
}

/** What the caller's thread is told unasked. An event arrives before the answer to the call that caused it. */
export type ModelEvent =
  { type: 'status'; status: ModelStatus } | { type: 'contextlost' | 'memorywarning'; message: string } | FitEvent;

export type LoopName = 'fit' | 'evaluate';

// A run that was asked for before `dispose` still ends, unless its Loop goes on for this many more stages.
const STAGES_BEFORE_CLOSE = 10_000;

export class HostedModel {
  readonly sessions: Sessions;
  readonly queue = new Queue();
  readonly chooser: Chooser;
  readonly #memory: MemoryLedger;
  readonly #jobs: Jobs;
  readonly #send: (event: ModelEvent) => void;
  readonly #loops = new Map<LoopName, { loop: Loop<unknown>; context: LoopContext }>();
  readonly #abortedRuns = new Set<number | undefined>();
  #stagesLeft = Infinity;
  #publishedStatus = '';
  #isClosed = false;
  #lastAnalysis?: { key: string; analysis: ForwardAnalysis };

  constructor(sessions: Sessions, send: (event: ModelEvent) => void) {
    this.sessions = sessions;
    this.#send = send;
    this.#memory = new MemoryLedger(sessions, (message) => send({ type: 'memorywarning', message }));
    this.chooser = new Chooser(sessions, this.#memory, {
      onLoss: (message) => send({ type: 'contextlost', message }),
      onUnverified: (message) => send({ type: 'memorywarning', message }),
      onTrialEnd: () => this.publish(),
    });
    this.#jobs = new Jobs(sessions, this.chooser, this.#memory);
  }

  status(): ModelStatus {
    const { engine, environment, options, policy, network } = this.sessions;
    const { backend, fallbackShare, training } = this.#jobs;
    const gpuShare = backend === CPU ? 0 : 1 - fallbackShare;
    return {
      backend,
      placement: environment.devices.each((name) => (name === CPU ? 1 - gpuShare : name === backend ? gpuShare : 0)),
      threads: engine.threads.start(options.threads),
      policy,
      choice: this.chooser.shownChoice,
      cursor: training?.cursor() ?? network.cursor(),
    };
  }

  /** Sends the status if it has changed, and then the event. */
  publish(event?: FitEvent): void {
    if (this.#isClosed) return;
    const status = this.status();
    const text = JSON.stringify(status);
    if (text !== this.#publishedStatus) this.#send({ type: 'status', status });
    this.#publishedStatus = text;
    if (event) this.#send(event);
  }

  layers(built: readonly { name: string; type: string }[], isImported: boolean): LayerEntry[] {
    return this.sessions.network.layers(built, isImported);
  }

  /** Every `fit` and `evaluate` asks, and an answer can take as long as a small step, so the last one is kept. */
  analyzeForward(feeds: Feed[]): ForwardAnalysis {
    const { network } = this.sessions;
    if (feeds.some(({ known }) => known)) return network.analyzeForward(feeds);
    const key = JSON.stringify(feeds);
    if (this.#lastAnalysis?.key !== key) this.#lastAnalysis = { key, analysis: network.analyzeForward(feeds) };
    return structuredClone(this.#lastAnalysis.analysis);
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

  /** The working memory and state of a step on the CPU. */
  stepBytes(settings: TrainerSettings): number {
    const session = this.sessions.create(CPU);
    let trainer;
    try {
      trainer = new this.sessions.engine.module.Trainer(session, settings);
      return trainer.facts().workingBytes + session.variableBytes();
    } finally {
      trainer?.delete();
      session.delete();
    }
  }

  /** With a `ticket`, the run can be aborted between two stages. */
  async infer(
    request: InferenceRequest,
    data: InputArray[],
    ticket?: number,
    waitsForShaders = false,
  ): Promise<Tensor[]> {
    try {
      return await this.#jobs.infer(request, data, waitsForShaders, () => {
        if (this.#abortedRuns.has(ticket)) throw new Error('The run was aborted.');
        if (--this.#stagesLeft < 0) throw disposedError();
      });
    } finally {
      this.#abortedRuns.delete(ticket);
    }
  }

  /** It needs no turn. */
  abortRun(ticket: number): void {
    this.#abortedRuns.add(ticket);
  }

  /** It needs no turn. */
  expectClose(): void {
    this.#stagesLeft = STAGES_BEFORE_CLOSE;
  }

  /** Gives the transferred arrays back after the results, for the caller to fill again. */
  async inferTransferred(
    request: InferenceRequest,
    data: InputArray[],
    ticket?: number,
  ): Promise<(Tensor | InputArray)[]> {
    return [...(await this.infer(request, data, ticket)), ...data];
  }

  /** For a live view. After the results comes the number of steps that had trained the weights which gave them. */
  async peek(request: InferenceRequest, data: InputArray[]): Promise<[...Tensor[], number]> {
    return [...(await this.infer(request, data)), this.status().cursor.step];
  }

  /** Runs a fit to its first pause. Other calls run between its steps. */
  fit(plan: FitPlan): Promise<IteratorResult<Pause, FitOutcome>> {
    return this.#startLoop('fit', (context) => fit(context, plan), this.queue);
  }

  /** Runs an evaluation to its end or first pause. The caller holds the turn until it ends, so that the weights stand still. */
  evaluate(data: LoopData): Promise<IteratorResult<Pause, EpochFigures>> {
    return this.#startLoop('evaluate', (context) => evaluate(context, data));
  }

  /** Runs a loop to its next pause, or to its end. */
  resume(name: LoopName, chunk?: HeldChunk): Promise<IteratorResult<Pause, unknown>> {
    return this.#loops.get(name)!.loop.next(chunk);
  }

  /** Makes a loop pause soon. It needs no turn. */
  interrupt(name: LoopName): void {
    const context = this.#loops.get(name)?.context;
    if (context) context.isInterrupted = true;
  }

  /** Ends a loop wherever it has paused. A fit keeps the steps that it has taken. */
  async endLoop(name: LoopName): Promise<void> {
    const loop = this.#loops.get(name)?.loop;
    this.#loops.delete(name);
    await loop?.return(undefined);
  }

  commit(): Promise<void> {
    return this.#jobs.commit();
  }

  async weights(count: number): Promise<Float32Array[]> {
    await this.commit();
    return Array.from({ length: count }, (_, parameter) => this.sessions.network.weights(parameter));
  }

  /** Only while no fit runs. Early stopping starts anew after it. */
  setWeights(weights: [parameter: number, values: Float32Array][]): void {
    for (const [parameter, values] of weights) this.sessions.network.setWeights(parameter, values);
    this.sessions.network.forgetBestWeights();
  }

  /** For a caller that judges the epochs itself. Only between two epochs, or after the fit. */
  bestWeights(action: 'keep' | 'restore'): void {
    this.sessions.network[`${action}BestWeights`]();
  }

  async save(metadata: [string, string][], withTrainingState: boolean): Promise<Uint8Array> {
    await this.commit();
    return this.sessions.network.save(metadata, withTrainingState);
  }

  benchmark(work: NominalWork): Promise<BackendChoice> {
    return this.#jobs.withRecovery(() => this.chooser.measure(workloadOf(work)));
  }

  profile(backend: BackendName, work: NominalWork): ReturnType<Trial['profile']> {
    this.chooser.stopTrial();
    return this.#jobs.withRecovery(() => this.chooser.newTrial().profile(backend, workloadOf(work)));
  }

  /** This and the next two are for `checkBackends`, which wants to hear of failures, and so mend none. */
  async driver(backend: BackendName): Promise<ReturnType<Sessions['driver']>> {
    // A device that was lost while the model opened it is closed now.
    await this.sessions.openDevice(backend);
    return this.sessions.driver(backend);
  }

  compare(backend: BackendName, judge: Judge, work: NominalWork): Promise<Agreement> {
    return rehearse(this.chooser.newTrial(), backend, judge, workloadOf(work));
  }

  time(backend: BackendName, work: NominalWork, limitMs: number): Promise<number | null> {
    return this.chooser.newTrial().time(backend, workloadOf(work), limitMs);
  }

  async warmUp(work: NominalWork): Promise<void> {
    const [jobs, { chooser }] = [this.#jobs, this];
    if ('step' in work) return jobs.warmUpStep(workloadOf(work));
    const data = blankInputs(work.inference);
    await this.infer(work.inference, data, undefined, true);
    if (!chooser.isAutomatic || jobs.training) return;
    await jobs.withRecovery(() => chooser.decide(workloadOf(work)));
    if (chooser.shownChoice?.backend !== jobs.backend) await this.infer(work.inference, data, undefined, true);
  }

  batchSizes(work: NominalWork, isBatchFixed: boolean): Promise<Advice['batchSizes']> {
    this.chooser.stopTrial();
    return this.#jobs.withRecovery(() => adviseBatchSizes(this.chooser, workloadOf(work), isBatchFixed));
  }

  setBackend(preference: Preference): Promise<void> {
    return this.#jobs.setBackend(preference);
  }

  setPolicy(policy: Policy): Promise<void> {
    return this.#jobs.setPolicy(policy);
  }

  memory(): MemoryReport {
    return this.#memory.report(this.#jobs.training?.backend);
  }

  setMemoryLimits(limits: MemoryLimits): void {
    this.#memory.setLimits(limits);
    if (!this.#jobs.training) this.#memory.trimPool();
  }

  releaseMemory(isForIdleness = false): void {
    if (!isForIdleness || this.sessions.rules.freesMemoryWhenIdle) this.#jobs.releaseMemory();
  }

  close(): void {
    this.#isClosed = true;
    this.#jobs.close();
    this.sessions.close();
  }

  #startLoop<T>(name: LoopName, start: (context: LoopContext) => Loop<T>, queue?: Queue) {
    const context: LoopContext = {
      sessions: this.sessions,
      jobs: this.#jobs,
      queue,
      isInterrupted: false,
      publish: (event) => this.publish(event),
    };
    const loop = start(context);
    this.#loops.set(name, { loop, context });
    return loop.next();
  }
}
