// What ONNX Runtime's optimiser writes, taken apart again. The engine fuses it in its own way.
import type { GraphAttribute } from '../../engine/module.js';
import type { NodeContext, Operator } from '../node.js';
import { requireValid } from '../refusals.js';
import type { Value } from '../value.js';

const CONVOLUTION = ['auto_pad', 'dilations', 'group', 'kernel_shape', 'pads', 'strides'];
const GEMM = ['alpha', 'beta', 'transA', 'transB'];

/** The attributes that `activation_params` lists, for each activation of a convolution. */
const PARAMETERS: Record<string, string[]> = {
  Relu: [],
  Tanh: [],
  Sigmoid: [],
  LeakyRelu: ['alpha'],
  HardSigmoid: ['alpha', 'beta'],
  Clip: ['min', 'max'],
};

function lowerFusedConv(node: NodeContext): Value {
  const convolved = node.op('Conv', [node.input(0), node.input(1), node.optional(2)], node.pick(...CONVOLUTION));
  const y = convolved.add(node.optional(3) ?? 0);
  if (!node.has('activation')) return y;
  const activation = node.word('activation');
  const [names, values] = [PARAMETERS[activation], node.numbers('activation_params')];
  requireValid(values.length >= names.length, `${activation} needs ${names.length} activation_params`);
  return y.apply(activation, Object.fromEntries(names.map((name, index) => [name, { float: values[index] }])));
}

function lowerFusedGemm(node: NodeContext): Value {
  const y = node.op('Gemm', [node.input(0), node.input(1), node.optional(2)], node.pick(...GEMM));
  const attributes: Record<string, GraphAttribute> = {};
  for (const name of ['alpha', 'beta', 'gamma']) {
    if (node.has(`activation_${name}`)) attributes[name] = { float: node.number(`activation_${name}`) };
  }
  return y.apply(node.word('activation'), attributes);
}

function lowerFusedMatMul(node: NodeContext): Value {
  const [a, b] = ['A', 'B'].map((letter, index) => {
    let x = node.floats(index);
    if (x.rank < 2) return x;
    if (node.flag(`transBatch${letter}`)) x = x.moveAxis(0, x.rank - 2);
    return node.flag(`trans${letter}`) ? x.moveAxis(x.rank - 1, x.rank - 2) : x;
  });
  return a.matMul(b).mul(node.number('alpha', 1));
}

function lowerSkipLayerNormalization(node: NodeContext): Value[] {
  const sum = node
    .floats(0)
    .add(node.input(1))
    .add(node.optional(4) ?? 0);
  const epsilon = { float: node.number('epsilon', 1e-12) };
  return [...node.ops(3, 'LayerNormalization', [sum, node.input(2), node.optional(3)], { epsilon }), sum];
}

const gelu = (inputs: string, approximate: string): Operator => ({
  inputs,
  lower: (node) =>
    node
      .floats(0)
      .add(node.optional(1) ?? 0)
      .apply('Gelu', { approximate }),
});

export const fusedOperators = {
  'com.microsoft.BiasGelu': gelu('vv', 'none'),
  'com.microsoft.FastGelu': gelu('vv', 'tanh'),
  'com.microsoft.FusedConv': {
    inputs: 'vvvv',
    attributes: `activation=${Object.keys(PARAMETERS).join('|')} activation_params ${CONVOLUTION.join(' ')}`,
    lower: lowerFusedConv,
  },
  'com.microsoft.FusedGemm': {
    inputs: 'vvv',
    attributes:
      'activation=Elu|HardSigmoid|LeakyRelu|Relu|Selu|Sigmoid|Softplus|Softsign|Tanh|ThresholdedRelu ' +
      `activation_alpha activation_beta activation_gamma ${GEMM.join(' ')}`,
    lower: lowerFusedGemm,
  },
  'com.microsoft.FusedMatMul': {
    inputs: 'vv',
    attributes: 'alpha transA transB transBatchA transBatchB',
    lower: lowerFusedMatMul,
  },
  'com.microsoft.Gelu': gelu('v', 'none'),
  'com.microsoft.QuickGelu': {
    attributes: 'alpha',
    lower: (node) => node.floats(0).apply('Swish', { alpha: { float: node.number('alpha', 1.702) } }),
  },
  'com.microsoft.SkipLayerNormalization': {
    inputs: 'vvvvv',
    attributes: 'epsilon',
    lower: lowerSkipLayerNormalization,
  },
} satisfies Record<string, Operator>;
