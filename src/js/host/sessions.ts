// What a model holds on each device that it has used: the device's context, a session, and compiled inferences.
import type { DeviceContext } from '../devices/device.js';
import { CPU } from '../devices/table.js';
import type { Engine } from '../engine/engine.js';
import type {
  BackendOptions,
  ExecutableFacts,
  Inference,
  InferenceRequest,
  Network,
  Session,
} from '../engine/module.js';
import { until } from '../engine/pauses.js';
import { ConvletError } from '../errors.js';
import type { BackendName, ModelOptions, Policy } from '../types.js';
import type { Environment } from './environment.js';
import { blameDevice } from './failures.js';
import { POLICIES, type PolicyRules } from './policies.js';
import { patienceMs, Watchdog } from './watchdog.js';
import type { Workload } from './workloads.js';

// Each compiled inference may hold a packed copy of the weights.
const KEPT_INFERENCES = 4;
// The later stages of runs are counted apart, so that their many sizes do not push out a first stage.
const KEPT_STAGES = 16;

/** Two requests with the same key compile to the same thing. */
export function requestKey(request: InferenceRequest): string {
  return JSON.stringify({ ...request, feeds: request.feeds.map((feed) => ({ ...feed, known: feed.known?.join() })) });
}

interface Entry {
  session: Session;
  /** Least recently used first. */
  inferences: Map<string, Inference>;
  stages: Map<string, Inference>;
  /** The version of the network's weights that the inferences were compiled with. */
  version: number;
}

export class Sessions {
  readonly environment: Environment;
  readonly engine: Engine;
  readonly network: Network;
  /** Sessions that exist keep the threads that they were made with. */
  policy: Policy;
  readonly #logsToConsole: boolean;
  readonly #options: Required<BackendOptions>;
  readonly #entries = new Map<BackendName, Entry>();
  readonly #contexts = new Map<BackendName, DeviceContext>();
  #isClosed = false;

  constructor(environment: Environment, network: Network, { threads, precision, policy, debug }: ModelOptions) {
    this.environment = environment;
    this.engine = environment.engine;
    this.network = network;
    this.policy = policy ?? 'fastest';
    this.#logsToConsole = debug ?? false;
    this.#options = { threads: threads ?? this.engine.threads.byDefault, halfPrecision: precision === 'float16' };
  }

  get rules(): PolicyRules {
    return POLICIES[this.policy];
  }

