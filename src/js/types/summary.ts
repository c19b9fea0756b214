// What `summary` tells about a model's layers.

export interface LayerSummary {
  name: string;
  /** The layer's type, or an imported node's operator. */
  type: string;
  /** Without the batch for layers built here; an imported node's is as in its file. */
  outputShape: number[];
  /** Running statistics included. */
  parameters: number;
  trainable: boolean;
  /** Of convolutions and matrix products, for one sample, at two for each multiply-add. */
  flops: number;
  /** Of its output for one sample. */
  activationBytes: number;
}

/** A floating-point tensor that the model stores. */
export interface TensorSummary {
  /** In the ONNX file. */
  name: string;
  /** The layer that it belongs to. */
  layer: string;
  /** `fit` trains a weight unless its layer is frozen. A statistic is a batch norm's. A constant never changes. */
  kind: 'weight' | 'statistic' | 'constant';
  /** Its name in `getWeights`; null for a constant. */
  key: string | null;
  shape: number[];
}

export interface SummaryOptions {
  /** For `trainingBytes`. Default 32. */
  batchSize?: number;
  /** Whole shapes by input name, for a model with free sizes beside the batch. */
  inputShapes?: Record<string, number[]>;
}

export interface Summary {
  layers: LayerSummary[];
  /** Weights and statistics, then constants. */
  tensors: TensorSummary[];
  parameters: number;
  trainableParameters: number;
  flops: number;
  weightBytes: number;
  /** The working memory on wasm for one sample. */
  inferenceBytes: number;
  /** The working memory and optimiser state of a training step on wasm; null if the model cannot be trained as it is. */
  trainingBytes: number | null;
}
