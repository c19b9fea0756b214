// A model, and what it tells about itself.
import type { DataSource, FloatTensor, HalfTensor, ImageSource, Preprocessing, Tensor } from './data.js';
import type { Advice, AdviceOptions, JobOptions, MemoryLimits, MemoryReport, Policy } from './device.js';
import type { HeadDescription } from './layers.js';
import type { Profile, ProfileOptions } from './profile.js';
import type { QuantizationData, QuantizedModel, QuantizeOptions } from './quantization.js';
import type { Summary, SummaryOptions } from './summary.js';
import type { EvaluateOptions, Evaluation, FitOptions, History, Optimizer } from './training.js';

export type BackendName = 'wasm' | 'webgpu' | 'webgl';

/**
 * What a model's first output stands for.
 * - `'class'`: one class among several.
 * - `'tags'`: a yes or no for each of several tags.
 * - `'values'`: numbers, as in a regression.
 * - `'map'`: an image, with a class or values for each pixel.
 */
export type ModelTask = 'class' | 'tags' | 'values' | 'map';

export interface ModelOptions {
  /** Default `'auto'`. A named back end that cannot start is an error. */
  backend?: 'auto' | BackendName;
  /** The most wasm threads to use. Default: one for each core, up to 8. */
  threads?: number;
  /** `'float16'` stores a GPU's activations as half floats during inference. Default `'float32'`. */
  precision?: 'float32' | 'float16';
  /** Logs to the console what runs, and names the first layer that gives a NaN. Slow. */
  debug?: boolean;
  /** Default `'fastest'`. */
  policy?: Policy;
  /** By default there are none. */
  memory?: MemoryLimits;
}

export interface TensorInfo {
  name: string;
  /** A free dimension is `null`. */
  shape: (number | null)[];
}

export interface Prediction {
  /** The class's index as text, if the model has no labels. */
  label: string;
  index: number;
  probability: number;
}

export interface RunOptions {
  /** Ends a run that goes in stages, such as one with a Loop. The call then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface PredictOptions {
  /** Default 32. */
  batchSize?: number;
  /** `false` takes float images even if their scale is far from that of the training data. */
  checkScale?: boolean;
  signal?: AbortSignal;
}

export interface BackendChoice {
  backend: BackendName;
  /** In plain words. */
  reason: string;
  /**
   * - `'pending'`: a trial runs beside the work, or is about to.
   * - `'measured'`: both were timed on this work.
   * - `'predicted'`: wasm was; WebGL's figure comes from a short probe of the device.
   * - `'remembered'`: either of those, from an earlier model of the same architecture on this device.
   * - `'unavailable'`: WebGL is missing, failed, or was dropped for taking too long.
   */
  basis: 'pending' | 'measured' | 'predicted' | 'remembered' | 'unavailable';
  /** The work that the choice is for. */
  mode: 'training' | 'inference';
  batchSize: number;
  /** With upload and read-back. Null for a back end that was not timed; `reason` says why. */
  imagesPerSecond: Record<BackendName, number | null>;
  /** The same for one batch: a step's time, or an inference's latency. */
  milliseconds: Record<BackendName, number | null>;
  /** Whether a back end's figures come from a short probe of the device, and not from this work. */
  isPredicted: Record<BackendName, boolean>;
  /** WebGL's speed over wasm's. Above 1.5 WebGL is taken, below 0.8 wasm, and in between the work stays where it is. */
  ratio: number | null;
}

export interface BenchmarkOptions extends JobOptions {
  optimizer?: Optimizer;
}

export interface SaveOptions {
  /**
   * `'float16'` stores the weights as half floats, which halves the file. The graph still computes in float32, and a
   * tensor that would be harmed stays so. Default: `'float32'`, unless the model was loaded from a file saved this way.
   */
  precision?: 'float32' | 'float16';
  /**
   * `false` leaves out the optimiser's state, the schedule and the counts of steps and epochs. Default: `true`, unless
   * `precision: 'float16'` is given.
   */
  trainingState?: boolean;
  /** The application's own notes, merged into the present ones in the file. `null` removes a key. */
  metadata?: Record<string, string | null>;
  /** Under Node, also writes the file here. A crash leaves the old file or the new one, never a part. */
  path?: string;
}

/**
 * Calls run in order. During `fit`, all but `fit`, `setWeights`, `setTrainable` and `setPreprocessing` run between two
 * steps.
 *
 * Events: `'backendchange'` and `'choicechange'` follow the properties; `'contextlost'` and `'memorywarning'` are a
 * `NoticeEvent`.
 */
export interface Model extends EventTarget {
  readonly inputs: TensorInfo[];
  readonly outputs: TensorInfo[];
  readonly labels: string[] | null;
  /** Null until it is stated, a `fit` settles it, or the output's shape or closing activation shows it. */
  readonly task: ModelTask | null;
  readonly preprocessing: Preprocessing | null;
  /** If the model learnt to give pictures: how their bytes became its targets. */
  readonly outputPixels: Preprocessing | null;
  readonly metadata: Record<string, string>;
  readonly seed: number;
  /** Whole epochs and steps over the model's life. */
  readonly trained: { epochs: number; steps: number };
  /** Where the latest job ran. A change fires `'backendchange'`. */
  readonly backend: BackendName;
  /** Each back end's share of that job's FLOPs. */
  readonly placement: Record<BackendName, number>;
  /** The wasm threads in use. */
  readonly threads: number;
  readonly policy: Policy;
  /** The choice of a back end for the latest job or benchmark, if there was one to make. */
  readonly choice: BackendChoice | null;

