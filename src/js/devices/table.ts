// Every device, under the name that users and the engine call it by. The caller's thread needs only the names, so the
// entries are imports: a page's main bundle then holds none of the devices' code.
import type { BackendName } from '../types.js';
import type { Device } from './device.js';

export type DeviceTable = Record<BackendName, () => Promise<{ device: Device }>>;

export const DEVICES: DeviceTable = {
  wasm: () => import('./wasm.js'),
  webgpu: () => import('./webgpu.js'),
  webgl: () => import('./webgl.js'),
};

/** The device that always works. Work starts on it and falls back to it, and all others are compared with it. */
export const CPU: BackendName = 'wasm';

export const DEVICE_NAMES = Object.keys(DEVICES) as BackendName[];
