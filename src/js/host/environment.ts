// What all models on one engine share.
import type { DeviceRegistry } from '../devices/registry.js';
import type { Engine } from '../engine/engine.js';
import type { TimingCache } from './chooser/timing-cache.js';

export interface Environment {
  engine: Engine;
  devices: DeviceRegistry;
  timings: TimingCache;
  /** Times jobs and trials, in milliseconds. */
  clock: () => number;
}
