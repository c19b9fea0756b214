// The types of 'convlet/live'.
import type { EpochResult, FloatTensor, ImageSource, Prediction, Tensor } from '../types.js';

export interface Pacing {
  /** The most frames to make in a second, from 0.1 to 1000. Default 60. */
  maxFps: number;
  /** How many frames may be sent beyond the one that awaits confirmation, up to 64; 0 waits for each. Default 2. */
  maxBufferedFrames: number;
}

export interface Spread {
  mean: number;
  min: number;
  max: number;
}

/** Taken at the viewer, since the view began or its measures were reset. A figure with no sample yet is null. */
export interface Measures {
  /** Frames shown in a second. `min` and `max` are measured over intervals of half a second. */
  fps: Spread | null;
  /** From beginning to make a frame to having shown it. */
  presentationDelayMs: Spread | null;
  /** From an input to having shown the first frame that reflects it. */
  reactionDelayMs: Spread | null;
  framesSent: number;
  framesShown: number;
  /** Frames that were due, because the state had changed and `maxFps` allowed them, but were not made or not shown. */
  framesSkipped: number;
  /** The parts of the presentation delay: making a frame, packing it for the link, and crossing the link. */
  makeMs: Spread | null;
  encodeMs: Spread | null;
  sendMs: Spread | null;
}

/** Assign to `maxFps` and `maxBufferedFrames` at any time. */
export interface LiveView extends Pacing {
  measures(): Measures;
  resetMeasures(): void;
  /** No callback is called after this. */
  close(): void;
}

export interface LiveOptions extends Partial<Pacing> {
  /** Gets what a frame, an input or a callback throws; the view goes on. Default: `console.error`. */
  onError?: (error: unknown) => void;
}

export interface LayerView {
  name: string;
  /** A convolution's kernel, `[height, width, inputs, filters]`. Null for other layers. */
  filters: FloatTensor | null;
  /** The layer's output for the probe, without the batch: `[height, width, channels]` or `[units]`. Null with no probe. */
  maps: FloatTensor | null;
}

/** The layers and the predictions of a frame all come from the same weights. */
export interface TrainingFrame {
  /** The number of training steps that had been applied to those weights. */
  steps: number;
  layers: LayerView[];
  /** As from `classify`. Empty with no probe, and for a model that gives no single class. */
  predictions: Prediction[];
  /** Every step and epoch that has finished since the previous frame. None is ever left out. */
  losses: { step: number; loss: number }[];
  epochs: EpochResult[];
}

export interface TrainingViewOptions extends LiveOptions {
  /** Called just before the screen is painted. The frame is confirmed when it returns, or its promise settles. */
  onFrame: (frame: TrainingFrame) => unknown;
  probe?: ImageSource | Tensor | null;
  /** Names from `summary`. Default: every layer that was built here, and every imported convolution. */
  layers?: readonly string[];
}

export interface TrainingView extends LiveView {
  /** Cheap to call on every pointer move: only the latest probe is read, shortly after the call. */
  setProbe(probe: ImageSource | Tensor | null): void;
  setLayers(layers: readonly string[]): void;
}

export interface VideoViewOptions<Result> extends LiveOptions {
  /** Called just before the screen is painted. `frame` is the picture that gave the result; it is closed afterwards. */
  onResult: (result: Result, frame: ImageBitmap) => unknown;
}

export interface VideoView extends LiveView {
  /**
   * Runs again even if the video is paused, as after a change of settings. The reaction delay counts from this call.
   */
  refresh(): void;
}
