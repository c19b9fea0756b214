// Puts layers together as an ONNX model.
#pragma once

#include <vector>

#include "formats/onnx/model.h"
#include "train/layer_spec.h"

namespace convlet {

// `input` has no batch axis; a free size is -1. The model's input is "input" and its output "output", both
// channels-last.
onnx::Model assemble(const Shape& input, const std::vector<LayerSpec>& layers, uint32_t seed);

// An output of a backbone, as a head's layers see it.
struct HeadInput {
  std::string name;
  Shape shape;  // for one sample, batch axis included
};

// Appends layers to `backbone`. `inputs` has an entry for each of its outputs.
onnx::Model assemble_head(onnx::Model backbone, const std::vector<HeadInput>& inputs,
                          const std::vector<LayerSpec>& layers, uint32_t seed);

}  // namespace convlet
