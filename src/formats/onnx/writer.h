// Writes a model as one ONNX file.
#pragma once

#include "formats/onnx/message.h"
#include "formats/onnx/model.h"

namespace convlet::onnx {

// The result refers to the model's tensors. ONNX's checker wants a shape on every input and output; free sizes will do.
Message write_model(const Model& model);

}  // namespace convlet::onnx
