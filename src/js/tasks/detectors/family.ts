// What the package must know of a family of detectors.
import type { NetworkFacts } from '../../engine/module.js';
import type { Framing } from '../../model/traits.js';
import type { FloatTensor, Preprocessing } from '../../types.js';
import type { Keypoint } from '../types.js';

export type Corners = [left: number, top: number, right: number, bottom: number];

/** All places are in the pixels of the model's input. The functions are called only for a box that is kept. */
export interface Candidate {
  index: number;
  score: number;
  corners: Corners;
  keypoints?: () => Keypoint[];
  /** `[rows, columns]` across the whole input, and above 0 on the object. */
  maskLogits?: () => FloatTensor;
}

export type Size = readonly [height: number, width: number];

/** What a model shows of itself, for an image of one size. */
export interface Evidence {
  size: Size;
  /** Of the outputs. */
  shapes: number[][];
  /** Of the tensors in the graph, as far as they are known. */
  tensorShapes: Map<string, number[]>;
  facts: NetworkFacts;
  notes: Record<string, string>;
  takesPlanar: boolean;
  keypointShape?: number[];
}

/** Reads the outputs of one model. */
export interface Decoder {
  /** Missing where the outputs list objects, and nothing tells how many classes there are. */
  classes?: number;
  /** For a family that always has the same classes, or has its own place for their names. */
  labels?: readonly string[];
  /** Whether outputs of the right shapes, for a blank image, also have values that this family could give. */
  isPlausible?(outputs: FloatTensor[], size: Size): boolean;
  decode(outputs: FloatTensor[], size: Size, threshold: number): Candidate[];
}

export interface Family {
  /** For messages. */
  summary: string;
  /** Undefined where the family's models differ in it, and the graph does not tell. */
  preprocessing(facts: NetworkFacts): Preprocessing | undefined;
  /** For a model that leaves it free. */
  size: Size;
  /** In place of `size`, for a family whose input follows the image's proportions. */
  framing?: Framing;
  /** An image is stretched, or keeps its proportions at this place on a grey canvas. */
  imageFit: 'stretch' | 'topLeft' | 'centre';
  threshold: number;
  /** 1 where the model leaves no overlaps to suppress. */
  maxOverlap: number;
  /** Set where other tools' outputs look the same and mean something else, so that to fit is never enough. */
  hasLookalikes?: boolean;
  /** Undefined if the outputs' shapes are not this family's. */
  decoderFor(evidence: Evidence): Decoder | undefined;
}

/** With room for the rounding of half floats. */
export const isProbability = (value: number): boolean => value > -0.01 && value < 1.01;

/** What a box's numbers are multiplied by to give pixels. */
export type Unit = readonly [x: number, y: number];

/** Some exports give shares of the input's sides. Those never come near 2, and any box in pixels passes that. */
export const isShare = (value: number): boolean => value < 2;

export const unitOf = (largestValue: number, [height, width]: Size): Unit =>
  isShare(largestValue) ? [width, height] : [1, 1];

export const inPixels = ([left, top, right, bottom]: Iterable<number>, [x, y]: Unit): Corners => [
  left * x,
  top * y,
  right * x,
  bottom * y,
];

export const aroundCentre = ([x, y, width, height]: Iterable<number>): Corners => [
  x - width / 2,
  y - height / 2,
  x + width / 2,
  y + height / 2,
];

/** Views of the runs along the last axis. */
export function rowsOf({ data, shape }: FloatTensor): Float32Array[] {
  const length = shape.at(-1)!;
  return Array.from({ length: data.length / length }, (_, row) => data.subarray(row * length, (row + 1) * length));
}

/** The first wins a tie. */
export const indexOfLargest = (values: Float32Array): number =>
  values.reduce((best, value, at) => (value > values[best] ? at : best), 0);
