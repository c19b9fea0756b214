// Writes a model as one ONNX file.
#pragma once

#include <cstdint>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// ONNX's checker wants a shape on every input and output; free sizes will do.
std::vector<uint8_t> write_model(const Model& model);

}  // namespace convlet::onnx
