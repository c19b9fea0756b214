// A loss that the user wrote as a formula. js/checks/formula.ts has checked it.
#pragma once

#include "train/losses.h"

namespace convlet {

// The mean of the values that the formula gives.
Summands formula_loss(const Loss& loss, LossOperands& operands);

}  // namespace convlet
