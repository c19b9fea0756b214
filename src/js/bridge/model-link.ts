// A model's way to its half on the engine's thread. Whatever can still use the model holds its link: a call, a fit, a
// task or a live view. So once the link is collected, the other half is closed.
import type { InferenceRequest, InputArray } from '../engine/module.js';
import { yieldToEventLoop } from '../engine/pauses.js';
import { transfer } from '../engine/wire.js';
import { disposedError } from '../errors.js';
import type { FitEvent } from '../host/epochs.js';
import type { ModelMethod, OpenedModel } from '../host/host.js';
import type { HostedModel, ModelEvent, ModelStatus } from '../host/hosted-model.js';
import type { EpochResult, Tensor } from '../types.js';
import { finalizers, makeBallast } from './collection.js';
import type { Connection } from './connection.js';

const IDLE_RELEASE_MS = 10_000;

type Result<K extends ModelMethod> = Awaited<ReturnType<HostedModel[K]>>;

/** How a live view follows a model. */
export interface Watcher {
  /** `isOngoing` if they keep changing until the next call of this. */
  onWeightsChange(isOngoing: boolean): void;
  onSteps(firstStep: number, losses: Float32Array): void;
  onEpoch(result: EpochResult): void;
}

const handedOver = new WeakMap<object, Transferable[]>();

/** Marks an argument, so that these arrays in it move to a worker without a copy. They are then empty on this thread. */
export function handOver<T extends object>(argument: T, arrays: ArrayBufferView[]): T {
  handedOver.set(argument, [...new Set(arrays.map(({ buffer }) => buffer))]);
  return argument;
}

/** Outside the class, so that the function that it returns does not hold a link. */
function closerOf(connection: Connection, id: number): (unanswered?: Set<Promise<unknown>>) => Promise<void> {
  return async (unanswered = new Set()) => {
    await connection.host.closeModel(id).catch(() => undefined);
    // Releasing may end the worker, with answers still on their way.
    await Promise.allSettled(unanswered);
    connection.listeners.delete(id);
    await connection.release();
  };
}

export class ModelLink {
  readonly connection: Connection;
  readonly id: number;
  status: ModelStatus;
  /** Gets the events that the Model fires. */
  onEvent: (event: Event) => void = () => undefined;
  /** Set for as long as a fit runs. */
  onFitEvent?: (event: FitEvent) => void;
  readonly watchers = new Set<Watcher>();
  readonly #unanswered = new Set<Promise<unknown>>();
  #closing?: Promise<void>;
  #idleTimer?: ReturnType<typeof setTimeout>;
  #spareArrays: Float32Array[] = [];
  #nextTicket = 0;
  // eslint-disable-next-line no-unused-private-class-members -- it is there for the garbage collector to count
  #ballast?: ArrayBuffer;

  constructor(connection: Connection, { id, status }: OpenedModel) {
    this.connection = connection;
    this.id = id;
    this.status = status;
    connection.listeners.set(id, new WeakRef(this));
    finalizers.register(this, closerOf(connection, id), this);
  }

  /** Has the garbage collector look for dropped models if the engine's memory has grown. */
  async takeBallast(): Promise<void> {
    this.#ballast = await makeBallast(this.connection.host, () => this.call('memory'));
  }

  requireOpen(): void {
    if (this.#closing) throw disposedError();
  }

  /** Makes one call, which waits for its turn in the model's queue. */
  ask<K extends ModelMethod>(method: K, ...args: Parameters<HostedModel[K]>): Promise<Result<K>> {
    return this.#queued(() => this.#invoke(method, args, true));
  }

  /** Takes a place in the model's queue now, and holds the turn while `work` runs. That may use `call`, but not `ask`. */
  turn<T>(work: () => T | Promise<T>): Promise<T> {
    const { host } = this.connection;
    return this.#queued(async () => {
      await host.beginTurn(this.id);
      try {
        return await work();
      } finally {
        // If the worker has died, the next call says so.
        host.endTurn(this.id).catch(() => undefined);
      }
    });
  }

  /** Makes a call at once. It is for the holder of the turn, and for methods that only read the graph. */
  call<K extends ModelMethod>(method: K, ...args: Parameters<HostedModel[K]>): Promise<Result<K>> {
    return this.#invoke(method, args, false);
  }

  /** Lets `signal` end the inference that `infer` asks for with the ticket. It then rejects with the signal's reason. */
  async abortable<T>(signal: AbortSignal | undefined, infer: (ticket: number) => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    const ticket = this.#nextTicket++;
    const abort = (): void => void this.call('abortRun', ticket).catch(() => undefined);
    signal?.addEventListener('abort', abort);
    try {
      return await infer(ticket);
    } finally {
      signal?.removeEventListener('abort', abort);
      signal?.throwIfAborted();
    }
  }

  /** An array for `inferTransferred`, with any contents. Touching new memory can cost as much as a small network's run. */
  spareArray(length: number): Float32Array {
    const at = this.#spareArrays.findIndex((array) => array.length === length);
    return at < 0 ? new Float32Array(length) : this.#spareArrays.splice(at, 1)[0];
  }

  /** Asks for an inference on arrays from `spareArray`. They move to the engine's thread and back without a copy. */
  inferTransferred(request: InferenceRequest, data: InputArray[], signal?: AbortSignal): Promise<Tensor[]> {
    const answer = this.abortable(signal, (ticket) =>
      this.ask('inferTransferred', request, handOver(data, data), ticket),
    );
    return answer.then((results) => {
      this.#spareArrays = results.splice(results.length - data.length).filter((array) => array instanceof Float32Array);
      return results as Tensor[];
    });
  }

  /** Calls that are already in the queue still run; later ones are refused. */
  close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    finalizers.unregister(this);
    this.#ballast = undefined;
    return (this.#closing ??= closerOf(this.connection, this.id)(this.#unanswered));
  }

  receive(event: ModelEvent): void {
    if ('message' in event) return this.onEvent(new CustomEvent(event.type, { detail: { message: event.message } }));
    if (event.type !== 'status') return this.onFitEvent?.(event);
    const [before, after] = [this.status, (this.status = event.status)];
    if (after.backend !== before.backend) this.onEvent(new Event('backendchange'));
    if (JSON.stringify(after.choice) !== JSON.stringify(before.choice)) this.onEvent(new Event('choicechange'));
  }

  #invoke<K extends ModelMethod>(method: K, args: unknown[], isQueued: boolean): Promise<Result<K>> {
    const buffers = args.flatMap((arg) => handedOver.get(arg as object) ?? []);
    return this.connection.host.invoke(this.id, method, transfer(args, buffers), isQueued) as Promise<Result<K>>;
  }

  async #queued<T>(send: () => Promise<T>): Promise<T> {
    this.requireOpen();
    const answer = send();
    this.#unanswered.add(answer);
    // Without a worker, a loop of calls need never return to the event loop, which a fit needs to prepare its data.
    const eventLoopRun = this.onFitEvent && this.connection.isLocal ? yieldToEventLoop() : undefined;
    try {
      return await answer;
    } finally {
      this.#unanswered.delete(answer);
      this.#restartIdleTimer();
      await eventLoopRun;
    }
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
    if (this.#unanswered.size > 0) return;
    this.#invoke('releaseMemory', [true], true).catch(() => undefined);
  }
}
