#include "train/layers/family.h"

#include "graph/error.h"

namespace convlet::layers {

int checked_size(int64_t size) {
  if (size > kMaxElements) fail("LIMIT_EXCEEDED", "A size of ", size, " passes the limit of ", kMaxElements, ".");
  return static_cast<int>(size);
}

const LayerTensor& image_input(const LayerInputs& in) {
  if (!in[0].is_image()) {
    fail("SHAPE_MISMATCH", "It needs an image of [height, width, channels], but its input has the shape ", in[0].shape,
         ". Move it before the layer that flattens, or add a reshape layer.");
  }
  return in[0];
}

}  // namespace convlet::layers
