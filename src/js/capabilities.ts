// What this device can do.
import { connect } from './bridge/connection.js';
import { hasSimd, NO_SIMD } from './engine/flavours.js';
import { isNode } from './platform.js';
import type { Capabilities } from './types.js';

/** The engine holds both back ends. */
function withoutEngine(): Pick<Capabilities, 'wasm' | 'webgl' | 'worker' | 'workerReason'> {
  const reason = `Convlet's engine cannot start: ${NO_SIMD}.`;
  const nothing = () => ({
    available: false,
    reason,
    operators: [],
    opsets: { oldest: 0, newest: 0 },
    numberTypes: { float32: false, float16: false },
  });
  return {
    wasm: { ...nothing(), simd: false, relaxedSimd: false, threads: 0, threadsReason: reason },
    webgl: { ...nothing(), version: 0, vendor: null, renderer: null, deviceClass: 'unknown', limits: null },
    worker: false,
    workerReason: reason,
  };
}

/** Starts the engine, if no model has, and tries each back end. Nothing is sent anywhere. */
export async function capabilities(): Promise<Capabilities> {
  const { navigator = {} } = globalThis as { navigator?: object };
  const apis = { webgpu: 'gpu' in navigator, webnn: 'ml' in navigator };
  if (!hasSimd()) return { ...withoutEngine(), ...apis };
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
    };
  } finally {
    await connection.release();
  }
}
