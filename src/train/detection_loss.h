// The loss of an anchor-free detector, with the assignment of boxes to cells, after Ge et al., "YOLOX" (2021).
//
// Its outputs are the boxes [batch, cells, 4] and the logits [batch, cells, 1 + classes], of which the first stands for
// any object. A box is its centre's offset from the cell's corner and the logarithms of its size, both in strides.
// Its target is [batch, most_boxes, 5]: left, top, right and bottom in pixels, and the class, or -1 in an unused row.
#pragma once

#include "train/losses.h"

namespace convlet {

// The mean is over the cells that are assigned a box.
Summands detection_loss(const Loss& loss, LossOperands& operands);

}  // namespace convlet
