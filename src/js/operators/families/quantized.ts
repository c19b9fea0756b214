// Operators on quantised tensors. Most dequantise their inputs, apply a float operator and quantise its result, as a
// QDQ file spells out. The engine then finds the integer kernels in both alike.
import { ElementType } from '../../engine/module.js';
import type { NodeContext, Operator } from '../node.js';
import { requireFit, requireSupported, requireValid } from '../refusals.js';
import { tableSize } from '../shapes.js';
import type { Value } from '../value.js';
import { averageOfWholeWindows } from './normalization.js';

const CONVOLUTION = ['auto_pad', 'dilations', 'group', 'kernel_shape', 'pads', 'strides'];
const WINDOW = ['auto_pad', 'ceil_mode', 'kernel_shape', 'pads', 'strides'];
const LSTM = ['activation_alpha', 'activation_beta', 'clip', 'direction', 'hidden_size', 'input_forget'];

/** A list of scales runs along `axis`. Scales with more axes broadcast. */
function dequantize(x: Value, scale: Value, zero: Value | undefined, axis = 1): Value {
  if (scale.rank < 2 && (zero?.rank ?? 0) < 2) return x.node.op('DequantizeLinear', [x, scale, zero], { axis });
  return x
    .cast(ElementType.float)
    .sub(zero?.cast(ElementType.float) ?? 0)
    .mul(scale);
}

/** The input at `first`, with its scale and zero point after it. */
const real = (node: NodeContext, first: number, axis?: number): Value =>
  dequantize(node.input(first), node.floats(first + 1), node.optional(first + 2), axis);

/** With the scale at `first` and the zero point after it. Without that, the result has the type of input 0. */
function quantize(node: NodeContext, y: Value, first: number): Value {
  const zero = node.optional(first + 1);
  return node.op('QuantizeLinear', [y, node.floats(first), zero], { output_dtype: (zero ?? node.input(0)).type });
}

function withChannelsFirst(isLast: boolean, x: Value, apply: (planar: Value) => Value): Value {
  return isLast ? apply(x.moveAxis(x.rank - 1, 1)).moveAxis(1, x.rank - 1) : apply(x);
}

/** A bias of int32 counts in the product of its factors' scales. */
const realBias = (bias: Value | undefined, first: Value, second: Value): Value | undefined =>
  bias?.cast(ElementType.float).mul(first.flatten().mul(second.flatten()));

function lowerConv(node: NodeContext): Value {
  const [weights, bias] = [real(node, 3, 0), realBias(node.optional(8), node.floats(1), node.floats(4))];
  const convolve = (x: Value) => node.op('Conv', [x, weights, bias], node.pick(...CONVOLUTION));
  return quantize(node, withChannelsFirst(node.flag('channels_last'), real(node, 0), convolve), 6);
}

function lowerGemm(node: NodeContext): Value {
  const scale = node.floats(4).mul(node.number('alpha', 1));
  const b = dequantize(node.input(3), scale, node.input(5), node.flag('transB') ? 0 : 1);
  const bias = realBias(node.optional(6), node.floats(1), scale);
  const y = node.op('Gemm', [real(node, 0), b, bias], node.pick('transA', 'transB'));
  return node.optional(7) ? quantize(node, y, 7) : y;
}

function lowerConcat(node: NodeContext): Value {
  const count = (node.source.inputs.length - 2) / 3;
  requireValid(Number.isInteger(count) && count > 0, 'Each input must come with a scale and a zero point');
  const parts = Array.from({ length: count }, (_, part) => real(node, 2 + 3 * part));
  return quantize(node, node.op('Concat', parts, { axis: node.integer('axis') }), 0);
}

function lowerSoftmax(node: NodeContext): Value {
  const x = real(node, 0);
  const axis = node.axis(x.rank, -1);
  // Before opset 13, a softmax ran over all axes from this one on.
  if (node.integer('opset') >= 13) return quantize(node, x.apply('Softmax', { axis }), 3);
  return quantize(node, x.apply('Flatten', { axis }).apply('Softmax').reshape(x.shape), 3);
}

