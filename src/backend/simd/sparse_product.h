// Behind a ReLU most of a wide layer's inputs are often zero. This product leaves them out. It adds the other terms in
// the order in which `multiply` does, so with finite weights the two give the same sums.
#pragma once

#include "backend/simd/tiles.h"

namespace convlet::simd {

// Below these, listing the inputs would cost more than even a very sparse product saves.
constexpr bool may_be_sparse(int depth, int columns) { return depth >= 64 && columns >= 32; }

// Floats of scratch.
int sparse_scratch_size(int rows);

// For a product with one run, which may_be_sparse and does not accumulate. If A has too few zeros, it is `multiply`.
void multiply_skipping_zeros(const Product& product, float* scratch);

}  // namespace convlet::simd
