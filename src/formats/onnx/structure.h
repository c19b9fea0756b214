// What a model's graph tells about the meaning of its tensors.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// The node whose result, perhaps rearranged, is this output; or null.
const Node* closing_node(const Model& model, const std::string& output);

// For a tensor of rank 4: whether the convolution or pool that it stems from left it NCHW.
bool is_channels_first(const Model& model, const std::string& tensor);

// For an input of rank 4: whether it is NCHW. The first convolution or pool that it reaches tells. Failing that, the
// channels are the one of its second and last axes that has a size of up to 4. Empty if neither tells.
std::optional<bool> takes_channels_first(const Model& model, const ValueInfo& input);

// The tensor at which the frozen part of a model ends: every path from the input to the `changing` nodes and the first
// output passes through it. All before it can be computed once for each sample. Empty if that is only the input.
std::optional<std::string> frozen_border(const Model& model, const std::set<std::string>& changing);

}  // namespace convlet::onnx
