#include "formats/onnx/structure.h"

#include <algorithm>

#include "formats/onnx/dataflow.h"

namespace convlet::onnx {

const Node* closing_node(const Model& model) {
  const Producers producers(model);
  const Node* node = producers.computing(model.outputs.at(0).name);
  while (node != nullptr &&
         is_one_of(*node, {"Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast"})) {
    node = producers.computing(node->inputs[0]);
  }
  return node;
}

bool is_channels_first(const Model& model, const std::string& tensor) {
  const Producers producers(model);
  for (const Node* node = producers.computing(tensor); node != nullptr;) {
    if (is_one_of(*node, {"Conv", "ConvTranspose", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool",
                          "BatchNormalization", "DepthToSpace"})) {
      return true;
    }
    if (const auto* order = node->attribute<Integers>("perm")) {
      if (*order == Integers{0, 2, 3, 1}) return false;
      if (*order == Integers{0, 3, 1, 2}) return true;
    }
    const Node* earlier = nullptr;
    for (size_t i = 0; i < node->inputs.size() && earlier == nullptr; ++i)
      earlier = producers.computing(node->inputs[i]);
    node = earlier;
  }
  return false;
}

std::optional<std::string> frozen_border(const Model& model, const std::set<std::string>& changing) {
  // Tensors that depend on the input, and on nothing that changes.
  std::set<std::string> fixed{model.inputs.at(0).name};
  std::set<std::string> moving;
  std::set<std::string> border;
  for (const Node& node : model.nodes) {
    const auto reads = [&](const std::set<std::string>& tensors) {
      return std::any_of(node.inputs.begin(), node.inputs.end(),
                         [&](const auto& name) { return tensors.contains(name); });
    };
    if (changing.contains(node.name) || reads(moving)) {
      moving.insert(node.outputs.begin(), node.outputs.end());
      for (const std::string& name : node.inputs) {
        if (fixed.contains(name)) border.insert(name);
      }
    } else if (reads(fixed)) {
      fixed.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  if (border.size() != 1 || border.contains(model.inputs[0].name) || !moving.contains(model.outputs.at(0).name)) {
    return std::nullopt;
  }
  return *border.begin();
}

}  // namespace convlet::onnx
