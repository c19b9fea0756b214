// Element-wise operators and matrix products.
import { shapeText } from '../checks/tensor.js';
import { ElementType } from '../engine/module.js';
import { invalid } from './faults.js';
import { type Attributes, countOf, isKnown, type Size, type Value } from './graph.js';
import { axisOf, axisRange, transpose, workingLayout } from './layout.js';
import { broadcastShapes, type Index, knownIndex, unsqueeze } from './shapes.js';

/** For integers and booleans, from which sizes and the ends of loops are computed. */
const FOLDS: Record<string, ((...operands: number[]) => number | boolean) | undefined> = {
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mul: (a, b) => a * b,
  Div: (a, b) => Math.trunc(a / b),
  Mod: (a, b) => ((a % b) + b) % b,
  Neg: (a) => -a,
  Min: Math.min,
  Max: Math.max,
  Equal: (a, b) => a === b,
  Less: (a, b) => a < b,
  LessOrEqual: (a, b) => a <= b,
  Greater: (a, b) => a > b,
  GreaterOrEqual: (a, b) => a >= b,
  And: (a, b) => a !== 0 && b !== 0,
  Or: (a, b) => a !== 0 || b !== 0,
  Not: (a) => a === 0,
  Where: (condition, a, b) => (condition ? a : b),
};

const GIVES_BOOLEANS = /^(Equal|Less|LessOrEqual|Greater|GreaterOrEqual|IsNaN|IsInf)$/;

function fold(opType: string, inputs: readonly Value[], count: Size): Size[] | undefined {
  const rule = FOLDS[opType];
  if (!rule || count === null || !inputs.every(({ known }) => known?.length === 1 || known?.length === count))
    return undefined;
  return axisRange(0, count).map((at) => {
    const operands = inputs.map(({ known }) => known![at % known!.length]);
    const result = isKnown(operands) ? Number(rule(...operands)) : NaN;
    return Number.isSafeInteger(result) ? result : null;
  });
}

/** An ONNX operator that broadcasts its inputs. A number among them takes the type of the last value. */
export function elementwise(
  opType: string,
  operands: readonly (Value | number)[],
  attributes: Attributes = {},
  type?: number,
): Value {
  const values = operands.filter((operand) => typeof operand !== 'number');
  if (values.length === 0) throw invalid('It has no inputs.');
  const { graph, type: own } = values.at(-1)!;
  const rank = broadcastShapes(values.map(({ shape }) => shape)).length;
  const { order, enter, leave } = workingLayout(values, rank);
  const inputs = operands.map((operand) => {
    if (typeof operand === 'number') return graph.scalar(operand, own);
    const fitsAsItIs = countOf(operand.shape) === 1 ? !operand.planar : order.every((axis, at) => axis === at);
    return fitsAsItIs ? operand : enter(unsqueeze(operand, axisRange(0, rank - operand.shape.length)));
  });
  const shape = broadcastShapes(inputs.map((input) => input.shape));
  const known = Object.keys(attributes).length === 0 ? fold(opType, inputs, countOf(shape)) : undefined;
  type ??= GIVES_BOOLEANS.test(opType) ? ElementType.bool : opType === 'Where' ? own : values[0].type;
  return leave(graph.node(opType, inputs, { type, shape, known }, attributes));
}

/** Arithmetic on two sizes. */
export function calculate(opType: 'Add' | 'Sub' | 'Mul' | 'Div' | 'Max', a: Index, b: Index): Index {
  const known = [a, b].map(knownIndex);
  return isKnown(known) ? Number(FOLDS[opType]!(...known)) : elementwise(opType, [a, b]);
}

/** Rounds down, where ONNX rounds integers towards zero. */
export function floorDivide(a: Value, b: Value): Value {
  if (a.type === ElementType.float) return elementwise('Floor', [elementwise('Div', [a, b])]);
  return elementwise('Div', [elementwise('Sub', [a, floorModulo(a, b)]), b]);
}

/** The result has the sign of `b`. */
export function floorModulo(a: Value, b: Value): Value {
  if (a.type !== ElementType.float) return elementwise('Mod', [a, b]);
  return elementwise('Sub', [a, elementwise('Mul', [floorDivide(a, b), b])]);
}

export function softmax(x: Value, axis = -1, opType: 'Softmax' | 'LogSoftmax' = 'Softmax'): Value {
  const { order, enter, leave } = workingLayout([x]);
  return leave(x.graph.node(opType, [enter(x)], {}, { axis: order.indexOf(axisOf(axis, order.length)) }));
}

const single = (opType: string) => (x: Value) => elementwise(opType, [x]);
const gated = (x: Value, gate: Value) => elementwise('Mul', [x, gate]);
/** From -1..1 to 0..1. */
const halved = (x: Value) => elementwise('Add', [elementwise('Mul', [x, 0.5]), 0.5]);

const ACTIVATIONS = {
  linear: (x: Value) => x,
  relu: single('Relu'),
  relu6: (x: Value) => elementwise('Clip', [x, 0, 6]),
  elu: single('Elu'),
  selu: single('Selu'),
  sigmoid: single('Sigmoid'),
  tanh: single('Tanh'),
  softplus: single('Softplus'),
  softsign: single('Softsign'),
  hardSwish: single('HardSwish'),
  silu: (x: Value) => gated(x, elementwise('Sigmoid', [x])),
  mish: (x: Value) => gated(x, elementwise('Tanh', [elementwise('Softplus', [x])])),
  gelu: (x: Value) => gated(x, halved(elementwise('Erf', [elementwise('Div', [x, Math.SQRT2])]))),
  softmax: (x: Value) => softmax(x),
};

export type ActivationName = keyof typeof ACTIVATIONS;

export const activate = (x: Value, name: ActivationName): Value => ACTIVATIONS[name](x);

export interface ProductOptions {
  transposeA?: boolean;
  transposeB?: boolean;
  bias?: Value;
}

function swapLastAxes(x: Value): Value {
  const rank = x.shape.length;
  return transpose(x, [...axisRange(0, rank - 2), rank - 1, rank - 2]);
}

/** The axes before the last two broadcast. */
export function matMul(left: Value, right: Value, { transposeA, transposeB, bias }: ProductOptions = {}): Value {
  const mismatch = () => invalid(`The shapes ${shapeText(left.shape)} and ${shapeText(right.shape)} do not multiply.`);
  if (left.shape.length < 2 || right.shape.length < 2) throw mismatch();
  const [a, b] = [transposeA ? swapLastAxes(left) : left, transposeB ? swapLastAxes(right) : right];
  const [[rows, depth], [otherDepth, columns]] = [a, b].map(({ shape }) => shape.slice(-2));
  if (depth !== null && otherDepth !== null && depth !== otherDepth) throw mismatch();
  const shape = [...broadcastShapes([a, b].map((x) => x.shape.slice(0, -2))), rows, columns];
  if (bias && shape.length === 2 && a.type === ElementType.float) return a.graph.node('Gemm', [a, b, bias], { shape });
  const product = a.graph.node('MatMul', [a, b], { shape });
  return bias ? elementwise('Add', [product, bias]) : product;
}
