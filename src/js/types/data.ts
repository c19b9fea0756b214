// Tensors, images and data sets, as they cross the API.

/** Row-major values. Float16 results come as `Float32Array`, booleans as `Uint8Array`. */
export interface Tensor {
  data: Float32Array | Uint8Array | Uint8ClampedArray | Int32Array | BigInt64Array;
  shape: number[];
}

/** An input whose data are a `Float16Array`, declared so that it needs none of TypeScript's newest libraries. */
export interface HalfTensor {
  data: ArrayLike<number> & { readonly [Symbol.toStringTag]: 'Float16Array' };
  shape: number[];
}

export interface FloatTensor extends Tensor {
  data: Float32Array;
}

/** RGBA bytes, row by row, not premultiplied. An `ImageData` is one. */
export interface Pixels {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

/** A canvas, image, bitmap, video or video frame; pixels; or an encoded file as a Blob, bytes, a URL or a path. */
export type ImageSource = CanvasImageSource | Pixels | Blob | Uint8Array | ArrayBuffer | URL | string;

/**
 * Class indices or label names, one for each sample; or a tensor whose first axis counts the samples: class indices
 * for each pixel, a 0 or 1 for each tag, or the values that a regression should give; or the images that the model
 * should give. Strings are paths or URLs only if the `targetKind` is `'pixels'`.
 */
export type Targets = ArrayLike<number> | BigInt64Array | readonly string[] | Tensor | readonly ImageSource[];

/**
 * What a set's targets are: a class for each sample or pixel, a yes or no for each of several tags, numbers to
 * predict, the pixels of a picture to predict, or boxes around objects, which only `trainDetector` can learn.
 */
export type TargetKind = 'classes' | 'tags' | 'values' | 'pixels' | 'boxes';

export interface Dataset {
  /**
   * A tensor of shape `[count, ...model input]`, or images. Bytes are pixels and pass through the model's
   * preprocessing; floats are used as they are. Images are resized to the model's input.
   */
  inputs: Tensor | readonly ImageSource[];
  targets: Targets;
  /** The names of the classes or tags that `targets` counts. They are matched by name to the model's labels, if it has any. */
  labels?: readonly string[];
  /** Settles the model's task and loss where `fit` is given no `loss`. `readData` sets it if the files show it. */
  targetKind?: TargetKind;
  /** A factor of 0 or more on each sample's loss. The sum is still divided by the count, and accuracy is not weighted. */
  sampleWeights?: ArrayLike<number>;
}

/** A data set for a model with several inputs or outputs. `labels` and `targetKind` describe the first output. */
export interface NamedDataset extends Omit<Dataset, 'inputs' | 'targets'> {
  /** By the names of the model's inputs. */
  inputs: Dataset['inputs'] | Record<string, Dataset['inputs']>;
  /** By the names of the outputs that the losses read. */
  targets: Targets | Record<string, Targets>;
}

/**
 * Data in memory, or in pieces of any size for data that does not fit. The pieces are read once an epoch, so give a
 * function that starts them anew unless the iterable can be read again.
 */
export type DataSource = NamedDataset | AsyncIterable<NamedDataset> | (() => AsyncIterable<NamedDataset>);

/** How RGB or grey bytes become the model's input: `(pixel * scale - mean) / std`, in `channelOrder`. */
export interface Preprocessing {
  scale: number;
  /** One number, or one for each channel in the model's order. Default 0. */
  mean?: number | number[];
  /** One number, or one for each channel in the model's order. Default 1. */
  std?: number | number[];
  /** Default `'rgb'`. */
  channelOrder?: 'rgb' | 'bgr';
  /** Needed only where the input's shape leaves the channel axis in doubt. */
  layout?: 'nhwc' | 'nchw';
}