  get options(): Required<BackendOptions> {
    return { ...this.#options, threads: this.rules.threads(this.#options.threads) };
  }

  /** Before work that is long or timed. */
  waitForThreads(): Promise<void> {
    return this.engine.threads.waitFor(this.options.threads);
  }

  /** `Engine.explain` for an error from work on `backend`. */
  explain(thrown: unknown, backend: BackendName, workload?: Workload): unknown {
    return blameDevice(this.engine.explain(thrown), backend, workload);
  }

  /** Rejects with the reason unless the device works. Its context and shaders then stay until `closeDevice`. */
  async openDevice(backend: BackendName): Promise<void> {
    try {
      if (this.#contexts.has(backend)) return this.#requireNotLost(backend);
      const context = await this.environment.devices.open(backend, this.rules.lowPowerGpu);
      // A trial opens devices outside the model's queue, so either may have happened meanwhile.
      if (this.#isClosed || this.#contexts.has(backend)) context.close(false);
      else this.#contexts.set(backend, context);
    } catch (thrown) {
      throw this.explain(thrown, backend);
    }
  }

  /** Of an open device. */
  driver(backend: BackendName): Pick<DeviceContext, 'fingerprint' | 'isSoftware'> {
    const { fingerprint, isSoftware } = this.#contexts.get(backend)!;
    return { fingerprint, isSoftware };
  }

  /** Before a job runs. Models share a GPU, so any wait for it may then take as long as this job. */
  announce(backend: BackendName, { flops, workingBytes }: ExecutableFacts): void {
    const { heaviestJobs } = this.environment.devices;
    heaviestJobs[backend] = Math.max(heaviestJobs[backend], flops + workingBytes);
  }

  watchdog(backend: BackendName): Watchdog {
    const { devices, clock } = this.environment;
    const isSoftware = this.#contexts.get(backend)?.isSoftware;
    const patience = (): number => (backend === CPU ? Infinity : patienceMs(devices.heaviestJobs[backend], isSoftware));
    return new Watchdog(devices.get(backend).title, patience, clock);
  }

  /** Polls until `done`. Rejects with a `Stall` if the device takes far too long. */
  async waitFor(backend: BackendName, done: () => boolean, isCompiling = false): Promise<void> {
    const watchdog = this.watchdog(backend);
    await until(() => {
      if (done()) return true;
      watchdog.check(0, isCompiling);
      return false;
    });
  }

  /** Whatever else was made from its session must be deleted first. */
  closeDevice(backend: BackendName, { wasLost = false } = {}): void {
    this.drop(backend);
    this.#contexts.get(backend)?.close(wasLost);
    this.#contexts.delete(backend);
  }

  closeDevices(which: (backend: BackendName) => boolean = () => true): void {
    for (const backend of this.environment.devices.names) if (which(backend)) this.closeDevice(backend);
  }

  /** A session that belongs to the caller. A GPU must be open. */
  create(backend: BackendName, network = this.network, halfPrecision = this.#options.halfPrecision): Session {
    this.#requireNotLost(backend);
    return new this.engine.module.Session(network, backend, { ...this.options, halfPrecision });
  }

  has(backend: BackendName): boolean {
    return this.#entries.has(backend);
  }

  /** The model's own session there, up to date with the network's checkpoint. */
  get(backend: BackendName): Session {
    return this.#entry(backend).session;
  }

  inference(backend: BackendName, request: InferenceRequest): Inference {
    const entry = this.#entry(backend);
    const inferences = request.stage ? entry.stages : entry.inferences;
    // A live inference reads variables; the others have the old weights compiled in.
    if (entry.version !== this.network.version() && !request.live) {
      forgetInferences(entry);
      entry.version = this.network.version();
    }
    const key = requestKey(request);
    const inference = inferences.get(key) ?? new this.engine.module.Inference(entry.session, request);
    inferences.delete(key);
    inferences.set(key, inference);
    forgetOldest(inferences, request.stage ? KEPT_STAGES : KEPT_INFERENCES);
    return inference;
  }

  /** The working memory that is kept between jobs, on every device but `except`. */
  heldWorkingBytes(except?: BackendName): number {
    let bytes = 0;
    for (const [backend, { session }] of this.#entries) if (backend !== except) bytes += session.heldWorkingBytes();
    return bytes;
  }

  releaseMemory(): void {
    for (const { session } of this.#entries.values()) session.releaseWorkingMemory();
  }

  /** Before a fit, which would leave these holding copies of outdated weights. */
  forgetInferencesWithWeights(): void {
    for (const { inferences, stages } of this.#entries.values()) {
      forgetOldest(stages, 0);
      for (const [key, inference] of inferences) {
        if (key.includes('"live":true')) continue;
        inferences.delete(key);
        inference.delete();
      }
    }
  }

  /** No stepper may be attached. */
  dropAll(): void {
    for (const backend of this.#entries.keys()) this.drop(backend);
  }

  /** Whatever else was made from the session must be deleted first. */
  drop(backend: BackendName): void {
    const entry = this.#entries.get(backend);
    if (!entry) return;
    this.#entries.delete(backend);
    forgetInferences(entry);
    entry.session.delete();
  }

  close(): void {
    this.#isClosed = true;
    this.closeDevices();
    this.network.delete();
  }

  #requireNotLost(backend: BackendName): void {
    if (!this.#contexts.get(backend)?.isLost()) return;
    throw new ConvletError('CONTEXT_LOST', `The ${this.environment.devices.get(backend).title} context was lost.`);
  }

  #entry(backend: BackendName): Entry {
    let entry = this.#entries.get(backend);
    if (!entry) {
      const version = this.network.version();
      entry = { session: this.create(backend), inferences: new Map(), stages: new Map(), version };
      if (this.#logsToConsole) entry.session.debug((text) => console.info('Convlet: %s', text));
      this.#entries.set(backend, entry);
    }
    if (entry.session.isStale()) entry.session.reload();
    return entry;
  }
}

function forgetInferences({ inferences, stages }: Entry): void {
  forgetOldest(inferences, 0);
  forgetOldest(stages, 0);
}

function forgetOldest(inferences: Map<string, Inference>, kept: number): void {
  for (const [key, inference] of inferences) {
    if (inferences.size <= kept) break;
    inferences.delete(key);
    inference.delete();
  }
}
