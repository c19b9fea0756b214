// Prepares a session for a job whose results are compared between back ends, and reads what a step has left in it.
// The session must never commit. Sessions that start from one checkpoint get the same values on every back end.
#pragma once

#include <vector>

#include "runtime/session.h"

namespace convlet {

// Before anything is compiled. A tensor of weights that are all zero, or nearly, would hide the kernels around it, so
// it gets small random values; the result tells whether any did. Each weight is then changed by a random share of
// itself of at most `jitter`, which depends on `round`.
bool vary_weights(Session& session, float jitter, int round);

// After a step is compiled. Gives the optimiser's moments small values, so that the step has to read them, and so that
// Adam's update is no mere sign of the gradient, which rounding could turn.
void seed_moments(Session& session);

// A variable folded into at most 1,024 sums with random signs. Every element counts, and sizes and distances are about
// those of the elements. A mean square gives its root. Empty unless a compiled step updates the variable.
std::vector<double> sketch(Session& session, int variable);

}  // namespace convlet
