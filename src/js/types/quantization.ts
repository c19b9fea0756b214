// Making a model of 8-bit integers.
import type { ImageSource, NamedDataset } from './data.js';
import type { Model } from './model.js';

/**
 * Samples as `evaluate` takes them, with or without `targets`; or images; or photos as the trainers of 'convlet/tasks'
 * take them, with or without annotations: a folder, a zip, Files, or what `listPhotos` gave.
 */
export type QuantizationData =
  | (Pick<NamedDataset, 'inputs'> & Partial<NamedDataset>)
  | readonly ImageSource[]
  | string
  | URL
  | Blob
  | Uint8Array
  | ArrayBuffer
  | FileList
  | FileSystemDirectoryHandle
  | { photos: readonly { read(): Promise<Blob> }[] };

export interface QuantizeProgress {
  phase: 'calibrate' | 'search' | 'score';
  /** Of the whole call, from 0 to 1. */
  fraction: number;
}

export interface QuantizeOptions {
  /** Is scored in place of the data. */
  validationData?: QuantizationData;
  /** The most samples to calibrate on. Default: from 32 for large photos to 1,000 for small samples. */
  maxSamples?: number;
  /**
   * How much `outputError` the rounding of activations may cause. Layers are left to compute in floats until it is no
   * more. Default 0.05; 0 makes only the weights integers, and `Infinity` every layer.
   */
  maxError?: number;
  /** Is told of each photo that cannot be used, which is then left out. */
  onUnreadable?: (name: string, error: Error) => void;
  onProgress?: (progress: QuantizeProgress) => void;
  signal?: AbortSignal;
}

export interface QuantizationScore {
  /** `'loss'` is for a model that gives values. */
  name: 'accuracy' | 'map50' | 'meanIou' | 'loss';
  before: number;
  after: number;
  samples: number;
}

export interface QuantizationReport {
  /** Of the saved files, without training state. */
  bytes: { before: number; after: number };
  /** Null if the data have no targets or annotations. */
  score: QuantizationScore | null;
  /** The root mean square of the change in the last layers' results, as a share of their standard deviation. */
  outputError: number;
  /** The convolutions and matrix products with weights, and how many of them compute in integers. */
  layers: { total: number; integer: number };
  /** How many were calibrated on. */
  samples: number;
}

export interface QuantizedModel extends Model {
  readonly quantization: QuantizationReport;
}
