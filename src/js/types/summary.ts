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

export interface SummaryOptions {
  /** For `trainingBytes`. Default 32. */
  batchSize?: number;
  /** Whole shapes by input name, for a model with free sizes beside the batch. */
  inputShapes?: Record<string, number[]>;
}

export interface Summary {
  layers: LayerSummary[];
  parameters: number;
  trainableParameters: number;
  flops: number;
  weightBytes: number;
  /** The working memory on wasm for one sample. */
  inferenceBytes: number;
  /** The working memory and optimiser state of a training step on wasm; null if the model cannot be trained as it is. */
  trainingBytes: number | null;
}
