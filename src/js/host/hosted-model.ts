// A model on the engine's thread. The page's side, in ../model, makes one call at a time.
import type {
  Cursor,
  ExecutableFacts,
  Feed,
  InferenceRequest,
  ReceptiveField,
  SampleSource,
  Survey,
  TrainerSettings,
} from '../engine/module.js';
import { until } from '../engine/pauses.js';
import type { BackendChoice, BackendName, Tensor } from '../types.js';
import type { Arrays, SampleRef } from './arrays.js';
import { Gate } from './gate.js';
import { Pass, type PassReport, type PassResult } from './pass.js';
import type { MeasuredProfile, ProfiledWork } from './profiling.js';
import { compareBackends, webglObstacle } from './selection.js';
import { requestKey, type Sessions } from './sessions.js';
import { inferenceWorkload, stepWorkload, type Workload } from './trial.js';

/** What the model's properties show. It travels with the answer to every call. */
export interface ModelStatus {
  backend: BackendName;
  placement: Record<BackendName, number>;
  threads: number;
  choice: BackendChoice | null;
  cursor: Cursor;
}

export type PassKind = 'training' | 'evaluation';

// Below this, one thread is done before a second could have started.
const FLOPS_WORTH_THREADS = 2e8;

function blankSamples(count: number): SampleSource {
  return {
    count,
    read(_, inputs, targets) {
      // As floats too, these bytes are an ordinary number.
      inputs.fill(0x3e);
      targets.fill(0);
    },
  };
}

export class HostedModel {
  readonly sessions: Sessions;
  /** Set while a call waits behind the present one. */
  isInterrupted = false;
  /** Keeps a live view's glances, which do not wait their turn, apart from other calls. */
  readonly gate = new Gate();
  readonly #arrays: Arrays;
  readonly #passes: Partial<Record<PassKind, Pass>> = {};
  readonly #choices = new Map<string, BackendChoice>();
  #preference: 'auto' | BackendName = 'auto';
  #backend: BackendName = 'wasm';
  #fallbackShare = 0;
  #choice: BackendChoice | null = null;

  constructor(sessions: Sessions, arrays: Arrays) {
    this.sessions = sessions;
    this.#arrays = arrays;
  }

