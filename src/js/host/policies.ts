// What each policy changes.
import type { Policy } from '../types.js';

export interface PolicyRules {
  /** The threads to use, of those that the model may have. */
  threads(most: number): number;
  /** Whether further steps are queued on a GPU while it works on one. */
  queuesAhead: boolean;
  /** The pause after a stretch of training, as a share of its length. */
  rest: number;
  lowPowerGpu: boolean;
  freesMemoryWhenIdle: boolean;
}

const fastest: PolicyRules = {
  threads: (most) => most,
  queuesAhead: true,
  rest: 0,
  lowPowerGpu: false,
  freesMemoryWhenIdle: true,
};

export const POLICIES: Record<Policy, PolicyRules> = {
  fastest,
  lowLatency: { ...fastest, queuesAhead: false, freesMemoryWhenIdle: false },
  lowPower: { ...fastest, threads: (most) => Math.min(Math.ceil(most / 2), 2), rest: 0.5, lowPowerGpu: true },
};
