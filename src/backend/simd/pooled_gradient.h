// The gradients of a convolution whose output is max-pooled. Behind a 2x2 pool at least three quarters of dy is zero,
// and behind a ReLU more, so these kernels visit only the winners. The MaxPoolGradient between them writes a compact
// form into the memory planned for its dense output, and every reader of that output must be one of these kernels.
#pragma once

#include "backend/simd/kernel.h"
#include "graph/graph.h"

namespace convlet::simd {

// By value: whether it is the output of a MaxPoolGradient that should stay compact.
std::vector<bool> find_compact_gradients(const Graph& graph);

KernelPtr make_compact_pool_gradient(const Operands& operands);
KernelPtr make_pooled_filter_gradient(const Window& window, const Window& pool, const Operands& operands);
KernelPtr make_pooled_input_gradient(const op::ConvInputGradient& op, const Window& pool, const Operands& operands);

// The compact form: the pool's dy, then a byte for each of its elements, then 16 bytes that may be read.
struct CompactGradient {
  // The byte is the winning tap, or this where dy is zero.
  static constexpr uint8_t kNoWinner = 255;

  const float* values;
  const uint8_t* taps;

  CompactGradient(const float* data, int count) : values(data), taps(reinterpret_cast<const uint8_t*>(data + count)) {}
};

// One product of a sparse sum: `value` times the floats that start `offset` bytes from some base.
struct SparseTerm {
  int offset;
  float value;
};

// Sparse sums are taken in units of this many adjacent floats, and hold up to kMostUnits in registers.
inline constexpr int kUnit = 8;
inline constexpr int kMostUnits = 6;

// Adds the terms in [begin, end) to `sums`. Unit u lies at base + units[u]. Of adjacent units, only the first's is
// read.
using SparseSum = void (*)(const SparseTerm* begin, const SparseTerm* end, const float* base, const int* units,
                           float* sums);
SparseSum sparse_sum(int unit_count, bool adjacent);

}  // namespace convlet::simd
