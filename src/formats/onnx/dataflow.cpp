#include "formats/onnx/dataflow.h"

#include <algorithm>

#include "formats/onnx/operator.h"
#include "formats/onnx/parameters.h"

namespace convlet::onnx {

Producers::Producers(const Model& model) {
  for (const Node& node : model.nodes) {
    for (const std::string& name : node.outputs) {
      if (!name.empty()) nodes_[name] = &node;
    }
  }
}

const Node* Producers::computing(const std::string& tensor) const {
  const auto found = nodes_.find(tensor);
  return found == nodes_.end() || found->second->inputs.empty() ? nullptr : found->second;
}

bool is_one_of(const Node& node, std::initializer_list<std::string_view> operators) {
  return std::find(operators.begin(), operators.end(), node.op_type) != operators.end();
}

std::set<std::string> find_ancestors(const Model& model, const std::vector<std::string>& wanted,
                                     const std::set<std::string>& given) {
  std::set<std::string> ancestors;
  for (const std::string& name : wanted) ancestors.insert(name);
  const auto is_open = [&](const std::string& name) { return ancestors.contains(name) && !given.contains(name); };
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_open)) continue;
    for (const std::string& name : node->inputs) {
      if (!name.empty()) ancestors.insert(name);
    }
  }
  return ancestors;
}

std::set<std::string> find_deciding_tensors(const Model& model) {
  std::set<std::string> deciding;
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    const Operator* op = find_operator(*node);
    if (op == nullptr) continue;
    const bool is_run = !parameter_role(*node, 1).empty() || op->use(0) == Use::Host;
    const bool decides = !is_run && produces_any(*node, deciding);
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (node->inputs[i].empty() || op->use(i) == Use::Shape) continue;
      if (decides || op->use(i) == Use::Known) deciding.insert(node->inputs[i]);
    }
  }
  return deciding;
}

std::set<std::string> find_descendants(const Model& model, std::set<std::string> sources) {
  for (const Node& node : model.nodes) {
    const Operator* op = find_operator(node);
    bool follows = false;
    for (size_t i = 0; i < node.inputs.size() && !follows; ++i) {
      follows = sources.contains(node.inputs[i]) && (op == nullptr || op->use(i) != Use::Shape);
    }
    if (follows) add_outputs(node, sources);
  }
  return sources;
}

bool produces_any(const Node& node, const std::set<std::string>& tensors) {
  return std::any_of(node.outputs.begin(), node.outputs.end(),
                     [&](const std::string& name) { return tensors.contains(name); });
}

bool reads_any(const Node& node, const std::set<std::string>& tensors) {
  return std::any_of(node.inputs.begin(), node.inputs.end(),
                     [&](const std::string& name) { return tensors.contains(name); });
}

void add_outputs(const Node& node, std::set<std::string>& tensors) {
  for (const std::string& name : node.outputs) {
    if (!name.empty()) tensors.insert(name);
  }
}

}  // namespace convlet::onnx
