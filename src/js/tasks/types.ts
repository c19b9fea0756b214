// Tasks: an image goes in, and a result comes out.
import type { Photo } from '../data/photos/types.js';
import type { DataPart } from '../data/types.js';
import type {
  Evaluation,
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
import type { PhotoReadingOptions, PhotoSource } from './training/types.js';

/** A model's file that is downloaded once, checked, and then taken from a cache. */
export interface PinnedModel {
  url: string;
  /** 64 hexadecimal digits. */
  sha256: string;
}

export type PretrainedName = 'u2netp' | 'espcn-x3' | 'srvgg-x2' | 'yolox-nano' | 'ultraface' | 'squeezenet';

export type BackboneName = 'mobilenet-v3' | 'dinov2-small' | 'yolox-nano';

/** A file that can be asked for by name. */
export interface PublishedModel extends PinnedModel {
  /** Of the download. */
  bytes: number;
  /** An SPDX identifier. */
  license: string;
  /** The work and its authors, to be named wherever the model is passed on. */
  credit: string;
}

export interface PretrainedModel extends PublishedModel {
  task: 'removeBackground' | 'upscale' | 'detect' | 'classify';
}

/** A string that is a `PretrainedName` is never taken for a path or URL. */
export type TaskSource = PretrainedName | PinnedModel | ModelSource;

export interface TaskOptions extends ModelOptions, SourceOptions {
  /** Needed unless the file is known by its hash, its metadata or the files beside it, or a `format` is given. */
  preprocessing?: Preprocessing | PreprocessingName;
  /**
   * Where Node keeps pinned models. Default: `$CONVLET_CACHE`, else `convlet/models` in the user's cache folder.
   * Browsers use the Cache API.
   */
  cacheFolder?: string;
}

export interface SizedTaskOptions extends TaskOptions {
  /** What images are resized to, for a model that leaves its input's size free. */
  size?: readonly [height: number, width: number];
}

export interface BackboneOptions extends TaskOptions {
  /**
   * The side of the input, or its height and width. Default 224. The sides are multiples of 32 for MobileNetV3, and of
   * 14 for DINOv2. An ONNX file keeps its own size, and refuses another.
   */
  size?: number | readonly [height: number, width: number];
}

/** COCO's 80 objects, or ImageNet's 1,000 classes, in their usual order. */
export type LabelSetName = 'coco' | 'imagenet';

export interface LabelledTaskOptions extends SizedTaskOptions {
  /** Default: those that the file's hash, its metadata or a config.json beside it tell, else the classes' indices. */
  labels?: readonly string[] | LabelSetName;
}

/** `'u2net'` is U²-Net's whole recipe. The others say only what the first output holds. */
export type MaskFormat = 'u2net' | 'probabilities' | 'logits';

export interface BackgroundRemoverOptions extends SizedTaskOptions {
  format?: MaskFormat;
}

/** A family of detectors: how an image goes in, and how the outputs become boxes. */
export type DetectorFormat =
  | 'yolov5'
  | 'yolov8'
  | 'yolo-end2end'
  | 'yolov7-end2end'
  | 'yolox'
  | 'yolox-decoded'
  | 'detr'
  | 'rt-detr'
  | 'rt-detr-ultralytics'
  | 'deim'
  | 'ssd'
  | 'ultraface';

export interface DetectorOptions extends LabelledTaskOptions {
  format?: DetectorFormat;
  /** For a YOLO pose model without its metadata: the number of keypoints, and 3 if each has a score or else 2. */
  keypointShape?: readonly [count: number, fields: 2 | 3];
}

export interface ClassifierOptions extends LabelledTaskOptions {
  /** How an image of other proportions than the model's input is fitted: by its middle, or as a whole. */
  resize?: 'crop' | 'stretch';
  /** For a file of logits: one class (the default), or tags that each have their own probability. */
  task?: 'class' | 'tags';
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
  /** Takes the image as it is at the call, so its buffer may be refilled at once. */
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
  /** The least score. Default: the format's. */
  threshold?: number;
  /** Of two boxes of one class whose intersection over union is larger, the weaker goes. Default: the format's. */
  maxOverlap?: number;
}

/** In the image's pixels, and within the image. */
export interface Keypoint {
  x: number;
  y: number;
  /** How sure the model is that the point can be seen, if it tells. */
  score?: number;
}

/** Covers an object's box, rounded to whole pixels of the image. */
export interface ObjectMask {
  x: number;
  y: number;
  width: number;
  height: number;
  /** Row by row: 1 on the object, and else 0. */
  data: Uint8Array;
}

export interface Detection {
  label: string;
  index: number;
  score: number;
  /** In the image's pixels, and within the image. */
  box: { x: number; y: number; width: number; height: number };
  /** From a model that segments its objects. */
  mask?: ObjectMask;
  /** From a model for poses, in the model's order. */
  keypoints?: Keypoint[];
}

/** Best first. */
export interface Detector extends Task<Detection[], DetectOptions> {
  /** COCO's mean average precision. Here the default `threshold` is 0.01. */
  evaluate(
    source: PhotoSource,
    options?: PhotoEvaluateOptions<Detection[]> & DetectOptions,
  ): Promise<DetectorEvaluation>;
}

export interface ClassifyOptions extends TaskRunOptions {
  /** How many classes to give. Default 5. */
  top?: number;
}

/** Best first. */
export interface Classifier extends Task<Prediction[], ClassifyOptions> {
  /** The vector that the last layer sees. Similar photos have vectors that point the same way. */
  embed(image: ImageSource, options?: TaskRunOptions): Promise<Float32Array>;
  evaluate(source: PhotoSource, options?: PhotoEvaluateOptions<Prediction[]>): Promise<ClassifierEvaluation>;
}

export interface SegmenterOptions extends LabelledTaskOptions {
  /** What a model with one channel gives, if it does not end in a sigmoid. */
  format?: 'probabilities' | 'logits';
}

export interface Segmentation {
  /** An index into `labels` for each pixel of the image, row by row. 0 is the background. */
  mask: Uint8Array;
  width: number;
  height: number;
  labels: string[];
}

export interface Segmenter extends Task<Segmentation> {
  evaluate(source: PhotoSource, options?: PhotoEvaluateOptions<Segmentation>): Promise<SegmenterEvaluation>;
}

export interface PhotoEvaluateOptions<Result = unknown> extends TaskRunOptions, PhotoReadingOptions {
  /** Default: the test part, or else the validation part, or else all photos. */
  part?: DataPart;
  /** Gets what `run` gave for each photo. A returned promise is awaited. */
  onResult?: (photo: Photo, result: Result) => unknown;
}

export interface PhotoEvaluation {
  /** The part that was scored, if the source states any. */
  part?: DataPart;
  photos: number;
}

export interface ClassifierEvaluation extends PhotoEvaluation, Pick<Evaluation, 'accuracy' | 'confusion' | 'classes'> {}

/** A class without a true box has NaN, and does not count towards the means. */
export interface DetectorEvaluation extends PhotoEvaluation {
  /** The mean over the overlaps from 0.5 to 0.95. */
  map: number;
  map50: number;
  map75: number;
  /** `support` counts the true boxes. */
  classes: { label: string; support: number; ap: number; ap50: number }[];
}

/** A class that is in neither the true nor the found masks has NaN, and does not count towards the mean. */
export interface SegmenterEvaluation extends PhotoEvaluation {
  /** The mean over the classes, the background included, of their intersection over union. */
  meanIou: number;
  /** The share of the pixels that are right. */
  accuracy: number;
  /** `support` counts the true pixels. */
  classes: { label: string; support: number; iou: number }[];
}
