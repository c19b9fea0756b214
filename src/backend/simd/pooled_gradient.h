// The gradients of a convolution whose output is max-pooled. Behind a 2x2 pool at least three quarters of dy is zero,
// and behind a ReLU more, so these kernels visit only the winners.
#pragma once

#include "backend/simd/kernel.h"
#include "graph/graph.h"

namespace convlet::simd {

// Whether the kernels below can compute this gradient, and do so faster than from a dense dy.
bool gains_from_winners(const Graph& graph, const Node& gradient, const Window& pool);

KernelPtr make_pooled_filter_gradient(const Window& window, const Window& pool, const Operands& operands);
KernelPtr make_pooled_input_gradient(const op::ConvInputGradient& op, const Window& pool, const Operands& operands);

// A pool's winners as bytes, which the kernels scan far faster than floats. They are packed into shared scratch.
class WinnerBytes {
 public:
  // Each byte is the number of the winning tap, or kNoWinner where dy is zero.
  static constexpr uint8_t kNoWinner = 255;

  WinnerBytes(const Operand& dy, const Operand& winners)
      : dy_(dy.address), winners_(winners.address), count_(element_count(dy.shape)) {}

  // In floats. It includes 16 bytes past the end, which may be read.
  int size() const { return divide_up(count_, 4) + 4; }
  const uint8_t* pack(float* into, const Executor& executor) const;

 private:
  Address dy_;
  Address winners_;
  int count_;
};

// One product of a sparse sum: `value` times the floats that start `offset` bytes from some base.
struct SparseTerm {
  int offset;
  float value;
};

// Sparse sums are taken in units of this many adjacent floats, and hold up to kMostUnits in registers.
inline constexpr int kUnit = 8;
inline constexpr int kMostUnits = 6;

// Adds the terms in [begin, end) to `sums`. Unit u lies at base + units[u]. The variant for adjacent units reads only
// units[0].
using SparseSum = void (*)(const SparseTerm* begin, const SparseTerm* end, const float* base, const int* units,
                           float* sums);
SparseSum sparse_sum(int unit_count, bool adjacent);

}  // namespace convlet::simd
