// Takes the part of a model that leads to some of its tensors, as a backbone for a new head.
#pragma once

#include <string>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// The `tensors` become its outputs. Each has a type and a shape only if it was an output before.
// Metadata and the model's annotations are kept. Convlet's own metadata, the training state and the graph's
// annotations, which name its tensors, belong to the whole model and are not.
Model cut(const Model& model, const std::vector<std::string>& tensors);

}  // namespace convlet::onnx
