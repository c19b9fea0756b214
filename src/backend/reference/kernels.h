// The definition of every primitive: plain loops, with floats in double precision and integers in 64 bits.
#pragma once

#include "graph/array.h"

namespace convlet::reference {

// An Evaluator. `op` is neither an Input nor a Variable.
std::vector<Array> evaluate(const Op& op, const std::vector<const Array*>& inputs);

}  // namespace convlet::reference
