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

Flow write_layer(LayerWriter& out, const LayerSpec& layer, const std::vector<Flow>& inputs) {
  const layers::LayerType* type = find_type(layer.type);
  expect(type != nullptr, "the package names only known layers");
  Flow flow = type->write(out, layer, inputs);
  flow.tensor = layers::activate(out, layer, flow);
  layer.require_all_read();
  check_free_shape(flow.shape);
  return out.finish(flow);
}

}  // namespace convlet
