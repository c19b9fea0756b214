// The entry point 'convlet/live'. Whatever is exported here is a promise: see docs/development.md.
export { drawTiles } from './tiles.js';
export { watchTraining } from './training.js';
export type * from './types.js';
export { watchVideo } from './video.js';
