// The interpreter's instructions, each as one tight loop over a block of floats.
#pragma once

#include <array>

#include "graph/expression.h"

namespace convlet::simd {

// Loops take this many floats at a time, and an operand that never changes is held as this many copies.
inline constexpr int kStride = 16;

struct Loop {
  float* to;  // it may be one of the operands
  int count;
  std::array<const float*, 4> from;
  std::array<int, 4> steps;  // kStride, or 0 for an operand that never changes
};

using LoopFunction = void (*)(const Loop&);

LoopFunction loop_of(Scalar op);

// One loop that does two instructions, or null if there is none. The first instruction's result is the second's operand
// at `position`. The loop takes the first one's operands first, and rounds as the two separate loops would.
LoopFunction loop_of_pair(Scalar first, Scalar second, int position);

// x * sigmoid(x)
LoopFunction loop_of_swish();

}  // namespace convlet::simd
