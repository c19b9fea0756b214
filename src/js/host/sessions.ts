// A model's sessions, one for each back end that it has run on, with the forward passes compiled there.
import type { Engine } from '../engine/engine.js';
import type { BackendOptions, Inference, InferenceRequest, Network, Session, WebglDevice } from '../engine/module.js';
import { ConvletError } from '../errors.js';
import type { BackendName, Policy } from '../types.js';
import { POLICIES, type PolicyRules } from './policies.js';

// Each compiled pass may hold a packed copy of the weights.
const KEPT_INFERENCES = 4;

/** Two requests with the same key compile to the same thing. */
function requestKey(request: InferenceRequest): string {
  return JSON.stringify(request, (key, value: unknown) =>
    key === 'known' ? (value as Int32Array | undefined)?.join() : value,
  );
}

interface Entry {
  session: Session;
  /** Least recently used first. */
  inferences: Map<string, Inference>;
  /** Of the network, when those were compiled. */
  version: number;
  /** The most that a job has needed since working memory was last freed. Jobs share it. */
  workingBytes: number;
}

/** What a session holds. */
export interface Holding {
  backend: BackendName;
  variableBytes: number;
  weightCopies: number;
  workingBytes: number;
}

export class Sessions {
  readonly engine: Engine;
  readonly network: Network;
  /** Sessions that exist keep the threads that they were made with. */
  policy: Policy = 'fastest';
  logsToConsole = false;
  readonly #options: Required<BackendOptions>;
  readonly #entries = new Map<BackendName, Entry>();
  #gpu?: WebglDevice;

  constructor(engine: Engine, network: Network, options: Required<BackendOptions>) {
    this.engine = engine;
    this.network = network;
    this.#options = options;
  }

  get rules(): PolicyRules {
    return POLICIES[this.policy];
  }

  get options(): Required<BackendOptions> {
    return { ...this.#options, threads: this.rules.threads(this.#options.threads) };
  }

  /** Rejects with the reason unless WebGL works. Its context and shaders then stay until `closeGpu`. */
  async openGpu(): Promise<void> {
    this.#requireContext();
    try {
      this.#gpu ??= new this.engine.module.WebglDevice(this.rules.lowPowerGpu);
    } catch (thrown) {
      throw this.engine.explain(thrown);
    }
    await this.engine.require('webgl');
  }

  /** Whatever else was made from the WebGL session must be deleted first. */
  closeGpu({ isLost = false } = {}): void {
    this.drop('webgl');
    if (isLost) this.#gpu?.abandon();
    this.#gpu?.delete();
    this.#gpu = undefined;
  }

  /** A session that belongs to the caller. The back end must have passed `Engine.require`. */
  create(backend: BackendName, network = this.network): Session {
    if (backend === 'webgl') this.#requireContext();
    return new this.engine.module.Session(network, backend, this.options);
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
    const { inferences } = entry;
    // Live passes read variables; the others have the old weights compiled in.
    if (entry.version !== this.network.version() && !request.live) {
      forgetInferences(entry);
      entry.version = this.network.version();
    }
    const key = requestKey(request);
    const inference = inferences.get(key) ?? new this.engine.module.Inference(entry.session, request);
    inferences.delete(key);
    inferences.set(key, inference);
    forgetInferences(entry, KEPT_INFERENCES);
    return inference;
  }

  holdings(): Holding[] {
    return Array.from(this.#entries, ([backend, { session, inferences, workingBytes }]) => ({
      backend,
      variableBytes: session.variableBytes(),
      weightCopies: [...inferences.keys()].filter((key) => !key.includes('"live":true')).length,
      workingBytes,
    }));
  }

  /** A job that needs this much working memory is about to run. */
  noteWorkingBytes(backend: BackendName, bytes: number): void {
    const entry = this.#entries.get(backend)!;
    entry.workingBytes = Math.max(entry.workingBytes, bytes);
  }

  releaseMemory(): void {
    for (const entry of this.#entries.values()) {
      entry.session.releaseWorkingMemory();
      entry.workingBytes = 0;
    }
  }

  /** Frees all that the next job on `backend` does not need. No pass may be running. */
  keepOnlyLatest(backend: BackendName, inferences: number): void {
    this.drop(backend === 'wasm' ? 'webgl' : 'wasm');
    forgetInferences(this.#entries.get(backend)!, inferences);
    this.releaseMemory();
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
    this.drop('wasm');
    this.closeGpu();
    this.network.delete();
  }

  #requireContext(): void {
    if (this.#gpu?.isCurrent() === false) throw new ConvletError('CONTEXT_LOST', 'The WebGL context was lost.');
  }

  #entry(backend: BackendName): Entry {
    let entry = this.#entries.get(backend);
    if (!entry) {
      const version = this.network.version();
      entry = { session: this.create(backend), inferences: new Map(), version, workingBytes: 0 };
      if (this.logsToConsole) entry.session.debug((text) => console.info('Convlet: %s', text));
      this.#entries.set(backend, entry);
    }
    if (entry.session.isStale()) entry.session.reload();
    return entry;
  }
}

function forgetInferences({ inferences }: Entry, kept = 0): void {
  for (const [key, inference] of inferences) {
    if (inferences.size <= kept) break;
    inferences.delete(key);
    inference.delete();
  }
}
