#include "graph/quantization.h"

#include <algorithm>
#include <cmath>

namespace convlet {

int code_of(float steps, float zero) {
  const float code = std::nearbyint(steps) + zero;
  return code > 0 ? static_cast<int>(std::min<float>(code, kLargestCode)) : 0;
}

Value quantize(const Value& x, const Value& scale, const Value& zero) {
  return emit(*x.graph, op::Cast{ElementType::Uint8, false, op::Cast::Conversion::Quantize}, {x, scale, zero});
}

Value quantize_in_floats(const Value& x, const Value& scale, const Term& zero, int low, int high) {
  // The first term steps up at 1.5, 3.5, ..., and the second just after 0.5, 2.5, ...: so ties go to even numbers.
  const Value half = x / scale * 0.5;
  return clamp(floor(half + 0.25) - floor(0.25 - half) + zero, low, high);
}

}  // namespace convlet
