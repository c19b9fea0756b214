// What the families of layers share. Each family lists its types, with the function that writes one as ONNX nodes.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "train/layer_spec.h"
#include "train/layer_writer.h"

namespace convlet::layers {

using LayerInputs = std::vector<LayerTensor>;

struct LayerType {
  std::string_view name;
  LayerTensor (*write)(LayerWriter&, const LayerSpec&, const LayerInputs&);
};

std::span<const LayerType> window_types();
std::span<const LayerType> feature_types();
std::span<const LayerType> shape_types();
std::span<const LayerType> merge_types();

// Applies the layer's activation to its result.
std::string activate(LayerWriter& out, const LayerSpec& layer, const LayerTensor& value);

constexpr std::array<const char*, 2> kAxisNames{"height", "width"};

// These fail with a message for the user.
int checked_size(int64_t size);
const LayerTensor& image_input(const LayerInputs& in);

}  // namespace convlet::layers
