// What `convlet train --watch` and its viewer page say to each other, beside the channel's own messages.
import type { Prediction } from '../../types.js';

/** A drawn or dropped probe is scaled down to this, which bounds a viewer's messages. */
export const LARGEST_PROBE_SIDE = 256;

/** A sample by its index, or RGBA pixels in base64. */
export type Probe = { type: 'sample'; index: number } | { type: 'pixels'; width: number; height: number; rgba: string };

/** Its numbers are indices into the frame's pictures. */
export interface WatchCaption {
  steps: number;
  predictions: Prediction[];
  layers: { name: string; filters?: number; maps?: number }[];
  /** Layers that are too large to show. */
  omitted: number;
  samples: number;
  /** Absent for a probe that came from the viewer. */
  sample?: { index: number; label?: string; picture?: number };
  /** Why the latest probe was refused. */
  problem?: string;
}

/** The WebSocket's close code when training is over, after which the viewer does not reconnect. */
export const TRAINING_ENDED = 1000;