  fit(data: DataSource, options?: FitOptions): Promise<History>;
  evaluate(data: DataSource, options?: EvaluateOptions): Promise<Evaluation>;
  /** The graph's outputs, with no preprocessing and no added softmax. */
  run(inputs: Record<string, Tensor | HalfTensor>, options?: RunOptions): Promise<Record<string, Tensor>>;
  /**
   * The first output, with no added softmax, for one or many images or samples. These are treated as in `fit`, and the
   * result's first axis counts them.
   */
  predict(
    inputs: ImageSource | Tensor | HalfTensor | readonly (ImageSource | Tensor | HalfTensor)[],
    options?: PredictOptions,
  ): Promise<FloatTensor>;
  /**
   * Every class or tag, best first. The probabilities of classes sum to 1; each tag has its own. A tensor holds one
   * sample, with or without the batch axis.
   */
  classify(image: ImageSource | Tensor | HalfTensor): Promise<Prediction[]>;
  /** The outputs of the named layers or ONNX tensors, by default of all layers. The input is treated as in `fit`. */
  activations(input: ImageSource | Tensor, names?: readonly string[]): Promise<Record<string, FloatTensor>>;

  summary(options?: SummaryOptions): Promise<Summary>;
  /** Times each layer, on made-up data. Weights and random state stay as they are. */
  profile(options?: ProfileOptions): Promise<Profile>;
  /** By `layer/role`, as in `conv2d_0/kernel`, in Keras's layouts. */
  getWeights(): Promise<Record<string, FloatTensor>>;
  /** Sets the weights that are named; if one does not fit, none is set. */
  setWeights(weights: Record<string, Tensor>): Promise<void>;
  /** Freezes or thaws the named layers, by default all. */
  setTrainable(trainable: boolean, layers?: readonly string[]): Promise<void>;
  /** States how pixels become the model's input from now on. */
  setPreprocessing(preprocessing: Preprocessing | PreprocessingName): Promise<void>;
  /** A new model: this one up to a tensor, then new layers. This one is unchanged. */
  withHead(head: HeadDescription): Promise<Model>;
  /** A new model of 8-bit integers, calibrated on the data. This one is unchanged. */
  quantize(data: QuantizationData, options?: QuantizeOptions): Promise<QuantizedModel>;

  /** Times the work anew on each back end; `'auto'` then goes by the result. Weights and random state stay as they are. */
  benchmark(options?: BenchmarkOptions): Promise<BackendChoice>;
  /** Chooses a back end for such work and compiles it there, so that the first real call need not. */
  warmUp(options?: JobOptions): Promise<void>;
  /** Measures batch sizes on each back end, and profiles the one in use. It takes a few seconds. */
  advise(options?: AdviceOptions): Promise<Advice>;
  /** Later work runs there, also that of a `fit` under way, with weights and optimiser state intact. */
  setBackend(backend: 'auto' | BackendName): Promise<void>;
  /** Also during a `fit`. */
  setPolicy(policy: Policy): Promise<void>;
  memory(): Promise<MemoryReport>;
  /** A limit that is left out stays as it is. A `fit` under way is not held to a new budget. */
  setMemoryLimits(limits: MemoryLimits): Promise<void>;
  /** Frees the memory, also on a GPU, that are kept between runs. A model that stays idle does so by itself. */
  releaseMemory(): Promise<void>;

  /** An ONNX file. */
  save(options?: SaveOptions): Promise<Uint8Array>;
  dispose(): Promise<void>;
}

/**
 * An ONNX or TFLite file, a TF.js `model.json`, or a zip with one: as bytes, a Blob or a URL; under Node as a path, also that of its folder; or
 * with its weight files as a list of Files, such as a file picker gives.
 */
export type ModelSource = Uint8Array | ArrayBuffer | Blob | URL | string | Iterable<File> | ArrayLike<File>;

/** Of one file; a model may have several, which are read one after the other. */
export interface LoadProgress {
  file: string;
  /** In bytes. */
  loaded: number;
  /** Null if the server does not tell. */
  total: number | null;
}

export interface SourceOptions {
  /** Called as a URL or path is read. */
  onProgress?: (progress: LoadProgress) => void;
  /** The call then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/**
 * - `'imagenet'`: RGB from 0 to 1, less ImageNet's mean, over its deviation, as in torchvision and timm.
 * - `'caffe'`: BGR from 0 to 255, less ImageNet's mean, as in Caffe and in Keras's ResNet50 and VGG.
 * - `'unit'`: RGB from 0 to 1.
 * - `'signed'`: RGB from -1 to 1, as in Keras's MobileNet and Inception.
 * - `'bytes'`: RGB from 0 to 255, for a model that scales its input itself.
 */
export type PreprocessingName = 'imagenet' | 'caffe' | 'unit' | 'signed' | 'bytes';

export interface LoadOptions extends ModelOptions, SourceOptions {
  /** Needed before pixels or images go into a model that was not saved with any. */
  preprocessing?: Preprocessing | PreprocessingName;
  labels?: readonly string[];
  /** For a model that does not show it, such as one whose logits are tags. */
  task?: ModelTask;
  /** For shuffling and dropout, in a model that was not saved with a seed. */
  seed?: number;
  /** Reads the file as plain ONNX: its checksum, labels and training state are ignored. */
  plain?: boolean;
}
