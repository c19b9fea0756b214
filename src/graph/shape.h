// Tensor shapes. Every tensor is dense and row-major: its last axis is contiguous.
#pragma once

#include <cstdint>
#include <vector>

namespace convlet {

using Shape = std::vector<int>;

inline constexpr int kMaxRank = 8;
// 2 GiB of floats, so that a byte offset within a tensor fits in 32 bits.
inline constexpr int kMaxElements = (1 << 29) - 1;

inline int rank(const Shape& shape) { return static_cast<int>(shape.size()); }

// Refuses negative sizes and shapes past the limits above. Sizes derived from a checked shape fit in an int.
void check_shape(const Shape& shape);

// The product of the axes in [first, last).
int element_count(const Shape& shape, int first, int last);
int element_count(const Shape& shape);

// NumPy's rule: shapes align at their last axis, and an axis of size 1 stretches.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// For each axis of `domain`, the step in elements through a tensor of `shape` that is broadcast to it.
std::vector<int> broadcast_strides(const Shape& shape, const Shape& domain);

// Axis i of the result is axis permutation[i] of `shape`.
Shape permuted(const Shape& shape, const std::vector<int>& permutation);
std::vector<int> inverse_permutation(const std::vector<int>& permutation);

}  // namespace convlet
