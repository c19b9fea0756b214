// Each type of layer as ONNX nodes.
#pragma once

#include "train/layer_spec.h"
#include "train/layer_writer.h"

namespace convlet {

// Fails with the cause if the layer does not fit its inputs; the caller names the layer.
LayerTensor write_layer(LayerWriter& out, const LayerSpec& layer, const std::vector<LayerTensor>& inputs);

}  // namespace convlet
