// Tensors in host memory, at the highest precision: what the reference kernels and constant folding compute with.
#pragma once

#include <vector>

#include "graph/ops.h"

namespace convlet {

struct Array {
  Shape shape;
  ElementType type = ElementType::Float;
  std::vector<double> values;     // if the type is Float
  std::vector<int64_t> integers;  // otherwise

  static Array zeros(const ValueType& type);
  static Array from_bytes(const ValueType& type, Bytes bytes);
  // Rounds doubles to floats.
  SharedBytes to_bytes() const;
};

// Computes the outputs of one primitive. Passes and importers that fold constants are handed the reference back end's,
// so that they do not depend on a back end.
using Evaluator = std::vector<Array> (*)(const Op& op, const std::vector<const Array*>& inputs);

}  // namespace convlet
