// The readers of annotations, which are loaded when a source has photos.
export { annotationIn, partsOfAnnotated } from './annotated.js';
export { photoSetOf } from './photo-set.js';
export { readAnnotated } from './tensors.js';
