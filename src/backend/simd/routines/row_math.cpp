#include "backend/simd/routines/row_math.h"

#include <cmath>

namespace convlet::simd {
namespace {

// ln 2 in two parts, the first so short that its product with any exponent is exact.
constexpr float kLn2High = 0.693359375F;
constexpr float kLn2Low = -2.12194440e-4F;
// Adding this leaves the nearest integer, plus 127, in the low bits.
constexpr float kRounder = 0x1.8p23F + 127;

Vec power_of_lanes(Vec base, Vec exponent) {
  for (int i = 0; i < 4; ++i) base[i] = static_cast<float>(std::pow(double{base[i]}, double{exponent[i]}));
  return base;
}

}  // namespace

Rows RowMath::number(float value) {
  constants_.push_back(value);
  return {static_cast<int16_t>(writer_.load_splat(table_, static_cast<int>(constants_.size()) - 1))};
}

Rows RowMath::apply(LaneOp op, Rows a, Rows b, Rows c) {
  const Rows result{static_cast<int16_t>(writer_.apply(op, a[0], b[0], c[0])), a.differ || b.differ || c.differ};
  for (int row = 1; result.differ && row < rows_; ++row) writer_.apply(op, a[row], b[row], c[row]);
  return result;
}

Rows RowMath::power(Rows a, Rows b) {
  const Rows result{static_cast<int16_t>(writer_.call(power_of_lanes, a[0], b[0])), true};
  for (int row = 1; row < rows_; ++row) writer_.call(power_of_lanes, a[row], b[row]);
  return result;
}

// Coefficients run from the highest power down.
Rows RowMath::polynomial(Rows x, std::span<const float> coefficients) {
  Rows sum;
  for (const float coefficient : coefficients) {
    sum = sum ? apply(LaneOp::MultiplyAdd, sum, x, number(coefficient)) : number(coefficient);
  }
  return sum;
}

Rows RowMath::within(Rows x, float low, float high) {
  return with(LaneOp::Lesser, with(LaneOp::Greater, x, low), high);
}

// For e^(sign x), with the sign of `rest` that of x.
RowMath::ExponentParts RowMath::split_exponent(Rows x, float sign) {
  const Rows rounder = number(kRounder);
  const Rows biased = multiply_add(x, sign * 1.44269504F, rounder);
  const Rows n = apply(LaneOp::Subtract, biased, rounder);
  return {n, biased, multiply_add(n, -sign * kLn2Low, multiply_add(n, -sign * kLn2High, x))};
}

// e^r is within 4.4e-7 of (even + r) / (even - r), and that division merges with the sigmoid's own.
Rows RowMath::sigmoid(Rows x) {
  static constexpr float kEven[] = {0.166250417F, 2.00001251F};
  const ExponentParts parts = split_exponent(within(x, -89, 87), -1);
  const Rows even = polynomial(multiply(parts.rest, parts.rest), kEven);
  const Rows above = apply(LaneOp::Subtract, even, parts.rest);
  const Rows below = apply(LaneOp::Add, even, parts.rest);
  const Rows power_of_two = apply(LaneOp::IntsLeft23, parts.biased);
  return apply(LaneOp::Divide, below, apply(LaneOp::MultiplyAdd, above, power_of_two, below));
}

// e^r is the quintic with the least relative error, 9.2e-8. 2^n is applied in two halves, since it may be past the
// range of a float where the result is not.
Rows RowMath::exponential(Rows x) {
  static constexpr float kQuintic[] = {0.00829030573F, 0.0418979749F, 0.166676372F, 0.499991506F, 0.999999702F, 1};
  const ExponentParts parts = split_exponent(within(x, -104, 89), 1);
  const Rows of_rest = polynomial(parts.rest, kQuintic);
  const Rows rounder = number(kRounder);
  const Rows half = multiply_add(parts.n, 0.5F, rounder);
  const Rows rest = apply(LaneOp::Subtract, parts.biased, apply(LaneOp::Subtract, half, rounder));
  const Rows partial = multiply(of_rest, apply(LaneOp::IntsLeft23, half));
  return multiply(partial, apply(LaneOp::IntsLeft23, rest));
}

// x = 2^n m with m around 1, and ln m = 2 atanh((m - 1) / (m + 1)).
Rows RowMath::logarithm(Rows x) {
  static constexpr float kSeries[] = {2.F / 9, 2.F / 7, 2.F / 5, 2.F / 3, 2};
  const Rows subnormal = with(LaneOp::Less, x, 0x1p-126F);
  const Rows normal = apply(LaneOp::Abs, apply(LaneOp::Choose, with(LaneOp::Multiply, x, 0x1p24F), x, subnormal));
  const Rows exponent = apply(LaneOp::IntsRight23, with(LaneOp::SubtractInts, normal, 0.70710678F));
  const Rows m = apply(LaneOp::SubtractInts, normal, apply(LaneOp::IntsLeft23, exponent));
  const Rows scaled_by = with(LaneOp::And, subnormal, 24);
  const Rows n = apply(LaneOp::Subtract, apply(LaneOp::FromInts, exponent), scaled_by);
  const Rows above = with(LaneOp::Add, m, 1);
  const Rows s = apply(LaneOp::Divide, with(LaneOp::Subtract, m, 1), above);
  const Rows series = multiply(s, polynomial(multiply(s, s), kSeries));
  Rows result = multiply_add(n, kLn2High, multiply_add(n, kLn2Low, series));
  result = apply(LaneOp::Choose, result, x, with(LaneOp::Less, x, kInfinity));
  const Rows is_zero = with(LaneOp::Equal, x, 0);
  result = apply(LaneOp::Choose, number(-kInfinity), result, is_zero);
  return apply(LaneOp::Or, result, with(LaneOp::Less, x, 0));  // all bits set make a NaN
}

// Taylor's series near zero, where the closed form cancels.
Rows RowMath::hyperbolic_tangent(Rows x) {
  static constexpr float kSeries[] = {-1382.F / 155925, 62.F / 2835, -17.F / 315, 2.F / 15, -1.F / 3, 1};
  const Rows size = apply(LaneOp::Abs, x);
  const Rows divisor = with(LaneOp::Add, exponential(apply(LaneOp::Add, size, size)), 1);
  const Rows far = with(LaneOp::Add, apply(LaneOp::Divide, number(-2), divisor), 1);
  const Rows near = multiply(size, polynomial(multiply(x, x), kSeries));
  const Rows positive = apply(LaneOp::Choose, near, far, with(LaneOp::Less, size, 0.4F));
  return apply(LaneOp::Or, positive, with(LaneOp::And, x, -0.0F));
}

// x times a ratio of two quintics in its square, fitted on [0, 4]. At 4 it is just over 1, so the result ends at
// exactly 1.
Rows RowMath::error_function(Rows x) {
  static constexpr float kAbove[] = {2.09335531e-06F, 0.000285532558F, 0.00369966635F,
                                     0.0525562726F,   0.188593373F,    1.12837911F};
  static constexpr float kBelow[] = {3.85701314e-05F, 0.00115040841F, 0.0148368562F, 0.113402501F, 0.500469387F, 1};
  x = within(x, -4, 4);
  const Rows square = multiply(x, x);
  const Rows above = multiply(x, polynomial(square, kAbove));
  return within(apply(LaneOp::Divide, above, polynomial(square, kBelow)), -1, 1);
}

Rows RowMath::evaluate(Scalar op, Rows a, Rows b, Rows c) {
  switch (op) {
    case Scalar::Neg:
      return apply(LaneOp::Negate, a);
    case Scalar::Abs:
      return apply(LaneOp::Abs, a);
    case Scalar::Floor:
      return apply(LaneOp::Floor, a);
    case Scalar::Sqrt:
      return apply(LaneOp::Sqrt, a);
    case Scalar::Exp:
      return exponential(a);
    case Scalar::Log:
      return logarithm(a);
    case Scalar::Sigmoid:
      return sigmoid(a);
    case Scalar::Tanh:
      return hyperbolic_tangent(a);
    case Scalar::Erf:
      return error_function(a);
    case Scalar::Add:
      return apply(LaneOp::Add, a, b);
    case Scalar::Sub:
      return apply(LaneOp::Subtract, a, b);
    case Scalar::Mul:
      return multiply(a, b);
    case Scalar::Div:
      return apply(LaneOp::Divide, a, b);
    case Scalar::Min:
      return apply(LaneOp::Lesser, a, b);
    case Scalar::Max:
      return apply(LaneOp::Greater, a, b);
    case Scalar::Pow:
      return power(a, b);
    case Scalar::Clamp:
      return apply(LaneOp::Lesser, apply(LaneOp::Greater, a, b), c);
    default:
      return a;
  }
}

}  // namespace convlet::simd
