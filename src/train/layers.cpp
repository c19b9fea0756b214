#include "train/layers.h"

#include "graph/error.h"
#include "train/layers/family.h"

namespace convlet {
namespace {

const layers::LayerType* find_type(const std::string& name) {
  for (const auto family :
       {layers::window_types(), layers::feature_types(), layers::shape_types(), layers::merge_types()}) {
    for (const layers::LayerType& type : family) {
      if (type.name == name) return &type;
    }
  }
  return nullptr;
}

}  // namespace

LayerTensor write_layer(LayerWriter& out, const LayerSpec& layer, const std::vector<LayerTensor>& inputs) {
  const layers::LayerType* type = find_type(layer.type);
  expect(type != nullptr, "the package names only known layers");
  LayerTensor value = type->write(out, layer, inputs);
  value.tensor = layers::activate(out, layer, value);
  layer.require_all_read();
  check_free_shape(value.shape);
  return out.finish(value);
}

}  // namespace convlet
