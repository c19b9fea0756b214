// Tensors in host memory.
#pragma once

#include <vector>

#include "graph/ops.h"

namespace convlet {

// In double precision: what the reference kernels and constant folding compute with.
struct Array {
  Shape shape;
  std::vector<double> values;
};

// Computes the outputs of one primitive. Passes and importers that fold constants are handed the reference back end's,
// so that they do not depend on a back end.
using Evaluator = std::vector<Array> (*)(const Op& op, const std::vector<const Array*>& inputs);

}  // namespace convlet
