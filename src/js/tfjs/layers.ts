// Translates each Keras layer class to our layers. Defaults are Keras's, which often differ from ours.
import { finite } from '../checks/check.js';
import type { Activation, FloatTensor, Layer, Padding, Sides, Size2d } from '../types.js';
import { type Settings, snakeCase } from './settings.js';

export interface Context {
  settings: Settings;
  /** Of the input, with the batch. */
  rank: number;
  kerasVersion: number;
  /** The layer's next weight, in Keras's order. It may be stored under any of the roles. */
  weight(...roles: string[]): FloatTensor;
}

/** A layer without its name and inputs. */
export interface Step {
  layer: Layer;
  weights?: Record<string, FloatTensor>;
  /** Of the result, if it differs from the input's. */
  rank?: number;
}

/** Each step reads the one before it. */
type Translation = (context: Context) => Step[];

const ACTIVATIONS = new Map<string, Activation>([
  ...(
    [
      'linear',
      'relu',
      'relu6',
      'sigmoid',
      'tanh',
      'softmax',
      'elu',
      'selu',
      'gelu',
      'softplus',
      'softsign',
      'mish',
      'silu',
    ] as const
  ).map((name) => [name, name] as const),
  ['swish', 'silu'],
  ['hard_sigmoid', 'hardSigmoid'],
  ['hard_swish', 'hardSwish'],
  ['hard_silu', 'hardSwish'],
]);

function activationOf({ settings, kerasVersion }: Context): Activation {
  const given = settings.get<unknown>('activation', 'linear');
  const activation = typeof given === 'string' ? ACTIVATIONS.get(snakeCase(given)) : undefined;
  // Keras 3 changed this one's slope, and TF.js did not follow.
  if (!activation || (activation === 'hardSigmoid' && kerasVersion >= 3)) settings.refuse('activation');
  return activation ?? 'linear';
}

function channelsLast(settings: Settings): void {
  settings.allow('data_format', 'channels_last', 'channelsLast');
}

function lastAxisOnly({ settings, rank }: Context): void {
  settings.allow('axis', -1, [-1], rank - 1, [rank - 1]);
}

function paddingOf(settings: Settings): Padding {
  channelsLast(settings);
  settings.allow('padding', 'valid', 'same');
  return settings.get('padding', 'valid');
}

function windowOf(settings: Settings) {
  return {
    kernelSize: settings.get<Size2d>('kernel_size'),
    strides: settings.get<Size2d>('strides', 1),
    dilationRate: settings.get<Size2d>('dilation_rate', 1),
    padding: paddingOf(settings),
  };
}

/** Completes a layer that has a kernel, a bias and an activation. */
function weighted(context: Context, layer: Layer, kernel: FloatTensor): Step {
  context.settings.allow('lora_rank');
  const useBias = context.settings.get('use_bias', true);
  return {
    layer: { ...layer, useBias, activation: activationOf(context) } as Layer,
    weights: { kernel, ...(useBias && { bias: context.weight('bias') }) },
  };
}

function depthwise(context: Context): { layer: Layer; kernel: FloatTensor } {
  const { settings } = context;
  settings.allow('groups', 1);
  const { data, shape } = context.weight('depthwise_kernel', 'kernel');
  const [height, width, channels, multiplier] = shape;
  // TF.js forgets the multiplier when it saves a separable convolution.
  const depthMultiplier = settings.get('depth_multiplier', multiplier);
  return {
    layer: { type: 'depthwiseConv2d', ...windowOf(settings), depthMultiplier },
    kernel: { data, shape: [height, width, 1, channels * multiplier] },
  };
}

