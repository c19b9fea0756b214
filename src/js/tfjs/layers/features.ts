// Keras's layers that act on each position's features: dense, normalisation, scaling, dropout and noise.
import { type Check, finite, fraction, integer, list, positive, share } from '../../checks/check.js';
import { ElementType } from '../../engine/module.js';
import { elementwise, matMul } from '../../translation/arithmetic.js';
import { invalid, unsupported } from '../../translation/faults.js';
import { isKnown, numbersOf, type Size, type Value } from '../../translation/graph.js';
import { axisOf, axisRange, transpose } from '../../translation/layout.js';
import { broadcastTo } from '../../translation/shapes.js';
import { gather, sizeOf } from '../../translation/slicing.js';
import { activated } from './activations.js';
import type { Settings } from './settings.js';
import { type Context, forRanks, imageStep, type LayerReader, type Step, step } from './step.js';
import { biasReader } from './windows.js';

/** Keras's `epsilon()`. */
const LEAST_DEVIATION = 1e-7;

const oneOrMore =
  <T>(item: Check<T>): Check<T[]> =>
  (value, where) =>
    list(item, 0, 2 ** 16)([value].flat(8), where);
const axisList = oneOrMore(integer(-8, 8));

const sortedAxes = (axes: number[], x: Value): number[] =>
  [...new Set(axes.map((axis) => axisOf(axis, x.shape.length)))].sort();

/** Works on `x` with its axes in this order. */
function inOrder(x: Value, order: number[], apply: (moved: Value) => Value): Value {
  return transpose(
    apply(transpose(x, order)),
    order.map((_, axis) => order.indexOf(axis)),
  );
}

function dense(settings: Settings): Step {
  const [units, biasOf] = [settings.read('units', integer(1)), biasReader(settings)];
  const main = step('dense', (x, context) =>
    matMul(x, context.weight([x.shape.at(-1)!, units], 'kernel'), { bias: biasOf(context, units) }),
  );
  return activated(settings, main);
}

function embedding(settings: Settings): Step {
  const shape = ['input_dim', 'output_dim'].map((key) => settings.read(key, integer(1)));
  settings.allow('mask_zero', false);
  settings.allow('lora_rank');
  settings.dismiss('input_length');
  return step('embedding', (x, { weight }) => gather(weight(shape, 'embeddings'), x));
}

/** ONNX needs both gamma and beta. One that the layer lacks is made by a node, so that it is not taken for a weight. */
function affineReader(settings: Settings): (x: Value, shape: Size[], context: Context) => Value[] {
  const [scales, centres] = [settings.flag('scale', true), settings.flag('center', true)];
  return ({ graph }, shape, { weight }) => {
    if (!isKnown(shape)) throw invalid('It normalises an axis whose size is not fixed.');
    return [
      scales ? weight(shape, 'gamma') : broadcastTo(graph.scalar(1), shape),
      centres ? weight(shape, 'beta') : broadcastTo(graph.scalar(0), shape),
    ];
  };
}

function batchNormalization(settings: Settings): Step {
  settings.allow('renorm', false);
  settings.dismiss('synchronized', 'fused', 'renorm_momentum', 'renorm_clipping');
  const [axes, affineOf] = [settings.read('axis', axisList, -1), affineReader(settings)];
  if (axes.length !== 1) settings.refuse('axis');
  const attributes = {
    epsilon: { float: settings.read('epsilon', positive, 1e-3) },
    momentum: { float: settings.read('momentum', share, 0.99) },
  };
  return step('batchNorm', (x, context) => {
    const [axis] = sortedAxes(axes, x);
    if (axis === 0) throw unsupported('normalising for each sample');
    const shape = [x.shape[axis]];
    const weights = [
      ...affineOf(x, shape, context),
      context.weight(shape, 'moving_mean'),
      context.weight(shape, 'moving_variance'),
    ];
    const order = [0, axis, ...axisRange(1, x.shape.length).filter((other) => other !== axis)];
    return inOrder(x, order, (moved) => x.graph.node('BatchNormalization', [moved, ...weights], {}, attributes));
  });
}

function layerNormalization(settings: Settings): Step {
  settings.allow('rms_scaling', false);
  const [stated, affineOf] = [settings.read('axis', axisList, -1), affineReader(settings)];
  const epsilon = { float: settings.read('epsilon', positive, 1e-3) };
  return step('layerNorm', (x, context) => {
    const axes = sortedAxes(stated, x);
    const weights = affineOf(
      x,
      axes.map((axis) => x.shape[axis]),
      context,
    );
    const order = [...axisRange(0, x.shape.length).filter((axis) => !axes.includes(axis)), ...axes];
    return inOrder(x, order, (moved) =>
      x.graph.node('LayerNormalization', [moved, ...weights], {}, { axis: -axes.length, epsilon }),
    );
  });
}

