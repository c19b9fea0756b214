// Keras's activations, by name and as layers.
import { finite, integer, list } from '../../checks/check.js';
import { activate, type ActivationName, elementwise, softmax } from '../../translation/arithmetic.js';
import type { Value } from '../../translation/graph.js';
import { toChannelsLast } from '../../translation/layout.js';
import { type Settings, snakeCase } from './settings.js';
import { type Context, type LayerReader, type Step, step } from './step.js';

export interface Activation {
  name: string;
  apply(x: Value): Value;
}

const SHARED: ActivationName[] = [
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
];

const withAlpha = (opType: string, alpha: number) => (x: Value) =>
  elementwise(opType, [x], { alpha: { float: alpha } });

function geluByTanh(x: Value): Value {
  const inner = elementwise('Add', [x, elementwise('Mul', [elementwise('Pow', [x, 3]), 0.044715])]);
  const gate = elementwise('Tanh', [elementwise('Mul', [inner, Math.sqrt(2 / Math.PI)])]);
  return elementwise('Mul', [elementwise('Mul', [x, 0.5]), elementwise('Add', [gate, 1])]);
}

/** Keras 3 changed it, and TF.js did not follow. */
export const hardSigmoidSlope = ({ writer }: Settings): number => (writer.kerasMajor >= 3 ? 1 / 6 : 0.2);

export function activationOf(settings: Settings, key = 'activation', fallback = 'linear'): Activation {
  const shared = (name: ActivationName): Activation => ({ name, apply: (x) => activate(x, name) });
  const choices = new Map<string, Activation>([
    ...SHARED.map((name) => [name, shared(name)] as const),
    ['swish', shared('silu')],
    ['hard_swish', shared('hardSwish')],
    ['hard_silu', shared('hardSwish')],
    ['hard_sigmoid', { name: 'hardSigmoid', apply: withAlpha('HardSigmoid', hardSigmoidSlope(settings)) }],
    ['leaky_relu', { name: 'leakyRelu', apply: withAlpha('LeakyRelu', 0.2) }],
    ['exponential', { name: 'exponential', apply: (x) => elementwise('Exp', [x]) }],
    ['log_softmax', { name: 'logSoftmax', apply: (x) => softmax(x, -1, 'LogSoftmax') }],
    ['gelu_new', { name: 'gelu', apply: geluByTanh }],
  ]);
  const given = settings.get(key) ?? fallback;
  const activation = typeof given === 'string' ? choices.get(snakeCase(given)) : undefined;
  if (!activation) settings.refuse(key);
  return activation ?? shared('linear');
}

/** Ends a step in the layer's activation, which takes Keras's layout. */
export function activated(settings: Settings, main: Step): Step {
  const { name, apply } = activationOf(settings);
  return { type: main.type, activation: name, apply: (context) => apply(main.apply(context) as Value) };
}

const activationStep = (activation: string, apply: (x: Value) => Value): Step => ({
  ...step('activation', apply),
  activation,
});

function relu(settings: Settings): Step {
  const [slope, threshold] = ['negative_slope', 'threshold'].map((key) => settings.read(key, finite, 0));
  const most = settings.get('max_value') === undefined ? undefined : settings.read('max_value', finite);
  if (threshold === 0 && most === undefined) {
    return slope === 0
      ? activationStep('relu', (x) => activate(x, 'relu'))
      : activationStep('leakyRelu', withAlpha('LeakyRelu', slope));
  }
  return activationStep('clippedRelu', (x) => {
    if (slope === 0 && threshold === 0) return elementwise('Clip', [x, 0, most!]);
    const below = elementwise('Mul', [elementwise('Sub', [x, threshold]), slope]);
    return elementwise('Where', [
      elementwise('Greater', [x, threshold]),
      most === undefined ? x : elementwise('Min', [x, most]),
      below,
    ]);
  });
}

function prelu(settings: Settings): Step {
  const shared = list(integer(1))([settings.get('shared_axes') ?? []].flat(), 'shared_axes');
  return step('prelu', (x: Value, { weight }: Context) => {
    const { graph, planar } = x;
    const alpha = weight(
      x.shape.slice(1).map((size, axis) => (shared.includes(axis + 1) ? 1 : size)),
      'alpha',
    );
    if (planar?.shape.length !== 4) return graph.node('PRelu', [x, alpha]);
    // A node moves the slopes, so that `getWeights` has them in Keras's layout.
    const perm = [2, 0, 1];
    const moved = graph.node('Transpose', [alpha], { shape: perm.map((axis) => alpha.shape[axis]) }, { perm });
    return toChannelsLast(graph.node('PRelu', [planar, moved]));
  });
}

export const ACTIVATIONS: Record<string, LayerReader> = {
  Activation: (settings) =>
    activated(
      settings,
      step('activation', (x) => x),
    ),
  ReLU: relu,
  LeakyReLU(settings) {
    const slope = settings.read('alpha', finite, settings.get('negative_slope') ?? 0.3);
    return activationStep('leakyRelu', withAlpha('LeakyRelu', slope));
  },
  ELU: (settings) => activationStep('elu', withAlpha('Elu', settings.read('alpha', finite, 1))),
  ThresholdedReLU: (settings) =>
    activationStep('thresholdedRelu', withAlpha('ThresholdedRelu', settings.read('theta', finite, 1))),
  Softmax(settings) {
    const axes = list(integer(-8, 8), 1)([settings.get('axis') ?? -1].flat(), 'axis');
    if (axes.length > 1) settings.refuse('axis');
    return activationStep('softmax', (x) => softmax(x, axes[0]));
  },
  PReLU: prelu,
};