function transposedConvolution(context: Context): Step[] {
  const { settings } = context;
  settings.allow('groups', 1);
  settings.allow('dilation_rate', 1, [1, 1]);
  const window = windowOf(settings);
  const along = (size: Size2d, axis: number) =>
    finite(typeof size === 'number' ? size : size?.[axis], 'A kernel size or stride');
  // Keras fills the last stride even where the kernel does not reach.
  const gap = (axis: number) => Math.max(along(window.strides, axis) - along(window.kernelSize, axis), 0);
  if (window.padding === 'same') settings.allow('output_padding');
  const outputPadding =
    window.padding === 'same' ? undefined : settings.get<Size2d>('output_padding', [gap(0), gap(1)]);
  const layer: Layer = { type: 'conv2dTranspose', filters: settings.get('filters'), ...window, outputPadding };
  return [weighted(context, layer, context.weight('kernel'))];
}

function normalising(context: Context) {
  const { settings } = context;
  lastAxisOnly(context);
  const [scale, center] = [settings.get('scale', true), settings.get('center', true)];
  return {
    fields: { epsilon: settings.get('epsilon', 1e-3), scale, center },
    weights: { ...(scale && { gamma: context.weight('gamma') }), ...(center && { beta: context.weight('beta') }) },
  };
}

function batchNormalization(context: Context): Step[] {
  const { settings } = context;
  settings.allow('renorm', false);
  settings.allow('synchronized', false, true);
  const { fields, weights } = normalising(context);
  // Keras's momentum is the share of the old statistics.
  const layer: Layer = {
    type: 'batchNorm',
    ...fields,
    updateRate: 1 - finite(settings.get('momentum', 0.99), 'momentum'),
  };
  const statistics = { movingMean: context.weight('moving_mean'), movingVariance: context.weight('moving_variance') };
  return [{ layer, weights: { ...weights, ...statistics } }];
}

function relu({ settings }: Context): Layer {
  settings.allow('threshold', 0);
  const negativeSlope = settings.get('negative_slope', 0);
  settings.allow('max_value', ...(negativeSlope === 0 ? [6] : []));
  if (negativeSlope !== 0) return { type: 'activation', activation: 'leakyRelu', negativeSlope };
  return { type: 'activation', activation: settings.get('max_value') === 6 ? 'relu6' : 'relu' };
}

const plain =
  (translate: (context: Context) => Layer, rank?: number): Translation =>
  (context) => [{ layer: translate(context), rank }];

/** For layers that act on an image's height and width. */
const spatial = (translate: (settings: Settings) => Layer): Translation =>
  plain(({ settings }) => {
    channelsLast(settings);
    return translate(settings);
  });

const pool = (type: 'maxPool2d' | 'averagePool2d') =>
  plain(({ settings }) => ({
    type,
    poolSize: settings.get<Size2d>('pool_size', 2),
    strides: settings.get<Size2d | undefined>('strides'),
    padding: paddingOf(settings),
  }));

const globalPool =
  (type: 'globalAveragePool2d' | 'globalMaxPool2d'): Translation =>
  ({ settings }) => {
    channelsLast(settings);
    const keepDims = settings.get('keepdims', false);
    return [{ layer: { type, keepDims }, rank: keepDims ? 4 : 2 }];
  };

const merge = (type: 'add' | 'subtract' | 'multiply' | 'average' | 'maximum' | 'minimum') =>
  plain(() => ({ type, inputs: [] }));

// A mask's shape matters only in training, where every element gets its own.
const dropout = plain(({ settings }) => {
  settings.get('noise_shape');
  settings.get('data_format');
  return { type: 'dropout', rate: settings.get('rate') };
});

