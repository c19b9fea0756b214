// The device, the choice of a back end, memory, and models that adapt to the device.
import type { ImageSource, Tensor } from './data.js';
import type { BackendName, Model, Prediction } from './model.js';

/**
 * - `'fastest'`: the most images a second.
 * - `'lowLatency'`: back ends are compared on one job at a time, a GPU gets no work ahead, and an idle model keeps its
 *   working memory.
 * - `'lowPower'`: half the threads and at most two, a pause after each stretch of training, and the low-power GPU.
 */
export type Policy = 'fastest' | 'lowLatency' | 'lowPower';

export type DeviceClass = 'discrete' | 'integrated' | 'mobile' | 'software' | 'unknown';

export interface BackendCapabilities {
  /** Whether it starts and gives the known answers. If not, `reason` says why. */
  available: boolean;
  reason: string | null;
  /** The ONNX operators that run there. Under WebGL, the others run on wasm within the same job, as do integers. */
  operators: string[];
  opsets: { oldest: number; newest: number };
  /** The types that tensors can be stored in. WebGL's are tested by rendering and reading back. */
  numberTypes: { float32: boolean; float16: boolean };
}

export interface WasmCapabilities extends BackendCapabilities {
  simd: boolean;
  relaxedSimd: boolean;
  /** How many a model gets by default. If threads are lacking, `threadsReason` says why. */
  threads: number;
  threadsReason: string | null;
}

export interface WebglCapabilities extends BackendCapabilities {
  /** 2, 1 or 0 for none. Convlet needs 2. */
  version: number;
  vendor: string | null;
  renderer: string | null;
  /** Judged from the renderer's name. It plays no part in the choice of a back end. */
  deviceClass: DeviceClass;
  /** `renderTargets` counts the float32 targets that one draw can really write. */
  limits: { textureSize: number; arrayLayers: number; renderTargets: number } | null;
}

export interface WebgpuCapabilities extends BackendCapabilities {
  /** As far as the browser tells them. */
  vendor: string | null;
  architecture: string | null;
  description: string | null;
  /** Judged from those. */
  deviceClass: DeviceClass;
  /** Those that the device was opened with, such as `'shader-f16'` and `'timestamp-query'`. */
  features: string[];
  /** A tensor of more than `bindingBytes` is left to wasm. The other two are for one dispatch. */
  limits: { bindingBytes: number; storageBuffers: number; workgroups: number } | null;
}

export interface Capabilities {
  wasm: WasmCapabilities;
  webgpuDetails: WebgpuCapabilities;
  webgl: WebglCapabilities;
  /** Whether the engine runs in a worker. If not, `workerReason` says why. */
  worker: boolean;
  workerReason: string | null;
  /** Whether the browser has the API; under Node, whether it works. `webgpuDetails.available` says if it can be used. */
  webgpu: boolean;
  /** Whether the browser has this API. Convlet does not use it. */
  webnn: boolean;
}

/** A kind of work, for when there are no data yet. */
export interface JobOptions {
  /** Default: `'inference'` for `warmUp`, otherwise `'training'`. */
  mode?: 'training' | 'inference';
  /** Default 32 for training, 1 for inference. */
  batchSize?: number;
  /** Whole shapes by input name, for a model with free sizes beside the batch. */
  inputShapes?: Record<string, number[]>;
}

export type AdviceOptions = Omit<JobOptions, 'batchSize'>;

export interface BatchAdvice {
  /** The smallest that came within a tenth of the best speed. */
  batchSize: number;
  imagesPerSecond: number;
}

export interface Hint {
  layer: string;
  backend: BackendName;
  /** Of the profiled time, in 0..1. */
  share: number;
  message: string;
}

export interface Advice {
  /** Null for a back end that cannot run the model, or is too slow to measure. */
  batchSizes: Record<BackendName, BatchAdvice | null>;
  /** On the back end in use, costliest first. */
  hints: Hint[];
}

/** In bytes, for one model. `Infinity` lifts a limit. */
export interface MemoryLimits {
  /** A job that would take the model past this is refused. From 80% on, `'memorywarning'` fires. */
  budget?: number;
  /** The most that is kept between jobs for reuse. */
  poolLimit?: number;
}

export interface MemoryReport {
  /** This model's weights, optimiser state and compiled graphs, and the working memory of a job under way. */
  liveBytes: number;
  /** What it keeps between jobs for reuse. */
  pooledBytes: number;
  /** The most that the two have come to, plus the file once the model has been saved. */
  peakBytes: number;
  /** Of all models together: what is allocated in wasm's memory, in WebGL's textures and in WebGPU's buffers. */
  heapBytes: number;
  textures: number;
  textureBytes: number;
  buffers: number;
  bufferBytes: number;
}

/** The events `'contextlost'` and `'memorywarning'`. The message is fit to show to a user. */
export type NoticeEvent = CustomEvent<{ message: string }>;

export interface ProgressiveOptions {
  /** The longest that one prediction may take. */
  frameBudgetMs: number;
  /** As in `JobOptions`, for every candidate. */
  inputShapes?: Record<string, number[]>;
}

export interface CandidateReport {
  /** `'skipped'`: it was not timed, since the times of others had settled the matter. */
  state: 'waiting' | 'fits' | 'tooSlow' | 'failed' | 'skipped';
  latencyMs: number | null;
  error: Error | null;
}

/** Answers with the heaviest candidate so far that meets the budget. A swap fires `'modelchange'`. */
export interface ProgressiveModel extends EventTarget {
  /** It is disposed when a better one takes over, so do not keep it. */
  readonly model: Model;
  /** Its place among the candidates. */
  readonly index: number;
  readonly candidates: CandidateReport[];
  /** Resolves when no more swaps will come. If even the lightest is too slow, it stays in use. */
  readonly settled: Promise<{ meetsBudget: boolean }>;
  run(inputs: Record<string, Tensor>): Promise<Record<string, Tensor>>;
  classify(image: ImageSource | Tensor): Promise<Prediction[]>;
  dispose(): Promise<void>;
}
