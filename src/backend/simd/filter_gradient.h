// The ways to compute a filter gradient. convolution.cpp chooses between them.
#pragma once

#include "backend/simd/kernel.h"

namespace convlet::simd {

KernelPtr make_direct_filter_gradient(const op::ConvFilterGradient& op, const Operands& operands);
KernelPtr make_winograd_filter_gradient(const Window& window, const Operands& operands);

// Whether pooled_filter_gradient.cpp, which sums whole windows for one output channel at a time, suits this gradient.
bool suits_window_sums(const op::ConvFilterGradient& op, int inputs);
KernelPtr make_narrow_filter_gradient(const Window& window, const Operands& operands);

}  // namespace convlet::simd
