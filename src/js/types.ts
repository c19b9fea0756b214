// Every public type of the main entry point.
export type * from './types/checkup.js';
export type * from './types/data.js';
export type * from './types/device.js';
export type * from './types/inspection.js';
export type * from './types/layers.js';
export type * from './types/losses.js';
export type * from './types/model.js';
export type * from './types/profile.js';
export type * from './types/quantization.js';
export type * from './types/summary.js';
export type * from './types/training.js';
