// The kernels of convolutions that have one filter for each channel.
#pragma once

#include "backend/simd/kernel.h"

namespace convlet::simd {

bool suits_depthwise_kernels(const Window& window, int groups, const Shape& filter);

// For the convolution, or its input gradient.
KernelPtr make_depthwise_kernel(const Window& window, bool is_gradient, const Expression& epilogue,
                                const Operands& operands);
KernelPtr make_depthwise_filter_gradient(const Window& window, const Operands& operands);

}  // namespace convlet::simd
