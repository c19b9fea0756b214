// The way to the one engine that all models share: in a worker where one can start, else on this thread. The engine
// stops, and its threads and memory go, when the last connection is released.
import { ConvletError } from '../errors.js';
import type { Host } from '../host/host.js';
import { isNode } from '../platform.js';
import { wrap } from './wire.js';

type Asynchronous<T> = {
  [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => Promise<Awaited<R>> : never;
};

export type RemoteHost = Asynchronous<Host>;

export interface Connection {
  host: RemoteHost;
  /** Whether the engine is on this thread, and so sees arguments themselves and not copies. */
  isLocal: boolean;
  release(): Promise<void>;
}

interface Link {
  host: RemoteHost;
  isLocal: boolean;
  close(): Promise<void>;
}

type Call = (method: keyof Host, args: unknown[]) => Promise<unknown>;

function hostCalling(call: Call): RemoteHost {
  return new Proxy({} as RemoteHost, {
    get: (_, method: keyof Host | 'then') =>
      method === 'then' ? undefined : (...args: unknown[]) => call(method, args),
  });
}

const callOn = (target: object, method: keyof Host, args: unknown[]): unknown =>
  (target as Record<string, (...args: unknown[]) => unknown>)[method](...args);

async function linkToThisThread(): Promise<Link> {
  const local = new (await import('../host/host.js')).Host();
  const host = hostCalling(async (method, args) => await callOn(local, method, args));
  await host.start();
  return { host, isLocal: true, close: () => host.stop() };
}

/** Null if no worker can start. */
async function linkToWorker(onDeath: () => void): Promise<Link | null> {
  let worker: Worker;
  try {
    worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
  } catch {
    return null;
  }
  const remote = wrap<Host>(worker);
  const pending = new Set<(error: unknown) => void>();
  let death: ConvletError | undefined;
  let hasStarted = false;
  const die = (cause: string): void => {
    if (death) return;
    death = new ConvletError('BACKEND_UNAVAILABLE', `Convlet's worker died (${cause}). Make or load the model again.`);
    worker.terminate();
    if (hasStarted) onDeath();
    for (const reject of pending) reject(death);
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
    await host.start();
  } catch (error) {
    worker.terminate();
    if (death) return null;
    throw error;
  }
  hasStarted = true;
  // A worker that the browser kills fires no event, but lets go of its locks.
  void host
    .holdLifeline()
    .then((name) => (name ? navigator.locks.request(name, () => die('it was stopped')) : null))
    .catch(() => undefined);
  return { host, isLocal: false, close: () => Promise.resolve(worker.terminate()) };
}

interface Shared {
  link: Promise<Link>;
  users: number;
}

let current: Shared | undefined;

function forget(shared: Shared): void {
  if (current === shared) current = undefined;
}

function share(): Shared {
  // Without an OffscreenCanvas a worker would have no WebGL, but the page would stay responsive, which matters more.
  const open = async (): Promise<Link> =>
    (isNode ? null : await linkToWorker(() => forget(shared))) ?? linkToThisThread();
  const shared: Shared = { link: open(), users: 0 };
  shared.link.catch(() => forget(shared));
  return shared;
}

export async function connect(): Promise<Connection> {
  const shared = (current ??= share());
  shared.users++;
  const link = await shared.link;
  let isReleased = false;
  return {
    host: link.host,
    isLocal: link.isLocal,
    async release() {
      if (isReleased) return;
      isReleased = true;
      if (--shared.users > 0) return;
      forget(shared);
      await link.close();
    },
  };
}
