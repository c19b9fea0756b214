// Keras's convolutions and pools, over one, two or three axes.
import { integer } from '../../checks/check.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Value } from '../../translation/graph.js';
import { axisRange, requireRank, toChannelsLast } from '../../translation/layout.js';
import { pad } from '../../translation/padding.js';
import { reduce } from '../../translation/reductions.js';
import { convolve, convolveTransposed, pool, samePadding, type Window } from '../../translation/windows.js';
import { depthwiseFilter, planarFilter } from '../filters.js';
import { activated } from './activations.js';
import { perAxis, type Settings } from './settings.js';
import { type Context, forRanks, imageStep, type LayerReader, type Step, step } from './step.js';

export function kernelWindow(
  settings: Settings,
  rank: number,
): { size: number[]; window: Window & { dilations: number[] } } {
  const size = settings.read('kernel_size', perAxis(rank));
  const [strides, dilations] = ['strides', 'dilation_rate'].map((key) => settings.read(key, perAxis(rank), 1));
  const padding = settings.word('padding', 'valid', 'same', ...(rank === 1 ? (['causal'] as const) : []));
  return {
    size,
    window: { strides, dilations, padding: padding === 'causal' ? [[(size[0] - 1) * dilations[0], 0]] : padding },
  };
}

/** Gives the layer's next weight as its bias, if it has one. */
export function biasReader(settings: Settings): (context: Context, count: number | null) => Value | undefined {
  settings.allow('lora_rank');
  const hasBias = settings.flag('use_bias', true);
  return ({ weight }, count) => (hasBias ? weight([count], 'bias') : undefined);
}

function convolution(settings: Settings, rank: number): Step {
  const { size, window } = kernelWindow(settings, rank);
  const [filters, groups] = [settings.read('filters', integer(1)), settings.read('groups', integer(1), 1)];
  const biasOf = biasReader(settings);
  const main = imageStep(settings, `conv${rank}d`, (x, context) => {
    const kernel = context.weight([...size, null, filters], 'kernel');
    return convolve(x, planarFilter(kernel), biasOf(context, filters), window, groups);
  });
  return activated(settings, main);
}

function depthwise(settings: Settings, rank: number, biasOf?: ReturnType<typeof biasReader>): Step {
  const { size, window } = kernelWindow(settings, rank);
  settings.allow('groups', 1);
  // TF.js forgets the multiplier when it saves a separable convolution, so it is taken from the kernel.
  settings.dismiss('depth_multiplier');
  return imageStep(settings, `depthwiseConv${rank}d`, (x, context) => {
    const kernel = context.weight([...size, null, null], 'depthwise_kernel', 'kernel');
    const filter = depthwiseFilter(kernel);
    return convolve(x, filter, biasOf?.(context, filter.shape[0]), window, kernel.shape.at(-2)!);
  });
}

function separable(settings: Settings, rank: number): Step[] {
  const [filters, biasOf, ones] = [
    settings.read('filters', integer(1)),
    biasReader(settings),
    Array<number>(rank).fill(1),
  ];
  const pointwise = imageStep(settings, `conv${rank}d`, (x, context) => {
    const kernel = context.weight([...ones, null, filters], 'pointwise_kernel');
    return convolve(x, planarFilter(kernel), biasOf(context, filters), { strides: ones, padding: 'valid' });
  });
  return [depthwise(settings, rank), activated(settings, pointwise)];
}

function transposedConvolution(settings: Settings, rank: number): Step {
  const { size, window } = kernelWindow(settings, rank);
  const [filters, biasOf] = [settings.read('filters', integer(1)), biasReader(settings)];
  settings.allow('groups', 1);
  settings.allow('padding', 'valid', 'same');
  // With "same", Keras's back ends differ in where the extra positions go.
  if (window.padding === 'same') settings.allow('output_padding');
  else if (settings.get('output_padding') !== undefined) {
    const extra = settings.read('output_padding', perAxis(rank, 0));
    if (extra.some((count, axis) => count >= window.strides[axis]))
      throw invalid('output_padding must be smaller than the strides.');
    window.padding = extra.map((count) => [0, -count]);
  }
  const main = imageStep(settings, `conv${rank}dTranspose`, (x, context) => {
    const kernel = context.weight([...size, filters, null], 'kernel');
    return convolveTransposed(x, planarFilter(kernel), biasOf(context, filters), window);
  });
  return activated(settings, main);
}

const UNKNOWN_BACKEND =
  "uneven padding, which Keras's back ends average in different ways, in a file that names none. Convert the model " +
  'from an .h5 file, or add "backend": "tensorflow", "jax" or "torch" beside "keras_version" in model.json';

function averageWithEdges(x: Value, size: number[], window: Window, isCertain: boolean): Value {
  requireRank(x, size.length + 2);
  const margins = size.map((reach, axis) => {
    const pair = samePadding({ size: x.shape[axis + 1], stride: window.strides[axis], reach });
    if (!pair) throw unsupported(isCertain ? "PyTorch's padding at a size that is not fixed" : UNKNOWN_BACKEND);
    return pair;
  });
  if (margins.every(([before, after]) => before === after)) return pool('AveragePool', x, size, window);
  if (!isCertain) throw unsupported(UNKNOWN_BACKEND);
  return pool('AveragePool', pad(x, [[0, 0], ...margins, [0, 0]], 'edge'), size, { ...window, padding: 'valid' });
}

const pooling = (opType: 'MaxPool' | 'AveragePool', type: string) => (settings: Settings, rank: number) => {
  const size = settings.read('pool_size', perAxis(rank), 2);
  const window = {
    strides: settings.read('strides', perAxis(rank), size),
    padding: settings.word('padding', 'valid', 'same'),
  };
  const repeatsEdges = opType === 'AveragePool' && window.padding === 'same' && settings.writer.repeatsEdges;
  return imageStep(settings, `${type}${rank}d`, (x) =>
    repeatsEdges ? averageWithEdges(x, size, window, repeatsEdges === true) : pool(opType, x, size, window),
  );
};

const globalPooling = (kind: 'Max' | 'Mean', type: string) => (settings: Settings, rank: number) => {
  const [keepDims, { isChannelsFirst }] = [settings.flag('keepdims'), settings];
  const apply = (x: Value): Value => {
    requireRank(x, rank + 2);
    return reduce(kind, x, axisRange(1, rank + 1), keepDims);
  };
  const name = `${type}${rank}d`;
  return keepDims
    ? imageStep(settings, name, apply)
    : step(name, (x) => apply(isChannelsFirst ? toChannelsLast(x) : x));
};

export const WINDOWS: Record<string, LayerReader> = {
  ...forRanks('Conv#D', convolution),
  ...forRanks('Conv#DTranspose', transposedConvolution),
  ...forRanks(
    'DepthwiseConv#D',
    (settings, rank) => activated(settings, depthwise(settings, rank, biasReader(settings))),
    [1, 2],
  ),
  ...forRanks('SeparableConv#D', separable, [1, 2]),
  ...forRanks('MaxPooling#D', pooling('MaxPool', 'maxPool')),
  ...forRanks('AveragePooling#D', pooling('AveragePool', 'averagePool')),
  ...forRanks('GlobalMaxPooling#D', globalPooling('Max', 'globalMaxPool')),
  ...forRanks('GlobalAveragePooling#D', globalPooling('Mean', 'globalAveragePool')),
};
