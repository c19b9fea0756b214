// The calls that learn a task from annotated photos. The recipes are loaded when the first one is made.
import { load } from '../load.js';
import type { Model } from '../types.js';
import { loadClassifier } from './classify.js';
import { loadDetector } from './detect.js';
import { loadSegmenter } from './segment.js';
import type { PhotoSource, PhotoTrainingOptions, Trained } from './training/types.js';
import type { Classifier, Detector, Segmenter } from './types.js';

const recipes = () => import('./training/train.js');

/** Learns one class for each photo, or several tags. */
export async function trainClassifier(
  source: PhotoSource,
  options: PhotoTrainingOptions = {},
): Promise<Trained<Classifier>> {
  return (await recipes()).trainOnPhotos('classifier', source, options, loadClassifier);
}

/** Learns one or more numbers for each photo, which the model's `predict` gives. */
export async function trainRegressor(source: PhotoSource, options: PhotoTrainingOptions = {}): Promise<Trained<Model>> {
  return (await recipes()).trainOnPhotos('regressor', source, options, load);
}

/** Learns boxes around objects. */
export async function trainDetector(
  source: PhotoSource,
  options: PhotoTrainingOptions = {},
): Promise<Trained<Detector>> {
  return (await recipes()).trainOnPhotos('detector', source, options, loadDetector);
}

/** Learns a class for each pixel. */
export async function trainSegmenter(
  source: PhotoSource,
  options: PhotoTrainingOptions = {},
): Promise<Trained<Segmenter>> {
  return (await recipes()).trainOnPhotos('segmenter', source, options, loadSegmenter);
}
