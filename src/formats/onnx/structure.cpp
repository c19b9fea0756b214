#include "formats/onnx/structure.h"

#include <algorithm>
#include <map>

#include "formats/onnx/dataflow.h"

namespace convlet::onnx {
namespace {

bool needs_channels_first(const Node& node) {
  return is_one_of(node, {"Conv", "ConvTranspose", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool",
                          "BatchNormalization", "DepthToSpace", "ConvInteger", "QLinearConv", "FusedConv", "DeformConv",
                          "LpPool", "GlobalLpPool", "MaxUnpool", "GridSample", "RoiAlign"});
}

// Whether the node leaves each axis in its place, as those that prepare an image for the first convolution do.
bool keeps_axes(const Node& node) {
  return is_one_of(node, {"Identity", "Cast", "Add", "Sub", "Mul", "Div", "Clip", "Pad", "Resize", "Slice", "Split",
                          "Concat", "DynamicQuantizeLinear", "QuantizeLinear", "DequantizeLinear"});
}

std::optional<bool> channels_first_by_graph(const Model& model, const std::string& input) {
  std::map<std::string, Integers> axes{{input, {0, 1, 2, 3}}};  // by tensor: which of the input's axes it has
  for (const Node& node : model.nodes) {
    const auto read = std::ranges::find_if(node.inputs, [&](const std::string& name) { return axes.contains(name); });
    if (read == node.inputs.end()) continue;
    Integers order = axes[*read];
    if (needs_channels_first(node) && read == node.inputs.begin() && (order[1] == 1 || order[1] == 3)) {
      return order[1] == 1;
    }
    const auto* permutation = node.attribute<Integers>("perm");
    if (permutation != nullptr && std::ranges::is_permutation(*permutation, order)) {
      // This is how built models, and files that were converted from TensorFlow, begin.
      if (*read == input && *permutation == Integers{0, 3, 1, 2}) return false;
      for (size_t axis = 0; axis < order.size(); ++axis) order[axis] = axes[*read][(*permutation)[axis]];
    } else if (!keeps_axes(node)) {
      continue;
    }
    for (const std::string& output : node.outputs) {
      if (!output.empty()) axes[output] = order;
    }
  }
  return std::nullopt;
}

}  // namespace

const Node* closing_node(const Model& model, const std::string& output) {
  const Producers producers(model);
  const Node* node = producers.computing(output);
  while (node != nullptr && is_one_of(*node, {"Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze",
                                              "Cast", "QuantizeLinear", "DequantizeLinear"})) {
    node = producers.computing(node->inputs[0]);
  }
  return node;
}

bool is_channels_first(const Model& model, const std::string& tensor) {
  const Producers producers(model);
  for (const Node* node = producers.computing(tensor); node != nullptr;) {
    if (needs_channels_first(*node)) return true;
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

std::optional<bool> takes_channels_first(const Model& model, const ValueInfo& input) {
  if (input.shape && input.shape->size() != 4) return std::nullopt;
  if (const std::optional<bool> known = channels_first_by_graph(model, input.name)) return known;
  if (!input.shape) return std::nullopt;
  const auto may_be_channels = [&](int axis) {
    const int size = (*input.shape)[axis].size;
    return size != Dimension::kFree && size <= 4;
  };
  if (may_be_channels(1) == may_be_channels(3)) return std::nullopt;
  return may_be_channels(1);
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
