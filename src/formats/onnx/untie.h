// Exporters store equal tensors once, such as the zero biases and unit variances of a fresh network. Training needs
// them apart again.
#pragma once

#include "formats/onnx/model.h"

namespace convlet::onnx {

// Gives its own copy of a small shared initializer to each Identity node, which is how PyTorch marks a merged tensor,
// and to each running statistic. Weights that layers share directly stay tied. A second call changes nothing.
void untie_merged_weights(Model& model);

}  // namespace convlet::onnx
