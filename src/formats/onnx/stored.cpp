#include "formats/onnx/stored.h"

#include <utility>

namespace convlet::onnx {
namespace {

const Tensor* constant_of(const Node& node) {
  return node.op_type == "Constant" && node.outputs.size() == 1 ? node.attribute<Tensor>("value") : nullptr;
}

}  // namespace

std::map<std::string, size_t> find_stored_places(const Model& model) {
  std::map<std::string, size_t> places;
  size_t place = 0;
  for (const Tensor& tensor : model.initializers) places[tensor.name] = place++;
  for (const Node& node : model.nodes) {
    if (constant_of(node) != nullptr) places[node.outputs[0]] = place;
    ++place;
  }
  return places;
}

const Tensor& stored_at(const Model& model, size_t place) {
  const size_t count = model.initializers.size();
  return place < count ? model.initializers[place] : *constant_of(model.nodes.at(place - count));
}

Tensor& stored_at(Model& model, size_t place) { return const_cast<Tensor&>(stored_at(std::as_const(model), place)); }

}  // namespace convlet::onnx
