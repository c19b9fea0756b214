// The entry 'convlet/data': readers of data sets as people have them.
export { listParts, readData } from './read.js';
export { streamData } from './stream.js';
export type * from './types.js';
