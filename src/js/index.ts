// The package's main entry point. Whatever is exported here is a promise: see docs/development.md.
export { capabilities } from './capabilities.js';
export { checkBackends } from './checkup/index.js';
export { ConvletError, type ErrorCode } from './errors.js';
export { inspect } from './inspect.js';
export { load } from './load.js';
export { presets } from './presets.js';
export { progressive } from './progressive.js';
export { sequential } from './sequential.js';
export type * from './types.js';
