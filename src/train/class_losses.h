// The losses of classes and tags. All work from logits.
#pragma once

#include "train/losses.h"

namespace convlet {

// Cross-entropy, behind a softmax or sigmoids. With a gamma it is the focal loss.
Summands cross_entropy(const Loss& loss, LossOperands& operands);

// One less the soft Dice coefficient, averaged over the classes. Its sums run over the whole batch, so sample weights
// go into them, and not onto the result.
Summands dice(const Loss& loss, LossOperands& operands);

}  // namespace convlet
