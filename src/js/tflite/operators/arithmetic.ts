// Element-wise operators, activations and normalisations.
import { ElementType } from '../../engine/module.js';
import { activate, elementwise, floorDivide, floorModulo, softmax } from '../../translation/arithmetic.js';
import { cast } from '../../translation/cast.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Value } from '../../translation/graph.js';
import { axisRange, requireRank, toChannelsFirst, toChannelsLast } from '../../translation/layout.js';
import { reduce } from '../../translation/reductions.js';
import { unsqueeze } from '../../translation/shapes.js';
import { typeOf } from '../constants.js';
import type { Operation, Rule, Rules } from '../operation.js';

type Operand = Value | number;

export const add = (a: Operand, b: Operand): Value => elementwise('Add', [a, b]);
export const subtract = (a: Operand, b: Operand): Value => elementwise('Sub', [a, b]);
export const multiply = (a: Operand, b: Operand): Value => elementwise('Mul', [a, b]);
export const divide = (a: Operand, b: Operand): Value => elementwise('Div', [a, b]);
export const square = (x: Value): Value => multiply(x, x);
const clip = (x: Value, least: number, most: number): Value => elementwise('Clip', [x, least, most]);

/** By their numbers in the schema. LiteRT's kernels apply no others. */
const FUSED_ACTIVATIONS: ((x: Value) => Value)[] = [
  (x) => x,
  (x) => activate(x, 'relu'),
  (x) => clip(x, -1, 1),
  (x) => clip(x, 0, 6),
];

export function withActivation(x: Value, activation: number): Value {
  if (activation in FUSED_ACTIVATIONS) return FUSED_ACTIVATIONS[activation](x);
  throw unsupported('a fused activation other than a ReLU');
}

const unary =
  (opType: string): Rule =>
  (op) =>
    elementwise(opType, [op.input(0)]);

const binary = (opType: string) => (op: Operation) => elementwise(opType, [op.input(0), op.input(1)]);

const activated =
  (opType: string): Rule =>
  (op) =>
    withActivation(binary(opType)(op), op.byte(0));

function gelu(op: Operation): Value {
  const x = op.input(0);
  if (!op.byte(0)) return activate(x, 'gelu');
  const inner = multiply(add(x, multiply(multiply(square(x), x), 0.044715)), Math.sqrt(2 / Math.PI));
  return multiply(x, add(multiply(activate(inner, 'tanh'), 0.5), 0.5));
}

function atan2(op: Operation): Value {
  const [y, x] = [op.input(0), op.input(1)];
  const where = (condition: Value, a: Operand, b: Value) => elementwise('Where', [condition, a, b]);
  const slope = where(elementwise('Equal', [y, 0]), 0, divide(y, x));
  const angle = elementwise('Atan', [slope]);
  const opposite = where(elementwise('Less', [y, 0]), subtract(angle, Math.PI), add(angle, Math.PI));
  return where(elementwise('Less', [x, 0]), opposite, angle);
}

/** Rounds to a grid that is shifted so as to hold 0. */
function fakeQuantize(op: Operation): Value {
  if (op.byte(3)) throw unsupported('a narrow range');
  const [least, most, steps] = [op.float(0), op.float(1), 2 ** op.int(2) - 1];
  if (!(least < most && steps >= 1 && steps < 2 ** 16)) throw invalid('Its range or its number of bits is wrong.');
  const scale = Math.fround((most - least) / steps);
  const zero = Math.min(Math.max(Math.round(Math.fround(-least / scale)), 0), steps);
  const position = add(divide(clip(op.input(0), -zero * scale, (steps - zero) * scale), scale), zero + 0.5);
  return multiply(subtract(elementwise('Floor', [position]), zero), scale);
}

function localResponse(op: Operation): Value {
  requireRank(op.input(0), 4);
  const size = 2 * op.int(0) + 1;
  const attributes = {
    size,
    bias: { float: op.float(1) },
    alpha: { float: op.float(2) * size },
    beta: { float: op.float(3) },
  };
  return toChannelsLast(op.graph.node('LRN', [toChannelsFirst(op.input(0))], {}, attributes));
}

