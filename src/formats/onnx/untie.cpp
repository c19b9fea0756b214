#include "formats/onnx/untie.h"

#include <utility>

#include "formats/onnx/parameters.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

constexpr int kLargestCopiedTensor = 1 << 16;  // elements
constexpr size_t kMaxCopiedBytes = 1 << 28;

}  // namespace

void untie_merged_weights(Model& model) {
  std::map<std::string, int> uses;  // with an entry for every name in the model
  std::map<std::string, int> positions;
  for (int i = 0; i < static_cast<int>(model.initializers.size()); ++i) {
    const Tensor& tensor = model.initializers[i];
    uses[tensor.name] = 0;
    if (is_floating(tensor.type) && element_count(tensor.shape) <= kLargestCopiedTensor) positions[tensor.name] = i;
  }
  for (const ValueInfo& input : model.inputs) uses[input.name] = 0;
  for (const Node& node : model.nodes) {
    for (const std::string& name : node.inputs) ++uses[name];
    for (const std::string& name : node.outputs) uses[name] = 0;
  }

  size_t copied = 0;
  for (Node& node : model.nodes) {
    for (int input = 0; input < static_cast<int>(node.inputs.size()); ++input) {
      std::string& name = node.inputs[input];
      const bool is_separate = node.op_type == "Identity" || parameter_role(node, input).starts_with("moving");
      if (!is_separate || !positions.contains(name) || uses[name] < 2) continue;
      Tensor copy = model.initializers[positions[name]];
      copied += copy.bytes.size();
      if (copied > kMaxCopiedBytes) fail("LIMIT_EXCEEDED", "The model repeats more than 256 MiB of weights.");
      const int number = --uses[name];
      while (uses.contains(name)) name += text("_", number);
      uses[name] = 1;
      copy.name = name;
      model.initializers.push_back(std::move(copy));
    }
  }
}

}  // namespace convlet::onnx
