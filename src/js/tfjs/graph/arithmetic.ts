// TensorFlow's element-wise operators, reductions and matrix products.
import { describe } from '../../checks/check.js';
import { ElementType } from '../../engine/module.js';
import { activate, elementwise, floorDivide, floorModulo, matMul, softmax } from '../../translation/arithmetic.js';
import { cast } from '../../translation/cast.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { Size, Value } from '../../translation/graph.js';
import { axisOf, axisRange } from '../../translation/layout.js';
import { argExtreme, reduce, type Reduction, topK } from '../../translation/reductions.js';
import { broadcastShapes, unsqueeze } from '../../translation/shapes.js';
import { withFusedOperators } from './fused.js';
import type { Node, Operator } from './node.js';

const apply = (opType: string, ...operands: (Value | number)[]): Value => elementwise(opType, operands);

const unary =
  (rule: (x: Value) => Value): Operator =>
  (node) =>
    rule(node.input(0));
const binary =
  (rule: (a: Value, b: Value) => Value): Operator =>
  (node) =>
    rule(node.input(0), node.input(1));

const sameNames = (names: string): Record<string, string> =>
  Object.fromEntries(names.split(' ').map((name) => [name, name]));

/** ONNX's name for each. */
const UNARY = {
  ...sameNames('Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor IsInf Log Neg Reciprocal Relu'),
  ...sameNames('Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh'),
  ...{ Inv: 'Reciprocal', IsNan: 'IsNaN', LogicalNot: 'Not', Rint: 'Round' },
};
const BINARY = {
  ...sameNames('Add Div Equal Greater Less Mul Pow Sub'),
  ...{ AddV2: 'Add', RealDiv: 'Div', Maximum: 'Max', Minimum: 'Min', Prelu: 'PRelu' },
  ...{ GreaterEqual: 'GreaterOrEqual', LessEqual: 'LessOrEqual', LogicalAnd: 'And', LogicalOr: 'Or' },
};

const square = (x: Value): Value => apply('Mul', x, x);

function atan2(y: Value, x: Value): Value {
  const halfTurn = apply('Where', apply('Less', y, 0), -Math.PI, y.graph.scalar(Math.PI));
  const angle = apply('Where', apply('Equal', y, 0), 0, apply('Atan', apply('Div', y, x)));
  return apply('Where', apply('Less', x, 0), apply('Add', angle, halfTurn), angle);
}

function biasAdd(node: Node): Value {
  const [x, bias] = [node.input(0), node.input(1)];
  const isPlanar = node.word('data_format', 'NHWC', 'NCHW') === 'NCHW';
  return apply('Add', x, isPlanar ? unsqueeze(bias, axisRange(1, x.shape.length - 1)) : bias);
}

/** Its condition may be a vector that chooses whole rows. */
function select(node: Node): Value {
  const [condition, x, y] = [0, 1, 2].map((index) => node.input(index));
  return apply(
    'Where',
    condition.shape.length === 1 ? unsqueeze(condition, axisRange(1, x.shape.length)) : condition,
    x,
    y,
  );
}

const reduction =
  (kind: Reduction): Operator =>
  (node) =>
    reduce(kind, node.input(0), node.constants(1, 'axes'), node.flag('keep_dims'));

const search =
  (opType: 'ArgMax' | 'ArgMin'): Operator =>
  (node) =>
    argExtreme(opType, node.input(0), node.constant(1, 'an axis'), node.type('output_type', 'DT_INT64'));

const product = (a: string, b: string) => (node: Node, bias?: Value) =>
  matMul(node.input(0), node.input(1), { transposeA: node.flag(a), transposeB: node.flag(b), bias });

const plainProduct = product('transpose_a', 'transpose_b');

