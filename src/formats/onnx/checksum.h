// The checksum of a saved model. It covers the graph, the weights, all other metadata and the training state.
#pragma once

#include "formats/onnx/model.h"

namespace convlet::onnx {

inline constexpr const char* kChecksumKey = "convlet.checksum";

// Sets metadata[kChecksumKey].
void seal(Model& model);

// False also if the model has no checksum.
bool is_intact(const Model& model);

}  // namespace convlet::onnx
