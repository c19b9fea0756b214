// Puts layers together as an ONNX model.
#pragma once

#include <vector>

#include "formats/onnx/model.h"
#include "train/layer_spec.h"

namespace convlet {

// `input` has no batch axis; a free size is -1. The model's input is "input" and its output "output", both
// channels-last.
onnx::Model assemble(const Shape& input, const std::vector<LayerSpec>& layers, uint32_t seed);

// Appends layers to the one output of `backbone`, which has `shape` for one sample, batch axis included.
onnx::Model assemble_head(onnx::Model backbone, const Shape& shape, const std::vector<LayerSpec>& layers,
                          uint32_t seed);

}  // namespace convlet
