// What the package must know of an architecture to build its graph around a file's weights.
import type { GraphWriter } from '../../graph-writer.js';

export type Size = readonly [height: number, width: number];

/** A file's tensors by name. Both refuse one that is missing. */
export interface Weights {
  shapeOf(name: string): readonly number[];
  /** Also refuses another shape. */
  take(name: string, shape: readonly number[]): Float32Array;
}

export interface Architecture {
  /** For messages. */
  title: string;
  /** The sides of an image are multiples of this. */
  sideStep: number;
  /** A tensor by which a file is recognised. Whatever stands before this name is a prefix, as in a classifier's file. */
  marker: string;
  /** The tensors that the graph does not need. Any other that it leaves unused shows another architecture. */
  unused: RegExp;
  /** Settings that no tensor shows. A config.json that has one of these keys must give it this value. */
  config: Record<string, string | number>;
  /** Another architecture with the very same tensors. Then config.json must give every one of those settings. */
  twin?: string;
  /** Writes all that follows `image`, which is [batch, 3, height, width], and declares the output. */
  write(graph: GraphWriter, image: string, weights: Weights, size: Size): void;
}
