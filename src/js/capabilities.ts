// What this device can do.
import { connect } from './bridge/connection.js';
import { DEVICES } from './devices/table.js';
import { hasSimd, NO_SIMD } from './engine/flavours.js';
import { isNode } from './platform.js';
import type { Capabilities } from './types.js';

/** The engine holds every back end, so none works without it. */
async function withoutEngine(): Promise<Partial<Capabilities>> {
  const reason = `Convlet's engine cannot start: ${NO_SIMD}.`;
  const found = { worker: false, workerReason: reason };
  for (const load of Object.values(DEVICES)) {
    const nothing = { available: false, reason, operators: [], opsets: { oldest: 0, newest: 0 } };
    Object.assign(found, await (await load()).device.capabilities(nothing));
  }
  return found;
}

/** Starts the engine, if no model has, and tries each back end. Nothing is sent anywhere. */
export async function capabilities(): Promise<Capabilities> {
  const { navigator = {} } = globalThis as { navigator?: object };
  const apis = { webnn: 'ml' in navigator };
  if (!hasSimd()) return { ...(await withoutEngine()), ...apis } as Capabilities;
  const connection = await connect();
  try {
    const noWorker = isNode
      ? 'Under Node the engine runs on the calling thread.'
      : "No worker can start on this page, so the engine runs on the page's thread in short slices.";
    const { isLocal } = connection;
    return {
      ...(await connection.host.capabilities()),
      worker: !isLocal,
      workerReason: isLocal ? noWorker : null,
      ...apis,
    } as Capabilities;
  } finally {
    await connection.release();
  }
}
