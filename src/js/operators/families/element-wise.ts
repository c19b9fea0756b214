// Trigonometry, and tests of single elements. A branch that is not taken is kept finite, or its gradient would be NaN.
import { ElementType } from '../../engine/module.js';
import type { NodeContext, Operator } from '../node.js';
import { product } from '../shapes.js';
import { LARGEST_FLOAT, type Value } from '../value.js';

/** c0 x + c1 x³ + c2 x⁵ + ... */
function oddSeries(x: Value, coefficients: number[]): Value {
  const square = x.mul(x);
  const [last, ...others] = coefficients.toReversed();
  return others.reduce((sum, next) => sum.mul(square).add(next), x.node.scalar(last)).mul(x);
}

/** Pi as a sum. The first three have 8 bits each, so their products with numbers below 2¹⁶ are exact in float32. */
const PARTS_OF_PI = [201 / 2 ** 6, 253 / 2 ** 18, 170 / 2 ** 26];
PARTS_OF_PI.push(PARTS_OF_PI.reduce((rest, part) => rest - part, Math.PI));

const SINE_SERIES = [1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880, -1 / 39916800, 1 / 6227020800];

/** sin(x + shift · pi), by Taylor's series about the nearest multiple of pi. */
function sine(x: Value, shift = 0): Value {
  const turns = x
    .mul(1 / Math.PI)
    .add(shift + 0.5)
    .apply('Floor');
  const multiple = turns.sub(shift);
  const rest = PARTS_OF_PI.reduce((left, part) => left.sub(multiple.mul(part)), x);
  const sign = turns.mul(0.5).apply('Floor').mul(4).sub(turns.mul(2)).add(1);
  return oddSeries(rest.clip(-2, 2), SINE_SERIES).mul(sign);
}

const cosine = (x: Value): Value => sine(x, 0.5);

/** For |x| up to 1. Halving the angle twice leaves a short series. */
function smallArctangent(x: Value): Value {
  const halved = (t: Value): Value => t.div(t.mul(t).add(1).apply('Sqrt').add(1));
  return oddSeries(halved(halved(x)), [4, -4 / 3, 4 / 5, -4 / 7, 4 / 9, -4 / 11]);
}

function arctangent(x: Value): Value {
  const isLarge = x.apply('Abs').greater(1);
  const angle = smallArctangent(isLarge.choose(isLarge.choose(x, 1).apply('Reciprocal'), x));
  return isLarge.choose(
    x
      .apply('Sign')
      .mul(Math.PI / 2)
      .sub(angle),
    angle,
  );
}

const arcsine = (x: Value): Value => smallArctangent(x.div(x.from(1).mul(x.add(1)).apply('Sqrt').add(1))).mul(2);

const arccosine = (x: Value): Value => arctangent(x.from(1).div(x.add(1)).apply('Sqrt')).mul(2);

/** The halving comes first, so that the result overflows no sooner than it must. */
const hyperbolicCosine = (x: Value): Value => x.sub(Math.LN2).apply('Exp').add(x.from(-Math.LN2).apply('Exp'));

/** Below this size, the logarithms of the inverse hyperbolic functions would cancel. */
const NEAR_ZERO = 0.25;

const smallAreaTangent = (x: Value): Value => oddSeries(x, [1, 1 / 3, 1 / 5, 1 / 7, 1 / 9, 1 / 11]);

function areaTangent(x: Value): Value {
  const isSmall = x.apply('Abs').less(NEAR_ZERO);
  return isSmall.choose(smallAreaTangent(x), x.add(1).div(x.from(1)).apply('Log').mul(0.5));
}

function areaSine(x: Value): Value {
  const isSmall = x.apply('Abs').less(NEAR_ZERO);
  const small = isSmall.choose(x, 0);
  const size = isSmall.choose(1, x.apply('Abs'));
  const inverse = size.apply('Reciprocal');
  const large = size.apply('Log').add(inverse.mul(inverse).add(1).apply('Sqrt').add(1).apply('Log'));
  return isSmall.choose(smallAreaTangent(small.div(small.mul(small).add(1).apply('Sqrt'))), large.mul(x.apply('Sign')));
}

const areaCosine = (x: Value): Value => x.add(x.sub(1).apply('Sqrt').mul(x.add(1).apply('Sqrt'))).apply('Log');

/** Known values, such as a table of positions, are computed at once with `exact`. */
const trigonometric = (exact: (x: number) => number, composed: (x: Value) => Value): Operator => ({
  lower(node) {
    const x = node.floats(0);
    return x.isKnown ? node.constant((node.knownTensor(0).data as Float32Array).map(exact), x.shape) : composed(x);
  },
});

function lowerIsInf(node: NodeContext): Value {
  const x = node.floats(0);
  const above = x.greater(node.flag('detect_positive', true) ? LARGEST_FLOAT : Infinity);
  return node.op('Or', [above, x.less(node.flag('detect_negative', true) ? -LARGEST_FLOAT : -Infinity)]);
}

function lowerShrink(node: NodeContext): Value {
  const x = node.input(0).cast(ElementType.float);
  const [bias, threshold] = [node.number('bias', 0), node.number('lambd', 0.5)];
  return x
    .less(-threshold)
    .choose(x.add(bias), x.greater(threshold).choose(x.sub(bias), 0))
    .cast(node.input(0).type);
}

/** Before opset 13, the axis and all after it count as one. */
function lowerHardmax(node: NodeContext): Value {
  const x = node.floats(0);
  const axis = node.axis(x.rank, node.opset < 13 ? 1 : -1);
  if (x.count === 0) return x;
  const size = node.opset < 13 ? product(x.shape.slice(axis)) : x.shape[axis];
  const outer = product(x.shape.slice(0, axis));
  const winners = x.reshape([outer, size, x.count / outer / size]).apply('ArgMax', { axis: 1 });
  return winners.equal(node.iota(size, winners.type).unsqueeze(1)).cast(x.type).reshape(x.shape);
}

export const elementWiseOperators = {
  Sin: trigonometric(Math.sin, sine),
  Cos: trigonometric(Math.cos, cosine),
  Tan: trigonometric(Math.tan, (x) => sine(x).div(cosine(x))),
  Asin: trigonometric(Math.asin, arcsine),
  Acos: trigonometric(Math.acos, arccosine),
  Atan: trigonometric(Math.atan, arctangent),
  Sinh: trigonometric(Math.sinh, (x) => x.apply('Tanh').mul(hyperbolicCosine(x))),
  Cosh: trigonometric(Math.cosh, hyperbolicCosine),
  Asinh: trigonometric(Math.asinh, areaSine),
  Acosh: trigonometric(Math.acosh, areaCosine),
  Atanh: trigonometric(Math.atanh, areaTangent),
  Hardmax: { attributes: 'axis', lower: lowerHardmax },
  IsInf: { attributes: 'detect_negative detect_positive', lower: lowerIsInf },
  IsNaN: { lower: (node) => node.floats(0).equal(node.floats(0)).apply('Not') },
  Shrink: { attributes: 'bias lambd', lower: lowerShrink },
} satisfies Record<string, Operator>;
