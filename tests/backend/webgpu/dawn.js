// Dawn under Node, with its driver watched, for a test file.
import { skipWithoutWebgpu } from '../../support/webgpu.js';
import { watchDriver } from './driver.js';

export const skip = skipWithoutWebgpu();

// As src/js/devices/webgpu.ts does for the adapters that it asks for.
process.env.NODEVICE_SELECT = '1';
export const dawn = skip ? undefined : await import('webgpu');
export const gpu = dawn?.create([]);
export const driver = dawn && watchDriver(dawn.globals);

/** Dawn polls without a pause while it waits, which takes a core from the software driver. This slows that down. */
export async function withoutSpinning(work) {
  const neverSignalled = new Int32Array(new SharedArrayBuffer(4));
  const timer = setInterval(() => Atomics.wait(neverSignalled, 0, 0, 4), 1);
  return work().finally(() => clearInterval(timer));
}