function einsum(node: Node): Value {
  const [equation, inputs] = [(node.text('equation') ?? '').replaceAll(' ', ''), node.inputs()];
  const [sources, target] = equation.split('->');
  const terms = sources.split(',');
  if (target === undefined || terms.length !== inputs.length) throw unsupported(`the equation ${describe(equation)}`);
  // The ellipsis is one label, for several sizes.
  const labelsOf = (term: string): string[] => [...term.replace('...', '*')];
  const sizes = new Map<string, Size[]>();
  for (const [index, term] of terms.entries()) {
    const [labels, rest] = [labelsOf(term), [...inputs[index].shape]];
    const spanned = rest.length - labels.length + 1;
    if (labels.includes('*') ? spanned < 0 : spanned !== 1) throw invalid(`${describe(term)} does not fit its input.`);
    for (const label of labels)
      sizes.set(label, broadcastShapes([rest.splice(0, label === '*' ? spanned : 1), sizes.get(label) ?? []]));
  }
  const shape = labelsOf(target).flatMap((label) => sizes.get(label) ?? []);
  return node.graph.node('Einsum', inputs, { shape }, { equation });
}

function cumulativeSum(node: Node): Value {
  const x = node.input(0);
  const axis = node.graph.scalar(axisOf(node.constant(1, 'an axis'), x.shape.length), ElementType.int64);
  const attributes = { exclusive: Number(node.flag('exclusive')), reverse: Number(node.flag('reverse')) };
  return node.graph.node('CumSum', [x, axis], {}, attributes);
}

export const ARITHMETIC: Record<string, Operator> = {
  ...Object.fromEntries(Object.entries(UNARY).map(([op, opType]) => [op, unary((x) => apply(opType, x))])),
  ...Object.fromEntries(Object.entries(BINARY).map(([op, opType]) => [op, binary((a, b) => apply(opType, a, b))])),
  Expm1: unary((x) => apply('Sub', apply('Exp', x), 1)),
  IsFinite: unary((x) => apply('Less', apply('Abs', x), Infinity)),
  Log1p: unary((x) => apply('Log', apply('Add', x, 1))),
  LogSoftmax: unary((x) => softmax(x, -1, 'LogSoftmax')),
  Relu6: unary((x) => activate(x, 'relu6')),
  Rsqrt: unary((x) => apply('Reciprocal', apply('Sqrt', x))),
  Softmax: unary((x) => softmax(x)),
  Square: unary(square),
  Erfc: unary((x) => apply('Sub', 1, apply('Erf', x))),
  LeakyRelu: (node) => elementwise('LeakyRelu', [node.input(0)], { alpha: { float: node.float('alpha', 0.2) } }),
  Cast: (node) => cast(node.input(0), node.type('DstT')),

  AddN: (node) => node.inputs(1).reduce((sum, x) => apply('Add', sum, x), node.input(0)),
  Atan2: binary(atan2),
  BiasAdd: biasAdd,
  ClipByValue: (node) => apply('Min', apply('Max', node.input(0), node.input(1)), node.input(2)),
  DivNoNan: binary((a, b) => apply('Where', apply('Equal', b, 0), 0, apply('Div', a, b))),
  FloorDiv: binary(floorDivide),
  FloorMod: binary(floorModulo),
  // TF.js gives this one the divisor's sign too.
  Mod: binary(floorModulo),
  NotEqual: binary((a, b) => apply('Not', apply('Equal', a, b))),
  Select: select,
  SelectV2: (node) => apply('Where', node.input(0), node.input(1), node.input(2)),
  SquaredDifference: binary((a, b) => square(apply('Sub', a, b))),

  ...Object.fromEntries(
    (['All', 'Any', 'Max', 'Mean', 'Min', 'Prod', 'Sum'] as const).map((op) => [op, reduction(op)]),
  ),
  EuclideanNorm: reduction('L2'),
  ArgMax: search('ArgMax'),
  ArgMin: search('ArgMin'),
  Cumsum: cumulativeSum,
  TopKV2(node) {
    node.dismiss('sorted');
    return topK(node.input(0), node.input(1));
  },

  MatMul: (node) => plainProduct(node),
  _FusedMatMul: withFusedOperators(plainProduct),
  ...Object.fromEntries(
    ['BatchMatMul', 'BatchMatMulV2', 'BatchMatMulV3'].map((op) => [
      op,
      (node: Node) => product('adj_x', 'adj_y')(node),
    ]),
  ),
  Einsum: einsum,
};
