// The arithmetic of integers, for every back end that computes them in host memory.
#pragma once

#include "graph/element_type.h"
#include "graph/expression.h"

namespace convlet {

// Operands and result are values of `type`. A division by zero gives 0 here; see fail_division_by_zero.
int64_t compute_integer(Scalar op, ElementType type, int64_t a, int64_t b, int64_t c);

[[noreturn]] void fail_division_by_zero();

// Fails unless a Gather or a Scatter may use this index on an axis of `size`.
void require_gather_index(int64_t index, ElementType type, int size, const char* primitive = "Gather");

}  // namespace convlet
