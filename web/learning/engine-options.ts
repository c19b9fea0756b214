// The user's choices of back end, policy and precision, with which every model of the page is made. They are
// remembered over a reload.
import type { ModelOptions } from 'convlet';
import { Store } from '../state/store.js';

export type EngineOptions = Required<Pick<ModelOptions, 'backend' | 'policy' | 'precision'>>;

const KEY = 'convlet-engine-options';

const BACKENDS: EngineOptions['backend'][] = ['auto', 'wasm', 'webgpu', 'webgl'];

export const POLICIES: Record<EngineOptions['policy'], string> = {
  fastest: 'Fastest',
  lowLatency: 'Low latency',
  lowPower: 'Low power',
};
export const PRECISIONS: Record<EngineOptions['precision'], string> = {
  float32: 'Full (float32)',
  float16: 'Half (float16)',
};

function readStored(): Record<string, unknown> {
  try {
    return Object(JSON.parse(localStorage.getItem(KEY) ?? '{}')) as Record<string, unknown>;
  } catch {
    // The browser forbids storage, or the entry is damaged.
    return {};
  }
}

const stored = readStored();

const oneOf = <Key extends string>(choices: Record<Key, string>, value: unknown): Key | undefined =>
  (Object.keys(choices) as Key[]).find((key) => key === value);

/** A GPU may be gone by now, so it is taken up only once `watchDevice` has seen it work. */
export const rememberedBackend = BACKENDS.find((name) => name === stored.backend) ?? 'auto';

export const engineOptions = new Store<EngineOptions>({
  backend: rememberedBackend === 'wasm' ? 'wasm' : 'auto',
  policy: oneOf(POLICIES, stored.policy) ?? 'fastest',
  precision: oneOf(PRECISIONS, stored.precision) ?? 'float32',
});

engineOptions.subscribe(() => {
  try {
    localStorage.setItem(KEY, JSON.stringify(engineOptions.value));
  } catch {
    // Where storage is forbidden or full, the choices hold until the page is closed.
  }
});
