// A network as plain data. Names and layouts follow Keras; shapes leave out the batch.

/** One number for both axes, or `[height, width]`. */
export type Size2d = number | readonly [number, number];

/** `'same'` puts an odd pixel at the bottom and right. Sizes pad both sides; the long form is `[[top, bottom], [left, right]]`. */
export type Padding = 'valid' | 'same' | Size2d | readonly [readonly [number, number], readonly [number, number]];

/** Softmax acts on the last axis. */
export type Activation =
  'linear' | 'relu' | 'relu6' | 'leakyRelu' | 'sigmoid' | 'tanh' | 'silu' | 'hardSwish' | 'softmax';

export interface LayerOptions {
  /** Default: the type and the layer's position, as in `conv2d_0`. */
  name?: string;
  /** The names of earlier layers, or `'input'`. Default: the layer before. */
  inputs?: readonly string[];
  /** `false` freezes the layer's weights and statistics. */
  trainable?: boolean;
}

export interface ActivationOptions {
  activation?: Activation;
  /** For `'leakyRelu'`. Default 0.01. */
  negativeSlope?: number;
}

export interface ConvolutionOptions extends LayerOptions, ActivationOptions {
  kernelSize: Size2d;
  strides?: Size2d;
  dilationRate?: Size2d;
  padding?: Padding;
  useBias?: boolean;
}

export interface Conv2dLayer extends ConvolutionOptions {
  type: 'conv2d';
  filters: number;
  groups?: number;
}

export interface DepthwiseConv2dLayer extends ConvolutionOptions {
  type: 'depthwiseConv2d';
  depthMultiplier?: number;
}

export interface Conv2dTransposeLayer extends ConvolutionOptions {
  type: 'conv2dTranspose';
  filters: number;
  groups?: number;
  /** Extra rows and columns at the bottom and right, fewer than the stride. Not with `'same'`. */
  outputPadding?: Size2d;
}

/** Padding does not count towards an average. */
export interface Pool2dLayer extends LayerOptions {
  type: 'maxPool2d' | 'averagePool2d';
  /** Default 2. */
  poolSize?: Size2d;
  /** Default: the pool's size. */
  strides?: Size2d;
  padding?: Padding;
}

export interface GlobalPool2dLayer extends LayerOptions {
  type: 'globalAveragePool2d' | 'globalMaxPool2d';
  /** Gives `[1, 1, channels]` in place of `[channels]`. */
  keepDims?: boolean;
}

/** Acts on the last axis. */
export interface DenseLayer extends LayerOptions, ActivationOptions {
  type: 'dense';
  units: number;
  useBias?: boolean;
}

export interface BatchNormLayer extends LayerOptions {
  type: 'batchNorm';
  /** Default 1e-5. */
  epsilon?: number;
  /** The share of a batch's statistics in the running ones. Default 0.1. */
  updateRate?: number;
}

export interface ActivationLayer extends LayerOptions, ActivationOptions {
  type: 'activation';
  activation: Activation;
}

export interface DropoutLayer extends LayerOptions {
  type: 'dropout';
  rate: number;
}

export interface FlattenLayer extends LayerOptions {
  type: 'flatten';
}

export interface ReshapeLayer extends LayerOptions {
  type: 'reshape';
  /** One size may be -1. */
  targetShape: readonly number[];
}

export interface UpSampling2dLayer extends LayerOptions {
  type: 'upSampling2d';
  /** Default 2. */
  size?: Size2d;
  /** Default `'nearest'`. */
  interpolation?: 'nearest' | 'bilinear';
}

/** Axes of size 1 stretch. */
export interface MergeLayer extends LayerOptions, ActivationOptions {
  type: 'add' | 'multiply';
  inputs: readonly string[];
}

export interface ConcatenateLayer extends LayerOptions {
  type: 'concatenate';
  inputs: readonly string[];
  /** As in Keras, axis 0 is the batch. Default -1, the channels. */
  axis?: number;
}

export type Layer =
  | Conv2dLayer
  | DepthwiseConv2dLayer
  | Conv2dTransposeLayer
  | Pool2dLayer
  | GlobalPool2dLayer
  | DenseLayer
  | BatchNormLayer
  | ActivationLayer
  | DropoutLayer
  | FlattenLayer
  | ReshapeLayer
  | UpSampling2dLayer
  | MergeLayer
  | ConcatenateLayer;

export interface ModelDescription {
  /** `[height, width, channels]`, or `[features]`. Height and width may be `null` if no layer needs to know them. */
  input: readonly (number | null)[];
  layers: readonly Layer[];
  /** An integer in [0, 2^32). Default: a random one, which `model.seed` tells. */
  seed?: number;
  labels?: readonly string[];
}

/** New layers on an inner tensor of a model. */
export interface HeadDescription {
  /** The name of a layer or an ONNX tensor. All that follows it is dropped. */
  at: string;
  /** They see that tensor channels-last, under the name `'input'`. */
  layers: readonly Layer[];
  seed?: number;
  labels?: readonly string[];
  /** Whether the layers that are kept are frozen. Default `true`. */
  freeze?: boolean;
}