  get #training(): Pass | undefined {
    return this.#passes.training?.isAlive ? this.#passes.training : undefined;
  }

  status(): ModelStatus {
    const webgl = this.#backend === 'webgl' ? 1 - this.#fallbackShare : 0;
    return {
      backend: this.#backend,
      placement: { webgl, wasm: 1 - webgl },
      threads: this.sessions.engine.threads(this.sessions.options.threads),
      choice: this.#choice,
      cursor: this.#training?.cursor() ?? this.sessions.network.cursor(),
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
    const trainer = new this.sessions.engine.module.Trainer(session, settings);
    try {
      return trainer.facts().workingBytes + session.variableBytes();
    } finally {
      trainer.delete();
      session.delete();
    }
  }

  async infer(fixed: InferenceRequest, data: (Float32Array | Uint8Array)[]): Promise<Tensor[]> {
    const request = { ...fixed, live: this.#training !== undefined };
    const backend = await this.#choose(inferenceWorkload(requestKey(request), request, data));
    const inference = this.sessions.inference(backend, request);
    const facts = inference.facts();
    if (facts.flops > FLOPS_WORTH_THREADS) await this.sessions.engine.threadsUp(this.sessions.options.threads);
    await until(() => inference.ready());
    inference.start(data);
    await until(() => inference.poll());
    this.#ranOn(backend, facts);
    return inference.results();
  }

  /** `sample` is timed if a back end has to be chosen. */
  async beginPass(
    kind: PassKind,
    settings: TrainerSettings,
    sample: SampleRef,
    resetsOptimizer = false,
  ): Promise<void> {
    await this.sessions.engine.threadsUp(this.sessions.options.threads);
    const live = this.#training !== undefined;
    const backend = await this.#choose(stepWorkload(settings, this.#arrays.source(sample)));
    const pass = new Pass(this.sessions, { ...settings, live }, backend);
    try {
      await pass.setData(this.#arrays.source(sample), pass.cursor().position);
      this.#ranOn(backend, pass.facts());
    } catch (error) {
      pass.delete();
      throw error;
    }
    if (resetsOptimizer) pass.resetOptimizer();
    this.#passes[kind] = pass;
  }

  setPassData(kind: PassKind, samples: SampleRef, first: number): Promise<void> {
    return this.#passes[kind]!.setData(this.#arrays.source(samples), first);
  }

  advance(kind: PassKind): Promise<PassReport> {
    return this.#passes[kind]!.advance(() => this.gate.giveWay().then(() => this.isInterrupted));
  }

  endEpoch(kind: PassKind): Promise<PassResult> {
    return this.#passes[kind]!.endEpoch();
  }

  async endPass(kind: PassKind): Promise<void> {
    const pass = this.#passes[kind];
    delete this.#passes[kind];
    if (pass?.isAlive) await pass.settle();
    pass?.delete();
  }

  /** Brings the network's checkpoint up to date with a running `fit`. */
  async settle(): Promise<void> {
    await this.#training?.settle();
  }

  async weights(count: number): Promise<Float32Array[]> {
    await this.settle();
    return Array.from({ length: count }, (_, parameter) => this.sessions.network.weights(parameter));
  }

  setWeights(weights: [parameter: number, values: Float32Array][]): void {
    for (const [parameter, values] of weights) this.sessions.network.setWeights(parameter, values);
  }

  async save(metadata: [string, string][], withTrainingState: boolean): Promise<Uint8Array> {
    await this.settle();
    return this.sessions.network.save(metadata, withTrainingState);
  }

  async benchmark(settings: TrainerSettings): Promise<BackendChoice> {
    const workload = stepWorkload(settings, blankSamples(settings.batchSize));
    this.#choice = await compareBackends(this.sessions, workload);
    this.#choices.set(workload.key, this.#choice);
    return this.#choice;
  }

  async profile(backend: BackendName, work: ProfiledWork): Promise<MeasuredProfile> {
    return (await import('./profiling.js')).profileWork(this.sessions, backend, work, blankSamples);
  }

  async setBackend(preference: 'auto' | BackendName): Promise<void> {
    if (preference !== 'auto') {
      await this.sessions.engine.require(preference);
      await this.#training?.moveTo(preference);
      this.#backend = preference;
    }
    this.#preference = preference;
  }

  releaseMemory(): void {
    if (!this.#training) this.sessions.releaseMemory();
  }

  /** After a lost context, the next job starts on a new one. */
  forgetWebgl(): void {
    for (const pass of Object.values(this.#passes)) if (pass.backend === 'webgl') pass.delete();
    this.sessions.drop('webgl');
  }

  close(): void {
    for (const pass of Object.values(this.#passes)) pass.delete();
    this.sessions.close();
  }

  /** During a `fit`, all else runs where the weights are. */
  async #choose(workload: Workload): Promise<BackendName> {
    if (this.#training) return this.#training.backend;
    if (this.#preference !== 'auto') return this.#preference;
    let choice = this.#choices.get(workload.key);
    if (!choice) {
      const reason = await webglObstacle(this.sessions);
      choice =
        reason === null
          ? await compareBackends(this.sessions, workload)
          : { backend: 'wasm', reason, imagesPerSecond: { wasm: null, webgl: null } };
      this.#choices.set(workload.key, choice);
    }
    this.#choice = choice;
    return choice.backend;
  }

  #ranOn(backend: BackendName, { fallbackShare }: ExecutableFacts): void {
    this.#backend = backend;
    this.#fallbackShare = fallbackShare;
  }
}
