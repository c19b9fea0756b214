#include "graph/shape.h"

#include <algorithm>

#include "graph/error.h"

namespace convlet {

void check_shape(const Shape& shape) {
  if (rank(shape) > kMaxRank) {
    fail("LIMIT_EXCEEDED", "A tensor has ", rank(shape), " axes; the limit is ", kMaxRank, ".");
  }
  int64_t count = 1;
  for (const int size : shape) {
    if (size < 0) fail("SHAPE_MISMATCH", "The shape ", shape, " has a negative size.");
    count *= std::max(size, 1);
    if (count > kMaxElements) {
      fail("LIMIT_EXCEEDED", "A tensor of shape ", shape, " would exceed the limit of ", kMaxElements,
           " elements. Use a smaller batch, image or layer.");
    }
  }
}

int element_count(const Shape& shape, int first, int last) {
  int count = 1;
  for (int axis = first; axis < last; ++axis) count *= shape[axis];
  return count;
}

int element_count(const Shape& shape) { return element_count(shape, 0, rank(shape)); }

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  const int lead = rank(result) - rank(shorter);
  for (int axis = 0; axis < rank(shorter); ++axis) {
    int& size = result[lead + axis];
    if (size == 1) {
      size = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != size) {
      fail("SHAPE_MISMATCH", "The shapes ", a, " and ", b, " do not broadcast. Sizes ", size, " and ", shorter[axis],
           " differ.");
    }
  }
  return result;
}

std::vector<int> broadcast_strides(const Shape& shape, const Shape& domain) {
  std::vector<int> strides(domain.size(), 0);
  const int lead = rank(domain) - rank(shape);
  int stride = 1;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] != 1) strides[lead + axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Shape permuted(const Shape& shape, const std::vector<int>& permutation) {
  Shape result;
  for (const int axis : permutation) result.push_back(shape[axis]);
  return result;
}

std::vector<int> inverse_permutation(const std::vector<int>& permutation) {
  std::vector<int> inverse(permutation.size());
  for (int axis = 0; axis < rank(permutation); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

}  // namespace convlet
