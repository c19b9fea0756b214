// Tasks: an image goes in, and a result comes out.
import type {
  ImageSource,
  Model,
  ModelOptions,
  ModelSource,
  Pixels,
  Prediction,
  Preprocessing,
  PreprocessingName,
  SourceOptions,
} from '../types.js';

/** An ONNX file that is downloaded once, checked, and then taken from a cache. */
export interface PinnedModel {
  url: string;
  /** 64 hexadecimal digits. */
  sha256: string;
}

export type PretrainedName = 'u2netp' | 'espcn-x3' | 'srvgg-x2' | 'yolox-nano' | 'ultraface' | 'squeezenet';

export interface PretrainedModel extends PinnedModel {
  task: 'removeBackground' | 'upscale' | 'detect' | 'classify';
  /** Of the download. */
  bytes: number;
  /** An SPDX identifier. */
  license: string;
  /** The work and its authors, to be named wherever the model is passed on. */
  credit: string;
}

/** A string that is a `PretrainedName` is never taken for a path or URL. */
export type TaskSource = PretrainedName | PinnedModel | ModelSource;

export interface TaskOptions extends ModelOptions, SourceOptions {
  /** Default: the model's own if it was saved with one, else that of the task's known models. */
  preprocessing?: Preprocessing | PreprocessingName;
  /**
   * Where Node keeps pinned models. Default: `$CONVLET_CACHE`, else `convlet/models` in the user's cache folder.
   * Browsers use the Cache API.
   */
  cacheFolder?: string;
}

export interface LabelledTaskOptions extends TaskOptions {
  /** Default: the model's own, else those of COCO or ImageNet if the number of classes is theirs. */
  labels?: readonly string[];
}

export interface TaskProgress {
  /** Steps, such as tiles. The first call has 0, and the last has `total`. */
  done: number;
  total: number;
}

export interface TaskRunOptions {
  onProgress?: (progress: TaskProgress) => void;
  /** The call then rejects with the signal's reason, and the task stays usable. */
  signal?: AbortSignal;
}

export interface Task<Result, Options extends TaskRunOptions = TaskRunOptions> {
  /** With the task's preprocessing and labels. */
  readonly model: Model;
  /** Pixels are read where they lie: leave them unchanged until the call settles. */
  run(image: ImageSource, options?: Options): Promise<Result>;
  /** Disposes of the model. */
  dispose(): Promise<void>;
}

/** Fit for `new ImageData(data, width, height)`. */
export interface ResultImage extends Pixels {
  data: Uint8ClampedArray<ArrayBuffer>;
}

/** Gives the image at its own size, with the foreground's mask multiplied into its alpha. */
export type BackgroundRemover = Task<ResultImage>;

export interface UpscaleOptions extends TaskRunOptions {
  /** Bytes of working memory for one tile, the whole input and result aside. Default 256 MiB. */
  memoryBudget?: number;
}

export interface Upscaler extends Task<ResultImage, UpscaleOptions> {
  /** A whole number; 1 for a model that only filters. */
  readonly scale: number;
}

export interface DetectOptions extends TaskRunOptions {
  /** The least score. Default 0.3 for YOLOX, 0.7 for UltraFace. */
  threshold?: number;
  /** Of two boxes of one class whose intersection over union is larger, the weaker goes. Default 0.45 and 0.3. */
  maxOverlap?: number;
}

export interface Detection {
  label: string;
  index: number;
  score: number;
  /** In the image's pixels, and within the image. */
  box: { x: number; y: number; width: number; height: number };
}

/** Best first. */
export type Detector = Task<Detection[], DetectOptions>;

export interface ClassifyOptions extends TaskRunOptions {
  /** How many classes to give. Default 5. */
  top?: number;
}

/** Best first. */
export type Classifier = Task<Prediction[], ClassifyOptions>;
