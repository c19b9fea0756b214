// What the package must know of a family of detectors.
import type { FloatTensor, Preprocessing } from '../../types.js';

/** The corners are in the pixels of the model's input. */
export interface Candidate {
  index: number;
  score: number;
  corners: [left: number, top: number, right: number, bottom: number];
}

export type Size = readonly [height: number, width: number];

export interface Family {
  /** For messages. */
  summary: string;
  preprocessing: Preprocessing;
  /** For a model that leaves it free. */
  size: Size;
  /** An image is stretched, or keeps its proportions at this place on a grey canvas. */
  imageFit: 'stretch' | 'topLeft' | 'centre';
  threshold: number;
  maxOverlap: number;
  /** For a family that always has the same classes. */
  labels?: readonly string[];
  /** The number of classes, or 0 if outputs of these shapes are not this family's. */
  classes(shapes: number[][], size: Size): number;
  /** Whether outputs of the right shapes, for a blank image, also have values that this family could give. */
  isPlausible(outputs: FloatTensor[], size: Size): boolean;
  decode(outputs: FloatTensor[], size: Size, threshold: number): Candidate[];
}

/** With room for the rounding of half floats. */
export const isProbability = (value: number): boolean => value > -0.01 && value < 1.01;
