#include "formats/onnx/lower.h"

#include <utility>

#include "formats/onnx/dataflow.h"
#include "formats/onnx/fold.h"
#include "formats/onnx/node_context.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

class Lowering {
 public:
  Lowering(Graph& graph, const Model& model, const LowerOptions& options, Lowered& result)
      : graph_(graph), model_(model), options_(options), result_(result) {
    for (int i = 0; i < static_cast<int>(options.parameters.size()); ++i) {
      parameters_[options.parameters[i].tensor] = i;
    }
    for (int i = 0; i < static_cast<int>(model.initializers.size()); ++i) {
      initializers_[model.initializers[i].name] = i;
    }
  }

  // A stored tensor becomes an operand when it is first used.
  Operand& operand(const std::string& name) {
    if (const auto found = result_.tensors.find(name); found != result_.tensors.end()) return found->second;
    const auto stored = initializers_.find(name);
    if (stored == initializers_.end()) {
      fail("INVALID_MODEL", "The tensor \"", name, "\" was not given, and no node before this point computes it.");
    }
    const Tensor& tensor = model_.initializers[stored->second];
    if (parameters_.contains(name)) return add_parameter(name, tensor.type);
    return result_.tensors[name] = {.type = tensor.type, .known = std::make_shared<const Tensor>(tensor)};
  }

  void add_node(const Node& node, int position) {
    if (options_.level == Level::Top) graph_.origin.layer = node.name;
    try {
      std::vector<Operand> outputs = lower_node(node, position);
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        const std::string& name = node.outputs[i];
        if (name.empty() || result_.tensors.contains(name)) continue;
        if (i >= outputs.size()) fail("UNSUPPORTED", "Its output ", i, ", \"", name, "\", is not supported.");
        if (parameters_.contains(name)) {
          add_parameter(name, outputs[i].type);
        } else {
          result_.tensors[name] = std::move(outputs[i]);
        }
      }
    } catch (const NeedsValues& error) {
      if (options_.level == Level::Composition) throw;
      throw NeedsValues(with_node(node, error));
    } catch (const Error& error) {
      if (options_.level == Level::Composition) throw;
      throw Error(error.code(), with_node(node, error));
    }
  }

 private:
  static std::string with_node(const Node& node, const Error& error) {
    return text("Node \"", node.name, "\" (", node.op_type, "): ", error.message());
  }

  Operand& add_parameter(const std::string& name, ElementType type) {
    const int index = parameters_[name];
    const std::vector<int>& permutation = options_.parameters[index].permutation;
    const Value value = transpose(options_.parameter_value(index), inverse_permutation(permutation));
    return result_.tensors[name] = {.type = type, .value = value};
  }

  const Operator& row_of(const Node& node) const {
    for (const Operator& op : primitive_operators()) {
      if (options_.level == Level::Composition && op.name == node.op_type) return op;
    }
    if (const std::string obstacle = find_obstacle(node, model_.opset); !obstacle.empty())
      fail("UNSUPPORTED", obstacle, ".");
    return *find_operator(node);
  }

  std::vector<Operand> lower_node(const Node& node, int position) {
    const Operator& op = row_of(node);
    std::vector<Operand> inputs(node.inputs.size(), {.type = ElementType::Undefined});
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!node.inputs[i].empty()) inputs[i] = operand(node.inputs[i]);
    }
    const bool trains = options_.training_nodes.contains(node.name);
    // A composed operator is folded part by part.
    if (!trains && !op.is_composed) {
      if (auto folded = fold(op, node, model_.opset, inputs, options_.evaluate)) return std::move(*folded);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.inputs[i].empty() || op.use(i) == Use::Known || op.use(i) == Use::Shape) continue;
      materialize(graph_, operand(node.inputs[i]));
      inputs[i] = operand(node.inputs[i]);
    }
    NodeContext context(graph_, node, model_.opset, std::move(inputs));
    NodeContext::Training training{options_.random_key, static_cast<uint32_t>(position), options_.repeats};
    if (trains) context.training = &training;
    context.evaluate = options_.evaluate;
    context.is_first_composed = op.is_composed && options_.level == Level::Top && !std::exchange(has_composed_, true);
    std::vector<Operand> outputs = context.lower(op);
    for (const auto& [input, value] : training.statistics) {
      result_.statistics[statistic_of(node, parameter_role(node, input))] = value;
    }
    return outputs;
  }

  int statistic_of(const Node& node, std::string_view role) const {
    for (int i = 0; i < static_cast<int>(options_.parameters.size()); ++i) {
      if (options_.parameters[i].layer == node.name && options_.parameters[i].role == role) return i;
    }
    fail("UNSUPPORTED", "Its running statistics are shared or computed, so they cannot be trained. Freeze it.");
  }

  Graph& graph_;
  const Model& model_;
  const LowerOptions& options_;
  Lowered& result_;
  std::map<std::string, int> parameters_;
  std::map<std::string, int> initializers_;
  bool has_composed_ = false;
};

}  // namespace

Lowered lower(Graph& graph, const Model& model, std::map<std::string, Operand> given,
              const std::vector<std::string>& wanted, const LowerOptions& options) {
  std::set<std::string> given_names;
  for (const auto& [name, operand] : given) given_names.insert(name);
  std::set<std::string> needed = find_ancestors(model, wanted, given_names);
  for (const std::string& name : given_names) needed.erase(name);

  Lowered result{std::move(given), {}};
  Lowering lowering(graph, model, options, result);
  const Origin origin = graph.origin;
  std::set<std::string> left_out;
  for (int position = 0; position < static_cast<int>(model.nodes.size()); ++position) {
    const Node& node = model.nodes[position];
    if (!produces_any(node, needed)) continue;
    if (reads_any(node, left_out)) {
      result.waiting.push_back(&node);
    } else {
      try {
        lowering.add_node(node, position);
        continue;
      } catch (const NeedsValues&) {
        if (!options.skips_blocked) throw;
        result.blocked.push_back(&node);
      }
    }
    add_outputs(node, left_out);
  }
  graph.origin = origin;
  for (const std::string& name : wanted) {
    if (!left_out.contains(name)) materialize(graph, lowering.operand(name));
  }
  return result;
}

void lower_composed(Graph& graph, const Node& node, Lowered& scope, Evaluator evaluate) {
  Lowering(graph, {.opset = kNewestOpset}, {.evaluate = evaluate, .level = Level::Composition}, scope)
      .add_node(node, 0);
}

std::set<std::string> constant_inputs(const Model& model) {
  const std::set<std::string> deciding = find_deciding_tensors(model);
  std::set<std::string> names;
  for (const ValueInfo& input : model.inputs) {
    // An image stays data, of which a first stage computes what decides.
    const bool is_image = input.shape && input.shape->size() > 2;
    if (deciding.contains(input.name) && !is_image) names.insert(input.name);
  }
  return names;
}

}  // namespace convlet::onnx
