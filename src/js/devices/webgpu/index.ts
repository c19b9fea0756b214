// The executor and its shaders. They are a bundle of their own, which is downloaded only where there is an adapter.
export { Executor, Tiling } from './executor.js';
export { fastestTiling } from './tuning.js';
export { usage } from './workspace.js';
