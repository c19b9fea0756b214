// Takes the part of a model that leads to one tensor, as a backbone for a new head.
#pragma once

#include <string>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// `tensor` becomes the only output. It has a type and a shape only if it was an output before.
// Metadata and the model's annotations are kept. Convlet's own metadata, the training state and the graph's
// annotations, which name its tensors, belong to the whole model and are not.
Model cut(const Model& model, const std::string& tensor);

}  // namespace convlet::onnx
