// Where a model's time and memory go.
import type { BackendName } from './model.js';

export interface ProfileOptions {
  /** Default: `'training'`, a whole step, for layers built here; `'inference'` for an imported model. */
  mode?: 'training' | 'inference';
  /** Default 32 for training, 1 for inference. */
  batchSize?: number;
  /** Default: the model's present one. */
  backend?: BackendName;
  /** Whole shapes by input name, for a model with free sizes beside the batch. */
  inputShapes?: Record<string, number[]>;
}

/** For one batch. */
export interface PhaseProfile {
  ms: number;
  /** Of convolutions and matrix products, counted as direct ones. */
  flops: number;
  /** The size of the tensors that it writes. */
  bytes: number;
  /** The size of those that it reads, weights included. */
  readBytes: number;
  /** WebGL's draws, or WebGPU's dispatches. */
  draws: number;
}

/** Fused work, such as an activation after a convolution, counts towards one of the layers that it came from. */
export interface LayerProfile {
  /** A layer's, or `'input'`, `'output'`, `'loss'` or `'optimizer'` for the work around the layers. */
  name: string;
  type: string;
  forward: PhaseProfile;
  backward: PhaseProfile;
  update: PhaseProfile;
}

/** Its totals are those of the layers. A GPU runs one shader at a time here, so real runs are faster than this. */
export interface Profile extends PhaseProfile {
  backend: BackendName;
  mode: 'training' | 'inference';
  batchSize: number;
  layers: LayerProfile[];
  /** What the batch needs at once, since tensors share memory. */
  workingBytes: number;
  /** To and from the back end, for one batch. */
  uploadedBytes: number;
  downloadedBytes: number;
}
