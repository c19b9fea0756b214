// The primitives of quantised models. A *code* is a byte from 0 to 255 that stands for (code - zero) * scale. Signed
// bytes are codes less 128.
//
// Lowering writes only the first of these, and all else as float arithmetic. passes/lower_quantization.cpp writes the
// others, or turns that one into floats too.
// - A Cast that is a Quantize: (x, scale, zero) -> code_of(x / scale, zero), where the last two are one float each.
// - A Cast that is a Lookup: (codes, a constant table of 256 codes or floats) -> table[code].
// - A Conv with an IntegerProduct.
// - A Reduce with two results, which are the largest of all of x and of -x.
#pragma once

#include <vector>

#include "graph/builder.h"

namespace convlet {

inline constexpr int kLargestCode = 255;
inline constexpr int kCodeCount = kLargestCode + 1;

// (codes, a constant filter of Int16 from -255 to 255, zero: one float), and then the inputs of the epilogue. The sum
// of (code - zero) * filter is exact, and y = sum * scales[channel] + offsets[channel] is rounded twice, as floats.
struct IntegerProduct {
  // Sums of this many products fit an int32.
  static constexpr int kMostTerms = 1 << 15;

  std::vector<float> scales;
  std::vector<float> offsets;

  // A Float is y. A Uint8 is code_of(y, result_zero), held within `low` and `high`, and then looked up in `table`
  // unless that is empty.
  ElementType result = ElementType::Float;
  int result_zero = 0;
  int low = 0;
  int high = kLargestCode;
  SharedBytes table;
};

// Rounds to the nearest whole number, the even one at a tie, adds `zero`, and saturates. A NaN gives 0.
int code_of(float steps, float zero);

Value quantize(const Value& x, const Value& scale, const Value& zero);

// The same rounding as float arithmetic, for any range, and for scales and zeros that broadcast.
Value quantize_in_floats(const Value& x, const Value& scale, const Term& zero, int low = 0, int high = kLargestCode);

}  // namespace convlet
