// The calls of one model to its half on the engine's thread, one turn at a time. Whatever can still use the model
// holds its link: a call, a fit, a task or a live view. So once the link is collected, the other half is closed.
import type { InferenceRequest } from '../engine/module.js';
import { transfer } from '../engine/wire.js';
import { ConvletError, disposedError } from '../errors.js';
import type { Glance, ModelMethod, OpenedModel } from '../host/host.js';
import type { HostedModel, ModelStatus } from '../host/hosted-model.js';
import type { BackendChoice, EpochResult, Tensor } from '../types.js';
import { finalizers, makeBallast } from './collection.js';
import type { Connection } from './connection.js';

const IDLE_RELEASE_MS = 10_000;

type Result<K extends ModelMethod> = Awaited<ReturnType<HostedModel[K]>>;

/** How a live view follows a model. */
export interface Watcher {
  onCall(method: ModelMethod, args: unknown[], answer: Promise<unknown>): void;
  onSteps(firstStep: number, losses: Float32Array): void;
  onEpoch(result: EpochResult): void;
}

/** Outside the class, so that the function that it returns does not hold a link. */
function closerOf(connection: Connection, id: number): () => Promise<void> {
  return async () => {
    await connection.host.closeModel(id).catch(() => undefined);
    await connection.release();
  };
}

export class ModelLink {
  readonly connection: Connection;
  readonly id: number;
  status: ModelStatus;
  onEvent: (event: Event) => void = () => undefined;
  readonly watchers = new Set<Watcher>();
  #queue: Promise<unknown> = Promise.resolve();
  #turns = 0;
  #awaitsChoice = false;
  #closing?: Promise<void>;
  #idleTimer?: ReturnType<typeof setTimeout>;
  #spareArrays: Float32Array[] = [];
  // eslint-disable-next-line no-unused-private-class-members -- it is there for the garbage collector to count
  #ballast?: ArrayBuffer;

  constructor(connection: Connection, { id, status }: OpenedModel) {
    this.connection = connection;
    this.id = id;
    this.status = status;
    finalizers.register(this, closerOf(connection, id), this);
  }

  /** Before the first turn. It has the garbage collector look for dropped models if the engine's memory has grown. */
  async takeBallast(): Promise<void> {
    this.#ballast = await makeBallast(this.connection.host, () => this.call('memory'));
  }

  requireOpen(): void {
    if (this.#closing) throw disposedError();
  }

  /** Runs `work` after the turns that were taken before it. Only within a turn may `call` be used. */
  async turn<T>(work: () => T | Promise<T>): Promise<T> {
    this.requireOpen();
    try {
      return await this.#enqueue(work);
    } finally {
      this.#restartIdleTimer();
    }
  }

  call<K extends ModelMethod>(method: K, ...args: Parameters<HostedModel[K]>): Promise<Result<K>> {
    return this.#invoke(method, args, []);
  }

  /** A turn of one call. */
  ask<K extends ModelMethod>(method: K, ...args: Parameters<HostedModel[K]>): Promise<Result<K>> {
    return this.turn(() => this.call(method, ...args));
  }

  /** An array for `inferOnLoan`, with any contents. Touching new memory can cost as much as a small network's run. */
  spareArray(length: number): Float32Array {
    const at = this.#spareArrays.findIndex((array) => array.length === length);
    return at < 0 ? new Float32Array(length) : this.#spareArrays.splice(at, 1)[0];
  }

  /** A turn of one inference, on arrays from `spareArray`. They move to the engine's thread and back without a copy. */
  inferOnLoan(request: InferenceRequest, data: Float32Array[]): Promise<Tensor[]> {
    return this.turn(async () => {
      const buffers = data.map(({ buffer }) => buffer);
      const results = await this.#invoke('inferOnLoan', [request, data], buffers);
      this.#spareArrays = results.splice(results.length - data.length) as Float32Array[];
      return results as Tensor[];
    });
  }

  /** An inference that waits for no turn, so that the engine's thread goes on training while the messages travel. */
  async glance(...args: Parameters<HostedModel['infer']>): Promise<Glance> {
    this.requireOpen();
    const glance = await this.connection.host.glance(this.id, ...args);
    this.#restartIdleTimer();
    return glance ?? { results: await this.ask('infer', ...args), steps: this.status.cursor.step };
  }

  interrupt(): void {
    // If the worker has died, the call that this would hasten says so.
    this.connection.host.interrupt(this.id).catch(() => undefined);
  }

  /** Turns that are waiting still run; later ones are refused. */
  close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    finalizers.unregister(this);
    this.#ballast = undefined;
    return (this.#closing ??= this.#enqueue(closerOf(this.connection, this.id)));
  }

  /** The buffers in `lent` move to the engine's thread. */
  async #invoke<K extends ModelMethod>(
    method: K,
    args: Parameters<HostedModel[K]>,
    lent: Transferable[],
  ): Promise<Result<K>> {
    const answer = this.connection.host.invoke(this.id, method, transfer(args, lent));
    for (const watcher of this.watchers) watcher.onCall(method, args, answer);
    if (this.#turns > 1 && method === 'advance') this.interrupt();
    const { status, notices, value, failure } = await answer;
    const before = this.status;
    this.status = status;
    for (const { type, message } of notices) this.onEvent(new CustomEvent(type, { detail: { message } }));
    if (status.backend !== before.backend) this.onEvent(new Event('backendchange'));
    this.#announceChoice(before.choice);
    if (status.choice?.basis === 'pending') void this.#awaitChoice();
    if (failure) throw new ConvletError(failure.code, failure.message);
    return value as Result<K>;
  }

  #announceChoice(before: BackendChoice | null): void {
    if (JSON.stringify(this.status.choice) !== JSON.stringify(before)) this.onEvent(new Event('choicechange'));
  }

  /** A trial may end when no call is there to bring the news. */
  async #awaitChoice(): Promise<void> {
    if (this.#awaitsChoice) return;
    this.#awaitsChoice = true;
    const choice = await this.connection.host.settledChoice(this.id).catch(() => null);
    this.#awaitsChoice = false;
    const before = this.status.choice;
    if (!choice || before?.basis !== 'pending' || this.#closing) return;
    this.status = { ...this.status, choice };
    this.#announceChoice(before);
  }

  #enqueue<T>(work: () => T | Promise<T>): Promise<T> {
    if (this.#turns++ > 0) this.interrupt();
    const result = this.#queue.then(work).finally(() => this.#turns--);
    this.#queue = result.catch(() => undefined);
    return result;
  }

  #restartIdleTimer(): void {
    clearTimeout(this.#idleTimer);
    if (this.#closing) return;
    // The timer must not keep a dropped model alive.
    const weakLink = new WeakRef(this);
    this.#idleTimer = setTimeout(() => {
      const link = weakLink.deref();
      if (link) link.#releaseIdleMemory();
    }, IDLE_RELEASE_MS);
    // Under Node, the timer must not keep a finished program alive.
    (this.#idleTimer as { unref?: () => void }).unref?.();
  }

  #releaseIdleMemory(): void {
    this.#spareArrays = [];
    this.#ballast = undefined;
    if (this.#turns === 0) this.#enqueue(() => this.call('releaseMemory', true)).catch(() => undefined);
  }
}
