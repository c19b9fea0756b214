// Starts one flavour of the engine, in a worker or on this thread, and carries calls to it and events from it.
import { assetAddress, compileBinary, executorAddress, importScript, scriptAddress } from '../engine/assets.js';
import type { Flavour } from '../engine/flavours.js';
import { WORKER_NAME, wrap } from '../engine/wire.js';
import { ConvletError, disposedError } from '../errors.js';
import type { Host, HostMessage } from '../host/host.js';
import type { ModelEvent } from '../host/hosted-model.js';
import { heicAddresses } from './heic-addresses.js';
import { callOn, hostCalling, type RemoteHost } from './remote-host.js';
import { ofOwnOrigin } from './worker-stub.js';

/** By the model's id. They are held weakly, so that a dropped model can be collected. */
export type Listeners = Map<number, WeakRef<{ receive(event: ModelEvent): void }>>;

export interface Transport {
  host: RemoteHost;
  listeners: Listeners;
  /** Whether the engine is on this thread, and so sees arguments themselves and not copies. */
  isLocal: boolean;
  close: () => Promise<void>;
}

/** Of what the engine's thread loads when it first needs it. */
const lazyAddresses = () => ({
  executorAddress: executorAddress(),
  operatorsAddress: assetAddress(new URL('./operators.js', import.meta.url)),
});

const deliver = (listeners: Listeners, { modelId, event }: HostMessage): void =>
  listeners.get(modelId)?.deref()?.receive(event);

export async function startOnThisThread(flavour: Flavour, earlierFailure?: string): Promise<Transport> {
  const [binary, script] = await Promise.all([compileBinary(flavour), importScript(flavour)]);
  const listeners: Listeners = new Map();
  const local = (script as typeof import('./worker.js')).newHost((message) => deliver(listeners, message));
  const host = hostCalling(async (method, args) => {
    try {
      return await callOn(local, method, args);
    } catch (thrown) {
      // The engine's script has its own copy of the class.
      const { name, code, message, cause } = thrown as ConvletError;
      throw name === 'ConvletError' ? new ConvletError(code, message, { cause }) : thrown;
    }
  });
  await host.start({ flavour, binary, ...lazyAddresses(), earlierFailure }, heicAddresses());
  return { host, listeners, isLocal: true, close: () => host.stop() };
}

/** Null if no worker can start. */
export async function startInWorker(
  flavour: Flavour,
  earlierFailure: string | undefined,
  onDeath: () => void,
): Promise<Transport | null> {
  let worker: Worker;
  try {
    worker = new Worker(ofOwnOrigin(scriptAddress(flavour)), { type: 'module', name: WORKER_NAME });
  } catch {
    return null;
  }
  const remote = wrap<Host>(worker);
  const listeners: Listeners = new Map();
  // Events share the channel of Comlink's answers, which keeps the two in order.
  worker.addEventListener('message', ({ data }: MessageEvent<HostMessage>) => deliver(listeners, data));
  const pending = new Set<(error: unknown) => void>();
  let death: ConvletError | undefined;
  let hasStarted = false;
  /** A worker that has ended answers nothing, so calls under way and later ones get this error. */
  const end = (error: ConvletError): void => {
    death ??= error;
    worker.terminate();
    for (const reject of pending) reject(death);
  };
  const die = (cause: string): void => {
    end(new ConvletError('BACKEND_UNAVAILABLE', `Convlet's worker died (${cause}). Make or load the model again.`));
    if (hasStarted) onDeath();
  };
  worker.addEventListener('error', (event) => {
    event.preventDefault();
    die(event.message || 'no reason was given');
  });
  const host = hostCalling(
    (method, args) =>
      new Promise((resolve, reject) => {
        if (death) throw death;
        pending.add(reject);
        void (callOn(remote, method, args) as Promise<unknown>)
          .then(resolve, reject)
          .finally(() => pending.delete(reject));
      }),
  );
  try {
    // The binary is fetched and compiled here, while the worker is starting.
    const binary = await compileBinary(flavour);
    await host.start({ flavour, binary, ...lazyAddresses(), earlierFailure }, heicAddresses());
  } catch (error) {
    worker.terminate();
    if (death) return null;
    throw error;
  }
  hasStarted = true;
  // A worker that the browser kills fires no event, but lets go of its locks.
  void host
    .holdLockForLife()
    .then((name) => (name ? navigator.locks.request(name, () => die('it was stopped')) : null))
    .catch(() => undefined);
  return { host, listeners, isLocal: false, close: () => Promise.resolve(end(disposedError())) };
}
