// A model's sessions, one for each back end that it has run on, with the forward passes compiled there.
import type { Engine } from '../engine/engine.js';
import type { BackendOptions, Inference, InferenceRequest, Network, Session } from '../engine/module.js';
import type { BackendName } from '../types.js';

// Each compiled pass may hold a packed copy of the weights.
const KEPT_INFERENCES = 4;

/** Two requests with the same key compile to the same thing. */
export function requestKey(request: InferenceRequest): string {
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
}

export class Sessions {
  readonly engine: Engine;
  readonly network: Network;
  readonly options: Required<BackendOptions>;
  logsToConsole = false;
  readonly #entries = new Map<BackendName, Entry>();

  constructor(engine: Engine, network: Network, options: Required<BackendOptions>) {
    this.engine = engine;
    this.network = network;
    this.options = options;
  }

  /** A session that belongs to the caller. The back end must have passed `Engine.require`. */
  create(backend: BackendName): Session {
    return new this.engine.module.Session(this.network, backend, this.options);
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

  releaseMemory(): void {
    for (const { session } of this.#entries.values()) session.releaseWorkingMemory();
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
    for (const backend of [...this.#entries.keys()]) this.drop(backend);
    this.network.delete();
  }

  #entry(backend: BackendName): Entry {
    let entry = this.#entries.get(backend);
    if (!entry) {
      entry = { session: this.create(backend), inferences: new Map(), version: this.network.version() };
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