function unitLength(op: Operation): Value {
  const length = elementwise('Max', [reduce('L2', op.input(0), [-1], true), 1e-6]);
  return withActivation(divide(op.input(0), length), op.byte(0));
}

/** A condition with one axis picks whole rows. */
function selectRows(op: Operation): Value {
  const [condition, a, b] = [op.input(0), op.input(1), op.input(2)];
  const added = condition.shape.length === 1 ? axisRange(1, a.shape.length) : [];
  return elementwise('Where', [unsqueeze(condition, added), a, b]);
}

/** ONNX orders no booleans, and ONNX Runtime no integers of fewer than 32 bits. */
const comparison = (opType: string) => (op: Operation) => {
  const widened = (x: Value) =>
    x.type === ElementType.float || x.type === ElementType.int64 ? x : cast(x, ElementType.int32);
  return elementwise(opType, [widened(op.input(0)), widened(op.input(1))]);
};

export const ARITHMETIC: Rules = {
  ADD: activated('Add'),
  SUB: activated('Sub'),
  MUL: activated('Mul'),
  DIV: activated('Div'),
  ADD_N: (op) => op.inputs().slice(1).reduce<Value>(add, op.input(0)),
  MAXIMUM: binary('Max'),
  MINIMUM: binary('Min'),
  POW: binary('Pow'),
  ATAN2: atan2,
  SQUARED_DIFFERENCE: (op) => square(binary('Sub')(op)),
  FLOOR_DIV: (op) => floorDivide(op.input(0), op.input(1)),
  FLOOR_MOD: (op) => floorModulo(op.input(0), op.input(1)),

  ABS: unary('Abs'),
  NEG: unary('Neg'),
  SIGN: unary('Sign'),
  FLOOR: unary('Floor'),
  CEIL: unary('Ceil'),
  ROUND: unary('Round'),
  EXP: unary('Exp'),
  LOG: unary('Log'),
  SIN: unary('Sin'),
  COS: unary('Cos'),
  SQRT: unary('Sqrt'),
  RSQRT: (op) => divide(1, elementwise('Sqrt', [op.input(0)])),
  SQUARE: (op) => square(op.input(0)),

  RELU: unary('Relu'),
  RELU6: (op) => clip(op.input(0), 0, 6),
  RELU_0_TO_1: (op) => clip(op.input(0), 0, 1),
  RELU_N1_TO_1: (op) => clip(op.input(0), -1, 1),
  LEAKY_RELU: (op) => elementwise('LeakyRelu', [op.input(0)], { alpha: { float: op.float(0) } }),
  PRELU: binary('PRelu'),
  ELU: unary('Elu'),
  GELU: gelu,
  HARD_SWISH: unary('HardSwish'),
  LOGISTIC: unary('Sigmoid'),
  TANH: unary('Tanh'),
  SOFTMAX: (op) => softmax(op.float(0) === 1 ? op.input(0) : multiply(op.input(0), op.float(0))),
  LOG_SOFTMAX: (op) => softmax(op.input(0), -1, 'LogSoftmax'),
  L2_NORMALIZATION: unitLength,
  LOCAL_RESPONSE_NORMALIZATION: localResponse,

  EQUAL: comparison('Equal'),
  NOT_EQUAL: (op) => elementwise('Not', [comparison('Equal')(op)]),
  LESS: comparison('Less'),
  LESS_EQUAL: comparison('LessOrEqual'),
  GREATER: comparison('Greater'),
  GREATER_EQUAL: comparison('GreaterOrEqual'),
  LOGICAL_AND: binary('And'),
  LOGICAL_OR: binary('Or'),
  LOGICAL_NOT: unary('Not'),
  SELECT: selectRows,
  SELECT_V2: (op) => elementwise('Where', [op.input(0), op.input(1), op.input(2)]),

  CAST: (op) => cast(op.stored(0), typeOf(op.output())),
  FAKE_QUANT: fakeQuantize,
  // These change only how a value is stored.
  QUANTIZE: (op) => op.input(0),
  DEQUANTIZE: (op) => op.input(0),
  DENSIFY: (op) => op.input(0),
};
