// From TensorFlow's order of a filter's axes, which is [...window, in, out], to ONNX's.
import type { Value } from '../translation/graph.js';
import { axisRange, transpose } from '../translation/layout.js';
import { reshape } from '../translation/shapes.js';

/** It serves a transposed convolution too, for which both swap the last two axes. */
export const planarFilter = (filter: Value): Value =>
  transpose(filter, [-1, -2, ...axisRange(0, filter.shape.length - 2)]);

/** `filter` is [...window, channels, multiplier], with known sizes. */
export const depthwiseFilter = (filter: Value): Value =>
  planarFilter(reshape(filter, [...(filter.shape.slice(0, -2) as number[]), 1, -1]));
