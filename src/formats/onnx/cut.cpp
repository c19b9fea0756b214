#include "formats/onnx/cut.h"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/onnx/dataflow.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

// The fewest edits that turn `wanted` into some part of `name`, or into all of it if `whole`.
int edit_distance(std::string_view wanted, std::string_view name, bool whole) {
  std::vector<int> row(name.size() + 1);
  for (size_t j = 0; whole && j < row.size(); ++j) row[j] = static_cast<int>(j);
  for (const char letter : wanted) {
    int diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const int replaced = diagonal + (letter == name[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return whole ? row.back() : *std::min_element(row.begin(), row.end());
}

[[noreturn]] void refuse_unknown(const Model& model, const std::string& tensor) {
  constexpr size_t kLongestCompared = 200;
  const std::string_view wanted = std::string_view(tensor).substr(0, kLongestCompared);
  std::array<std::pair<int, std::string_view>, 3> nearest;
  nearest.fill({kMaxElements, {}});
  for (const Node& node : model.nodes) {
    for (const std::string& name : node.outputs) {
      const std::string_view start = std::string_view(name).substr(0, kLongestCompared);
      const int distance = 4 * edit_distance(wanted, start, false) + edit_distance(wanted, start, true);
      std::pair<int, std::string_view> candidate{distance, name};
      for (auto& kept : nearest) {
        if (!name.empty() && candidate.first < kept.first) std::swap(candidate, kept);
      }
    }
  }
  std::string names;
  for (const auto& [distance, name] : nearest) {
    if (!name.empty()) names += text(names.empty() ? " The nearest names are \"" : ", \"", name, "\"");
  }
  fail("INVALID_OPTION", "No node of the model computes a tensor named \"", tensor, "\".", names,
       names.empty() ? "" : ".");
}

}  // namespace

Model cut(const Model& model, const std::vector<std::string>& tensors) {
  for (const std::string& tensor : tensors) {
    if (!Producers(model).has(tensor)) refuse_unknown(model, tensor);
  }
  const std::set<std::string> kept = find_ancestors(model, tensors);
  Model part{.ir_version = model.ir_version,
             .opset = model.opset,
             .domains = model.domains,
             .graph_name = model.graph_name,
             .metadata = model.metadata,
             .model_version = model.model_version,
             .annotations = model.annotations};
  std::erase_if(part.metadata, [](const auto& entry) { return entry.first.starts_with("convlet."); });
  for (const Node& node : model.nodes) {
    if (produces_any(node, kept)) part.nodes.push_back(node);
  }
  for (const Tensor& initializer : model.initializers) {
    if (kept.contains(initializer.name)) part.initializers.push_back(initializer);
  }
  for (const ValueInfo& input : model.inputs) {
    if (kept.contains(input.name)) part.inputs.push_back(input);
  }
  for (const std::string& tensor : tensors) {
    const auto output = std::ranges::find(model.outputs, tensor, &ValueInfo::name);
    part.outputs.push_back(output == model.outputs.end() ? ValueInfo{tensor, ElementType::Undefined} : *output);
  }
  return part;
}

}  // namespace convlet::onnx
