// The way to the one engine that all models share: in a worker where one can start, else on this thread. The engine
// stops, and its threads and memory go, when the last connection is released.
import { hasSimd, NO_SIMD, usableFlavours } from '../engine/flavours.js';
import { ConvletError } from '../errors.js';
import { isNode } from '../platform.js';
import type { RemoteHost } from './remote-host.js';
import { startInWorker, startOnThisThread, type Transport } from './transports.js';

export type { RemoteHost };

export interface Connection extends Omit<Transport, 'close'> {
  release(): Promise<void>;
}

/** Starts the best flavour that works. */
async function startEngine(onDeath: () => void): Promise<Transport> {
  // Without an OffscreenCanvas a worker would have no WebGL, but the page would stay responsive, which matters more.
  let mayHaveWorker = !isNode;
  let failure: Error | undefined;
  for (const flavour of usableFlavours()) {
    try {
      const transport = mayHaveWorker ? await startInWorker(flavour, failure?.message, onDeath) : null;
      if (transport) return transport;
      mayHaveWorker = false;
      if (isNode || !flavour.threads) return await startOnThisThread(flavour, failure?.message);
    } catch (error) {
      failure = error as Error;
    }
  }
  if (failure instanceof ConvletError && failure.code !== 'INTERNAL') throw failure;
  const reason = failure?.message ?? (hasSimd() ? 'none of the flavours that were built runs here' : NO_SIMD);
  throw new ConvletError('BACKEND_UNAVAILABLE', `Convlet's engine cannot start: ${reason}.`, { cause: failure });
}

interface Shared {
  transport: Promise<Transport>;
  users: number;
}

let current: Shared | undefined;

function forget(shared: Shared): void {
  if (current === shared) current = undefined;
}

function share(): Shared {
  const shared: Shared = { transport: startEngine(() => forget(shared)), users: 0 };
  shared.transport.catch(() => forget(shared));
  return shared;
}

export async function connect(): Promise<Connection> {
  const shared = (current ??= share());
  shared.users++;
  const { close, ...transport } = await shared.transport;
  let isReleased = false;
  return {
    ...transport,
    async release() {
      if (isReleased) return;
      isReleased = true;
      if (--shared.users > 0) return;
      forget(shared);
      await close();
    },
  };
}

/** Starts the engine beside `work` that will need it, such as a download. If it cannot start, `work` finds that out. */
export async function whileEngineStarts<T>(work: () => Promise<T>): Promise<T> {
  const starting = connect().catch(() => undefined);
  try {
    return await work();
  } finally {
    void starting.then((connection) => connection?.release());
  }
}
