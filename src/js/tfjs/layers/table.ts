// The table of Keras's layer classes.
import { ACTIVATIONS } from './activations.js';
import { FEATURES } from './features.js';
import { MERGES } from './merges.js';
import { RECURRENT } from './recurrent.js';
import { SHAPES } from './shapes.js';
import { WINDOWS } from './windows.js';

export const LAYER_READERS = new Map(
  Object.entries({ ...ACTIVATIONS, ...FEATURES, ...MERGES, ...RECURRENT, ...SHAPES, ...WINDOWS }),
);
