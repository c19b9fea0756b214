// The entry point 'convlet/tasks'. Whatever is exported here is public API: see docs/development.md.
export { loadBackbone } from './backbones/load.js';
export { backbones } from './backbones/table.js';
export { loadBackgroundRemover } from './background.js';
export { loadClassifier } from './classify.js';
export { loadDetector } from './detect.js';
export { type DownloadOptions, downloadModel } from './download.js';
export { drawingBackbone, type DrawingOptions } from './drawings.js';
export { isDownloaded } from './pinned.js';
export { readImage } from './pixels.js';
export { pretrained } from './pretrained.js';
export { loadSegmenter } from './segment.js';
export { trainClassifier, trainDetector, trainRegressor, trainSegmenter } from './train.js';
export type * from './training/types.js';
export type * from './types.js';
export { loadUpscaler } from './upscale.js';