/** Its mean and variance are stated, or were adapted and stored as weights. Training changes neither. */
function normalization(settings: Settings): Step {
  const [stated, inverts] = [settings.read('axis', axisList, []), settings.flag('invert')];
  const given = ['mean', 'variance'].map((key) =>
    settings.get(key) === undefined ? undefined : settings.read(key, oneOrMore(finite)),
  );
  return step('normalization', (x, { weight }) => {
    const axes = sortedAxes(stated, x);
    const shape = x.shape.map((size, axis) => (axes.includes(axis) ? size : 1));
    if (!isKnown(shape)) throw invalid('It normalises an axis whose size is not fixed.');
    const [mean, variance] = ['mean', 'variance'].map(
      (role, at) =>
        given[at] ??
        numbersOf(
          weight(
            axes.map((axis) => shape[axis]),
            role,
          ),
          role,
        ),
    );
    if (!given[0]) weight([], 'count');
    const spread = (values: number[]) => x.graph.literal(ElementType.float, values.length === 1 ? [] : shape, values);
    const [centre, deviation] = [mean, variance.map((value) => Math.max(Math.sqrt(value), LEAST_DEVIATION))].map(
      spread,
    );
    return inverts
      ? elementwise('Add', [elementwise('Mul', [x, deviation]), centre])
      : elementwise('Div', [elementwise('Sub', [x, centre]), deviation]);
  });
}

/** Keras 3 writes an array as an object. */
const factors: Check<number[]> = (value, where) => {
  const stored = (value as { config?: { value?: unknown } } | undefined)?.config?.value;
  return oneOrMore(finite)(stored ?? value, where);
};

function rescaling(settings: Settings): Step {
  const [scale, offset] = [settings.read('scale', factors), settings.read('offset', factors, 0)];
  return step('rescaling', (x) => {
    const perChannel = (values: number[]) =>
      x.graph.literal(ElementType.float, values.length === 1 ? [] : [values.length], values);
    return elementwise('Add', [elementwise('Mul', [x, perChannel(scale)]), perChannel(offset)]);
  });
}

/** Along an axis that `isShared`, all positions are dropped or kept together. */
function drop(x: Value, rate: number, isShared: (axis: number) => boolean): Value {
  if (!x.shape.some((_, axis) => isShared(axis))) return elementwise('Dropout', [x, rate]);
  const ones = broadcastTo(
    x.graph.scalar(1),
    x.shape.map((_, axis) => (isShared(axis) ? 1 : sizeOf(x, axis))),
  );
  return elementwise('Mul', [x, elementwise('Dropout', [ones, rate])]);
}

function dropout(settings: Settings): Step {
  const rate = settings.read('rate', fraction);
  const noise = [settings.get('noise_shape') ?? []].flat();
  // A shorter noise shape is that of the last axes.
  return step('dropout', (x) =>
    drop(
      x,
      rate,
      (axis) => noise.length > 0 && [1, undefined].includes(noise[axis - x.shape.length + noise.length] as 1),
    ),
  );
}

function spatialDropout(settings: Settings): Step {
  const rate = settings.read('rate', fraction);
  settings.dismiss('noise_shape');
  return imageStep(settings, 'spatialDropout', (x) => drop(x, rate, (axis) => axis > 0 && axis < x.shape.length - 1));
}

/** These act only in Keras's own training. */
export const RANDOM_LAYERS = [
  ...['GaussianNoise', 'GaussianDropout', 'AlphaDropout', 'ActivityRegularization', 'Identity'],
  ...['RandAugment', 'AugMix', 'MixUp', 'CutMix'],
  ...'Brightness ColorDegeneration ColorJitter Contrast ElasticTransform Erasing Flip GaussianBlur Grayscale Height Hue'
    .split(' ')
    .map((kind) => `Random${kind}`),
  ...'Invert Perspective Posterization Rotation Saturation Sharpness Shear Translation Width Zoom'
    .split(' ')
    .map((kind) => `Random${kind}`),
];

const idle: LayerReader = (settings) => {
  settings.dismiss();
  return step('identity', (x) => x);
};

export const FEATURES: Record<string, LayerReader> = {
  Dense: dense,
  Embedding: embedding,
  BatchNormalization: batchNormalization,
  BatchNormalizationV1: batchNormalization,
  LayerNormalization: layerNormalization,
  Normalization: normalization,
  Rescaling: rescaling,
  Dropout: dropout,
  ...forRanks('SpatialDropout#D', spatialDropout),
  ...Object.fromEntries(RANDOM_LAYERS.map((name) => [name, idle])),
  // UpscalerJS's ESRGAN scales each residual by 0.2.
  MultiplyBeta(settings) {
    const beta = settings.read('beta', finite, 0.2);
    return step('rescaling', (x) => elementwise('Mul', [x, beta]));
  },
};
