// The user's choices of back end, policy and precision, with which every model of the page is made.
import type { ModelOptions } from 'convlet';
import { Store } from '../state/store.js';

export type EngineOptions = Required<Pick<ModelOptions, 'backend' | 'policy' | 'precision'>>;

export const engineOptions = new Store<EngineOptions>({ backend: 'auto', policy: 'fastest', precision: 'float32' });
