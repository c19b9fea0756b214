// The sliding window that convolution and pooling describe with the same attributes.
#pragma once

#include <string>
#include <vector>

#include "formats/onnx/node_context.h"

namespace convlet::onnx {

struct PaddedAxis {
  WindowAxis window;
  int trailing_pad = 0;
};

// Reads strides, dilations and pads, for each axis after the batch and the channels of input 0. `input` is that axis's
// size; `output` is left to the caller, and so is auto_pad.
std::vector<PaddedAxis> read_window_steps(NodeContext& node, const Integers& kernel);

// The same, with auto_pad applied and `output` set.
std::vector<PaddedAxis> read_window(NodeContext& node, const Integers& kernel, bool ceil_mode = false);

// The primitives are 2-D: one axis counts as an image of height 1, and more than two are refused.
Window planar_window(const std::vector<PaddedAxis>& axes);
std::string planar_obstacle(const Node& node);
// The window over the last two of at most three axes, for an operator that takes care of the first by itself.
Window window_of_planes(const std::vector<PaddedAxis>& axes);
std::string volume_obstacle(const Node& node);
// [n, c, h, w] or [n, c, w] to [n, h, w, c], and back.
Value to_image(Value x);
Value from_image(Value image, int rank);

}  // namespace convlet::onnx
