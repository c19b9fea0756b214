// Takes the part of a model that leads to one tensor, as a backbone for a new head.
#pragma once

#include <string>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// `tensor` becomes the only output. It has a type and a shape only if it was an output before.
// Metadata is kept; the training state, which belongs to the whole model, is not.
Model cut(const Model& model, const std::string& tensor);

}  // namespace convlet::onnx
