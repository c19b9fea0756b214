// A network as plain data. Names and layouts follow Keras; shapes leave out the batch.
import type { Preprocessing } from './data.js';
import type { ModelTask, PreprocessingName } from './model.js';

/** One number for both axes, or `[height, width]`. */
export type Size2d = number | readonly [number, number];

/** Sizes count for both sides; the long form is `[[top, bottom], [left, right]]`. */
export type Sides = Size2d | readonly [readonly [number, number], readonly [number, number]];

/** `'same'` puts an odd pixel at the bottom and right. */
export type Padding = 'valid' | 'same' | Sides;

/** Softmax acts on the last axis. `'hardSigmoid'` is `0.2 x + 0.5`, clamped; `'gelu'` is the exact form. */
export type Activation =
  | 'linear'
  | 'relu'
  | 'relu6'
  | 'leakyRelu'
  | 'sigmoid'
  | 'tanh'
  | 'silu'
  | 'hardSwish'
  | 'softmax'
  | 'hardSigmoid'
  | 'elu'
  | 'selu'
  | 'gelu'
  | 'softplus'
  | 'softsign'
  | 'mish';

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

export interface KernelOptions extends LayerOptions, ActivationOptions {
  useBias?: boolean;
  /** Default `'glorotUniform'`. `'heUniform'` keeps the size of the values through many layers of ReLUs. */
  kernelInitializer?: 'glorotUniform' | 'heUniform' | 'zeros';
}

export interface ConvolutionOptions extends KernelOptions {
  kernelSize: Size2d;
  strides?: Size2d;
  dilationRate?: Size2d;
  padding?: Padding;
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
export interface DenseLayer extends KernelOptions {
  type: 'dense';
  units: number;
}

export interface NormalizationOptions extends LayerOptions {
  /** Default 1e-5. */
  epsilon?: number;
  /** `false` leaves out the weight `gamma`. */
  scale?: boolean;
  /** `false` leaves out the weight `beta`. */
  center?: boolean;
}

/** Over the last axis. */
export interface LayerNormLayer extends NormalizationOptions {
  type: 'layerNorm';
}

export interface BatchNormLayer extends NormalizationOptions {
  type: 'batchNorm';
  /** The share of a batch's statistics in the running ones. Default 0.1. */
  updateRate?: number;
}

export interface ActivationLayer extends LayerOptions, ActivationOptions {
  type: 'activation';
  activation: Activation;
}

/** A ReLU whose slopes below zero are learnt. They start at 0. */
export interface PReluLayer extends LayerOptions {
  type: 'prelu';
  /** Axes, counted from 1, along which the slope is the same: `[1, 2]` gives one for each of an image's channels. */
  sharedAxes?: readonly number[];
}

/** `x * scale + offset`. Each is one number, or one for each channel. */
export interface RescalingLayer extends LayerOptions {
  type: 'rescaling';
  scale: number | readonly number[];
  offset?: number | readonly number[];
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
  /** `false` makes `'bilinear'` align the pixels' top left corners, as TF.js does. Default `true`, as in Keras. */
  halfPixelCenters?: boolean;
}

/** Resizes an image of a fixed size. It does not smooth what it shrinks. */
export interface ResizingLayer extends LayerOptions {
  type: 'resizing';
  height: number;
  width: number;
  /** Default `'bilinear'`. */
  interpolation?: 'nearest' | 'bilinear';
  /** As in `upSampling2d`. */
  halfPixelCenters?: boolean;
}

export interface PermuteLayer extends LayerOptions {
  type: 'permute';
  /** The input's axes, counted from 1, in their new order. */
  dims: readonly number[];
}

/** Spreads channels over blocks of pixels, in TensorFlow's order. */
export interface DepthToSpaceLayer extends LayerOptions {
  type: 'depthToSpace';
  blockSize: number;
}

export interface ZeroPadding2dLayer extends LayerOptions {
  type: 'zeroPadding2d';
  padding: Sides;
}

export interface Cropping2dLayer extends LayerOptions {
  type: 'cropping2d';
  cropping: Sides;
}

/** Axes of size 1 stretch. `'subtract'` takes two inputs. */
export interface MergeLayer extends LayerOptions, ActivationOptions {
  type: 'add' | 'subtract' | 'multiply' | 'average' | 'maximum' | 'minimum';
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
  | LayerNormLayer
  | ActivationLayer
  | PReluLayer
  | RescalingLayer
  | DropoutLayer
  | FlattenLayer
  | ReshapeLayer
  | PermuteLayer
  | UpSampling2dLayer
  | ResizingLayer
  | DepthToSpaceLayer
  | ZeroPadding2dLayer
  | Cropping2dLayer
  | MergeLayer
  | ConcatenateLayer;

export interface ModelDescription {
  /** `[height, width, channels]`, or `[features]`. Height and width may be `null` if no layer needs to know them. */
  input: readonly (number | null)[];
  layers: readonly Layer[];
  /** An integer in [0, 2^32). Default: a random one, which `model.seed` tells. */
  seed?: number;
  labels?: readonly string[];
  /** Default: the first `fit` settles it. */
  task?: ModelTask;
  /** Default `'unit'`, unless the model first learns from floats that lie outside 0 to 1. */
  preprocessing?: Preprocessing | PreprocessingName;
}

/** New layers on inner tensors of a model. */
export interface HeadDescription {
  /** The name of a layer or an ONNX tensor, or several under names of your choice. All that follows them is dropped. */
  at: string | Readonly<Record<string, string>>;
  /** They see the tensors channels-last: a single one under the name `'input'`, and several under their keys. */
  layers: readonly Layer[];
  /** The new model's input size, for a backbone that works at other sizes than its file states, or leaves them free. */
  size?: readonly [height: number, width: number];
  seed?: number;
  labels?: readonly string[];
  /** Default: the first `fit` settles it. */
  task?: ModelTask;
  /** Whether the layers that are kept are frozen. Default `true`. */
  freeze?: boolean;
}