/** The product of two quantised matrices, each given as [integers, scale, zero point], and a bias of floats. */
function productAsFloats(node: NodeContext, a: (Value | undefined)[], b: (Value | undefined)[], bias?: Value): Value {
  const sums = node.op('MatMulInteger', [a[0], b[0], a[2], b[2]]).cast(ElementType.float);
  return sums.mul(a[1]!.mul(b[1]!)).add(bias ?? 0);
}

/** Its weights are dequantised, and its input stays floats. */
function lowerDynamicLstm(node: NodeContext): Value[] {
  const [input, recurrent] = [1, 2].map((index) => {
    const [weights, scale, zero] = [index, 6 + 2 * index, 7 + 2 * index].map((at) => node.input(at));
    requireFit(weights.rank === 3, 'The weights must have three axes', weights.shape);
    const spread = (numbers: Value) => numbers.reshape([weights.shape[0], 1, numbers.count / weights.shape[0]]);
    return dequantize(weights, spread(scale), spread(zero)).transpose([0, 2, 1]);
  });
  const others = [3, 4, 5, 6, 7].map((index) => node.optional(index));
  const activations = node.has('activations') && { activations: { strings: node.words('activations') } };
  return node.ops(3, 'LSTM', [node.floats(0), input, recurrent, ...others], { ...node.pick(...LSTM), ...activations });
}

/** The values of an input of uint8 or of floats. */
function knownNumbers(node: NodeContext, index: number): Uint8Array | Float32Array {
  const { type, data } = node.knownTensor(index);
  if (data instanceof Float32Array) return data;
  requireSupported(type === ElementType.uint8, `Input ${index} is supported only as uint8 or floats`);
  // Integers are read as int64.
  const wide = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return new Uint8Array(data.length).map((_, at) => wide[at * data.BYTES_PER_ELEMENT]);
}

/** The weights are [N, blocks, bytes], packed from the low bits of a byte up, with a scale and a zero for each block. */
function lowerMatMulNBits(node: NodeContext): Value {
  const [depth, columns, size] = ['K', 'N', 'block_size'].map((name) => node.integer(name));
  const bits = node.integer('bits', 4);
  requireValid(depth > 0 && columns > 0 && size > 0 && size % 8 === 0, 'K, N and block_size must be sizes of blocks');
  const [packed, scales, zeros] = [1, 2, 3].map((at) =>
    at < 3 || node.optional(at) ? knownNumbers(node, at) : undefined,
  );
  const groups = node.optional(4) && node.known(4);
  requireValid(
    packed instanceof Uint8Array && scales instanceof Float32Array,
    'The weights must be uint8, with float scales',
  );
  const blocks = Math.ceil(depth / size);
  const zerosPerColumn = zeros instanceof Uint8Array ? Math.ceil((blocks * bits) / 8) : blocks;
  requireValid(
    packed.length === (columns * blocks * size * bits) / 8 &&
      scales.length === columns * blocks &&
      (!zeros || zeros.length === columns * zerosPerColumn) &&
      (!groups || (groups.length >= depth && groups.every((block) => block >= 0 && block < blocks))),
    'The weights, scales, zero points and group indices must fit K, N, bits and block_size',
  );
  const unpack = (bytes: Uint8Array, at: number): number =>
    (bytes[Math.floor((at * bits) / 8)] >> ((at * bits) & 7)) & (2 ** bits - 1);
  function zeroOf(column: number, block: number): number {
    if (!zeros) return 2 ** (bits - 1);
    return zeros instanceof Uint8Array
      ? unpack(zeros, (column * zerosPerColumn * 8) / bits + block)
      : zeros[column * blocks + block];
  }
  const weights = new Float32Array(tableSize([depth, columns]));
  for (let k = 0; k < depth; k++) {
    const block = groups ? groups[k] : Math.floor(k / size);
    for (let column = 0; column < columns; column++) {
      const steps = unpack(packed, column * blocks * size + k) - zeroOf(column, block);
      weights[k * columns + column] = steps * scales[column * blocks + block];
    }
  }
  return node
    .floats(0)
    .matMul(node.constant(weights, [depth, columns]))
    .add(node.optional(5) ?? 0);
}

/** `attributes` are handed on to the float operator. */
const unary = (opType: string, ...attributes: string[]): Operator => ({
  inputs: 'vvvvv',
  attributes: attributes.join(' '),
  lower: (node) => quantize(node, real(node, 0).apply(opType, node.pick(...attributes)), 3),
});