const TRANSLATIONS: Record<string, Translation> = {
  Conv2D(context) {
    const { settings } = context;
    const layer: Layer = {
      type: 'conv2d',
      filters: settings.get('filters'),
      groups: settings.get('groups', 1),
      ...windowOf(settings),
    };
    return [weighted(context, layer, context.weight('kernel'))];
  },
  DepthwiseConv2D(context) {
    const { layer, kernel } = depthwise(context);
    return [weighted(context, layer, kernel)];
  },
  SeparableConv2D(context) {
    const { layer, kernel } = depthwise(context);
    const pointwise: Layer = { type: 'conv2d', filters: context.settings.get('filters'), kernelSize: 1 };
    return [
      { layer: { ...layer, useBias: false } as Layer, weights: { kernel } },
      weighted(context, pointwise, context.weight('pointwise_kernel')),
    ];
  },
  Conv2DTranspose: transposedConvolution,
  Dense: (context) => [
    weighted(context, { type: 'dense', units: context.settings.get('units') }, context.weight('kernel')),
  ],
  MaxPooling2D: pool('maxPool2d'),
  AveragePooling2D: pool('averagePool2d'),
  GlobalAveragePooling2D: globalPool('globalAveragePool2d'),
  GlobalMaxPooling2D: globalPool('globalMaxPool2d'),

  BatchNormalization: batchNormalization,
  BatchNormalizationV1: batchNormalization,
  LayerNormalization(context) {
    context.settings.allow('rms_scaling', false);
    const { fields, weights } = normalising(context);
    return [{ layer: { type: 'layerNorm', ...fields }, weights }];
  },
  Rescaling: plain(({ settings }) => ({
    type: 'rescaling',
    scale: settings.get<number>('scale'),
    offset: settings.get('offset', 0),
  })),
  Dropout: dropout,
  SpatialDropout2D: dropout,

  Activation: plain((context) => ({ type: 'activation', activation: activationOf(context) })),
  ReLU: plain(relu),
  LeakyReLU: plain(({ settings }) => ({
    type: 'activation',
    activation: 'leakyRelu',
    negativeSlope: settings.get('alpha', settings.get('negative_slope', 0.3)),
  })),
  ELU: plain(({ settings }) => {
    settings.allow('alpha', 1);
    return { type: 'activation', activation: 'elu' };
  }),
  Softmax: plain((context) => {
    lastAxisOnly(context);
    return { type: 'activation', activation: 'softmax' };
  }),
  PReLU: (context) => [
    {
      layer: { type: 'prelu', sharedAxes: [context.settings.get<number[]>('shared_axes', [])].flat() },
      weights: { alpha: context.weight('alpha') },
    },
  ],

  Flatten({ settings }) {
    channelsLast(settings);
    return [{ layer: { type: 'flatten' }, rank: 2 }];
  },
  Reshape({ settings }) {
    const targetShape = [settings.get<(number | null)[]>('target_shape')].flat().map((size) => size ?? -1);
    return [{ layer: { type: 'reshape', targetShape }, rank: targetShape.length + 1 }];
  },
  Permute: plain(({ settings }) => ({ type: 'permute', dims: settings.get('dims') })),
  ZeroPadding2D: spatial((settings) => ({ type: 'zeroPadding2d', padding: settings.get<Sides>('padding', 1) })),
  Cropping2D: spatial((settings) => ({ type: 'cropping2d', cropping: settings.get<Sides>('cropping', 0) })),
  UpSampling2D: spatial((settings) => {
    settings.allow('interpolation', 'nearest', 'bilinear');
    const interpolation = settings.get<'nearest' | 'bilinear'>('interpolation', 'nearest');
    return { type: 'upSampling2d', size: settings.get<Size2d>('size', 2), interpolation, halfPixelCenters: false };
  }),

  Add: merge('add'),
  Subtract: merge('subtract'),
  Multiply: merge('multiply'),
  Average: merge('average'),
  Maximum: merge('maximum'),
  Minimum: merge('minimum'),
  Concatenate: plain(({ settings }) => ({ type: 'concatenate', inputs: [], axis: settings.get('axis', -1) })),

  // UpscalerJS's own layers. Its ESRGAN scales each residual by 0.2.
  MultiplyBeta: plain(({ settings }) => ({ type: 'rescaling', scale: settings.get('beta', 0.2) })),
  ...Object.fromEntries(
    [2, 3, 4, 8].map((blockSize) => [
      `PixelShuffle${blockSize}x`,
      plain(({ settings }) => {
        settings.allow('scale', blockSize);
        return { type: 'depthToSpace', blockSize };
      }),
    ]),
  ),
};

export function findTranslation(className: string): Translation | undefined {
  return Object.hasOwn(TRANSLATIONS, className) ? TRANSLATIONS[className] : undefined;
}
