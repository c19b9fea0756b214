// What `inspect` tells about a model file.
import type { SourceOptions, TensorInfo } from './model.js';

export interface InspectOptions extends SourceOptions {
  /** Whole shapes by input name, for `run`. Without one, a free first axis counts as 1. */
  inputShapes?: Record<string, number[]>;
}

export interface TypedTensorInfo extends TensorInfo {
  /** As in NumPy: `'float32'`, `'int64'`, `'bool'`. */
  type: string;
}

/** A reason why a model cannot run. `node` and `operator` are null if the fault lies with no node. */
export interface Obstacle {
  node: string | null;
  operator: string | null;
  reason: string;
}

export interface RunEstimate {
  inputShapes: Record<string, number[]>;
  /** Of convolutions and matrix products, at two for each multiply-add. */
  flops: number;
  /** On wasm, with inputs and outputs, without weights. */
  workingBytes: number;
  /** The share of the FLOPs that WebGL can take on this device; the rest would run on wasm. Null without WebGL. */
  webglShare: number | null;
  /** The same for WebGPU. */
  webgpuShare: number | null;
}

export interface Inspection {
  /** Whether `unsupported` is empty. */
  supported: boolean;
  unsupported: Obstacle[];
  /** 0 for a model of another format that cannot be translated. Only `unsupported` then tells anything. */
  opset: number;
  /** How many nodes have each operator. */
  operators: Record<string, number>;
  inputs: TypedTensorInfo[];
  outputs: TypedTensorInfo[];
  /** Of inputs, outputs and stored tensors. */
  dataTypes: string[];
  /** Of all stored tensors, in the file's types. */
  weightBytes: number;
  /** Null if the model is not supported, a size is not known, or an input's values decide a shape. */
  run: RunEstimate | null;
}