const pool = (opType: string, ...attributes: string[]): Operator => ({
  inputs: 'vvvvv',
  attributes: ['channels_last', ...attributes].join(' '),
  lower(node) {
    const apply = (x: Value) =>
      node.flag('count_include_pad') ? averageOfWholeWindows(node, x) : x.apply(opType, node.pick(...attributes));
    return quantize(node, withChannelsFirst(node.flag('channels_last'), real(node, 0), apply), 3);
  },
});

const binary = (opType: string): Operator => ({
  inputs: 'vvvvvvvv',
  lower: (node) => quantize(node, node.op(opType, [real(node, 0, -2), real(node, 3, -1)]), 6),
});

const standard = (opType: string): Operator => ({
  inputs: 'vvv',
  attributes: 'axis',
  lower: (node) => node.op(opType, [node.input(0), node.input(1), node.optional(2)], node.pick('axis')),
});

export const quantizedOperators = {
  QLinearConv: { inputs: 'vvvvvvvvv', attributes: CONVOLUTION.join(' '), lower: lowerConv },
  QLinearMatMul: binary('MatMul'),
  'com.microsoft.DequantizeLinear': standard('DequantizeLinear'),
  'com.microsoft.DynamicQuantizeLSTM': {
    inputs: 'vvvvvvvvvvvv',
    attributes: `activations ${LSTM.join(' ')}`,
    lower: lowerDynamicLstm,
  },
  'com.microsoft.DynamicQuantizeMatMul': {
    inputs: 'vvvvv',
    lower(node) {
      const a = node.ops(3, 'DynamicQuantizeLinear', [node.floats(0)]);
      return productAsFloats(node, a, [node.input(1), node.floats(2), node.optional(3)], node.optional(4));
    },
  },
  'com.microsoft.MatMulIntegerToFloat': {
    inputs: 'vvvvvvv',
    lower(node) {
      const [a, b] = [0, 1].map((at) => [node.input(at), node.floats(2 + at), node.optional(4 + at)]);
      return productAsFloats(node, a, b, node.optional(6));
    },
  },
  // Every accuracy_level allows floats.
  'com.microsoft.MatMulNBits': {
    inputs: 'vkkkkv',
    attributes: 'K N accuracy_level bits=2|4|8 block_size',
    lower: lowerMatMulNBits,
  },
  'com.microsoft.NhwcMaxPool': {
    attributes: `dilations ${WINDOW.join(' ')}`,
    lower: (node) =>
      withChannelsFirst(true, node.input(0), (x) => x.apply('MaxPool', node.pick('dilations', ...WINDOW))),
  },
  'com.microsoft.QGemm': { inputs: 'vvvvvvvvv', attributes: 'alpha transA transB', lower: lowerGemm },
  'com.microsoft.QLinearAdd': binary('Add'),
  'com.microsoft.QLinearAveragePool': pool('AveragePool', 'count_include_pad', ...WINDOW),
  'com.microsoft.QLinearConcat': { inputs: 'v+', attributes: 'axis', lower: lowerConcat },
  'com.microsoft.QLinearConv': {
    inputs: 'vvvvvvvvv',
    attributes: `channels_last ${CONVOLUTION.join(' ')}`,
    lower: lowerConv,
  },
  'com.microsoft.QLinearGlobalAveragePool': pool('GlobalAveragePool'),
  'com.microsoft.QLinearLeakyRelu': unary('LeakyRelu', 'alpha'),
  'com.microsoft.QLinearMul': binary('Mul'),
  'com.microsoft.QLinearReduceMean': unary('ReduceMean', 'axes', 'keepdims'),
  'com.microsoft.QLinearSigmoid': unary('Sigmoid'),
  'com.microsoft.QLinearSoftmax': { inputs: 'vvvvv', attributes: 'axis opset', lower: lowerSoftmax },
  'com.microsoft.QLinearWhere': {
    inputs: 'vvvvvvvvv',
    lower: (node) => quantize(node, node.input(0).choose(real(node, 1), real(node, 4)), 7),
  },
  'com.microsoft.QuantizeLinear': standard('QuantizeLinear'),
} satisfies Record<string, Operator>;
