// Writes convolutions and matrix products of codes as a Conv with an IntegerProduct. See graph/quantization.h.
#pragma once

#include <vector>

#include "graph/quantization.h"

namespace convlet {

// A Conv or a MatMul as an integer product that gives floats. Empty unless its input is evenly spaced codes, and its
// weights are constants that are whole multiples of a step for each channel.
Value integer_product(const Op& op, const std::vector<Value>& inputs);

// The codes of x, from the product's own kernel. Empty unless x is an integer product with at most a bias and bounds.
Value requantized_product(const Value& x, float scale, float zero);

// Writes the Conv that makes a value once more, with another IntegerProduct.
Value with_product(const Value& value, IntegerProduct product);

}  // namespace convlet
