// Writes arithmetic for a few rows at once, step by step, so that the processor has independent chains to overlap and
// a constant is loaded once for all of them.
#pragma once

#include <span>

#include "backend/simd/routines/writer.h"
#include "graph/expression.h"

namespace convlet::simd {

// A vector for each row, in consecutive locals, or one that all rows share.
struct Rows {
  int16_t first = RoutineWriter::kNone;
  bool differ = false;

  explicit operator bool() const { return first != RoutineWriter::kNone; }
  Lanes operator[](int row) const { return first + (differ ? row : 0); }
};

class RowMath {
 public:
  // Constants are appended to `constants`, which the routine finds at the address `table`.
  RowMath(RoutineWriter& writer, int rows, Word table, std::vector<float>& constants)
      : writer_(writer), rows_(rows), table_(table), constants_(constants) {}

  Rows number(float value);
  Rows apply(LaneOp op, Rows a, Rows b = {}, Rows c = {});
  // An operation from Scalar::Neg to Scalar::Pow, or Scalar::Clamp. The transcendental ones are within 1e-6 of the true
  // value in relative terms, and as C's at infinities and NaN.
  Rows evaluate(Scalar op, Rows a, Rows b, Rows c);

 private:
  // e^x = 2^n e^r with |r| <= ln 2 / 2
  struct ExponentParts {
    Rows n;       // as a float
    Rows biased;  // n + 127 in the low bits
    Rows rest;    // r
  };

  Rows with(LaneOp op, Rows a, float b) { return apply(op, a, number(b)); }
  Rows multiply(Rows a, Rows b) { return apply(LaneOp::Multiply, a, b); }
  Rows multiply_add(Rows a, float b, Rows c) { return apply(LaneOp::MultiplyAdd, a, number(b), c); }
  Rows polynomial(Rows x, std::span<const float> coefficients);
  Rows within(Rows x, float low, float high);
  ExponentParts split_exponent(Rows x, float sign);
  Rows sigmoid(Rows x);
  Rows exponential(Rows x);
  Rows logarithm(Rows x);
  Rows hyperbolic_tangent(Rows x);
  Rows error_function(Rows x);
  Rows power(Rows a, Rows b);

  RoutineWriter& writer_;
  int rows_;
  Word table_;
  std::vector<float>& constants_;
};

}  // namespace convlet::simd
