// The entry point 'convlet/live'. Whatever is exported here is public API: see docs/development.md.
export { drawTiles } from './tiles.js';
export { watchTraining } from './training.js';
export type * from './types.js';
export { watchVideo } from './video.js';
