// Tells a model's weights from its constants. docs/operators.md states the rules under "Weights".
#include <algorithm>
#include <utility>

#include "formats/onnx/dataflow.h"
#include "formats/onnx/evidence.h"
#include "formats/onnx/operator.h"
#include "formats/onnx/parameters.h"
#include "formats/onnx/stored.h"
#include "graph/builder.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

// Exporters put these between a stored weight and the node that uses it.
bool passes_through(const Node& node) {
  return is_one_of(node, {"Cast", "Identity", "Transpose", "Reshape", "Unsqueeze", "Squeeze", "Flatten"});
}

constexpr size_t kLongestPath = 16;

// Empty if the node's order does not fit the rank.
std::vector<int> transpose_order(const Node& node, int rank) {
  std::vector<int> order = axis_range(0, rank);
  const auto* given = node.attribute<Integers>("perm");
  if (given == nullptr) return {order.rbegin(), order.rend()};
  if (!std::is_permutation(given->begin(), given->end(), order.begin(), order.end())) return {};
  return {given->begin(), given->end()};
}

// From the layout in which `node` takes its kernel to the engine's.
std::vector<int> kernel_order(const Node& node, int input, int rank) {
  std::vector<int> order = axis_range(0, rank);
  if (is_one_of(node, {"Conv", "ConvTranspose", "DeformConv", "FusedConv"}) && rank > 2) {
    std::swap(order[0], order[1]);
    std::rotate(order.begin(), order.begin() + 2, order.end());
  }
  const auto* transposed = node.attribute<int64_t>("transB");
  if (input == 1 && rank == 2 && transposed != nullptr && *transposed != 0) std::swap(order[0], order[1]);
  return order;
}

// The tensors that are rounded to integers, and the scales. No gradient reaches them, so nothing before them is learnt.
std::vector<std::string> quantized_operands(const Model& model) {
  std::vector<std::string> names;
  for (const Node& node : model.nodes) {
    const std::string_view type = node.op_type;
    const bool takes_floats = type == "MatMulNBits";
    if (!takes_floats && type.find("uantize") == type.npos && !type.starts_with("QLinear") && type != "QGemm" &&
        type.find("Integer") == type.npos) {
      continue;
    }
    for (size_t i = takes_floats ? 1 : 0; i < node.inputs.size(); ++i) names.push_back(node.inputs[i]);
  }
  return names;
}

class ParameterSearch {
 public:
  ParameterSearch(const Model& model, bool takes_literals)
      : model_(model),
        takes_literals_(takes_literals),
        producers_(model),
        excluded_(find_deciding_tensors(model)),
        places_(find_stored_places(model)),
        found_(model.nodes.size()) {
    for (const ValueInfo& input : model.inputs) varying_.insert(input.name);
    varying_ = find_descendants(model, std::move(varying_));
    for (const std::string& name : find_ancestors(model, quantized_operands(model))) excluded_.insert(name);
  }

  // Finds the weights that an operator marks as such, like a Conv's kernel. Returns whether any kernel is imported.
  bool find_layer_weights() {
    for (const Node& node : model_.nodes) {
      for (int input = 0; input < static_cast<int>(node.inputs.size()); ++input) {
        std::string role(parameter_role(node, input));
        if (role == "weight") role += text(found_[&node - model_.nodes.data()].size() + 1);
        if (!role.empty()) consider_layer_weight(node, input, node, role);
        if (node.op_type != "Add" || node.inputs.size() != 2) continue;
        const Node* before = producers_.computing(node.inputs[1 - input]);
        if (before != nullptr && parameter_role(*before, 1) == "kernel") {
          consider_layer_weight(node, input, *before, "bias");
        }
      }
    }
    return has_imported_kernel_;
  }

  // Finds the weights that no operator marks: tokens, positions, scales, and norms written as arithmetic.
  void find_loose_weights() {
    const auto after_kernel = find_descendants(model_, {kernel_results_.begin(), kernel_results_.end()});
    const auto before_kernel = find_ancestors(model_, kernel_results_);
    for (const Node& node : model_.nodes) {
      if (!produces_any(node, varying_)) continue;
      if (produces_any(node, after_kernel) && produces_any(node, before_kernel)) inner_nodes_.insert(node.name);
      for (const std::string& name : node.inputs) {
        size_t steps = 0;
        trace_loose_weights(node, name, name, true, steps);
      }
    }
  }

  std::vector<Parameter> parameters() const {
    std::vector<Parameter> all;
    for (const std::vector<Parameter>& of_node : found_) all.insert(all.end(), of_node.begin(), of_node.end());
    return all;
  }

 private:
  const Tensor& stored(const std::string& name) const { return stored_at(model_, places_.at(name)); }

  bool may_be_weight(const std::string& name) const {
    const Tensor& tensor = stored(name);
    if (!is_floating(tensor.type) || element_count(tensor.shape) == 0 || excluded_.contains(name)) return false;
    return takes_literals_ || !is_literal(name, places_.at(name) >= model_.initializers.size());
  }

  void add(const Node& user, const std::string& name, const Node& layer, std::string role, std::vector<int> order) {
    excluded_.insert(name);
    filled_roles_.insert(text(layer.name, "/", role));
    Shape shape = permuted(stored(name).shape, order);
    found_[&user - model_.nodes.data()].push_back(
        {name, places_[name], layer.name, std::move(role), std::move(shape), std::move(order)});
  }

  // ONNX's norms need a scale and a bias, so exporters make up ones and zeros for a norm that has none, and for the
  // InstanceNormalization of reshaped groups that stands for a group norm.
  bool is_placeholder(const Node& norm, const std::string& name, std::string_view role) const {
    if (role != "gamma" && role != "beta") return false;
    const Node* before = producers_.computing(norm.inputs[0]);
    const bool is_group_norm = norm.op_type == "InstanceNormalization" && before != nullptr &&
                               before->op_type == "Reshape" && name_hint(name) != Hint::Learnt;
    return (is_group_norm || name.starts_with("val_")) && is_filled_with(stored(name), role == "gamma" ? 1 : 0);
  }

  void consider_layer_weight(const Node& user, int input, const Node& layer, std::string_view role) {
    std::string name = user.inputs[input];
    std::vector<const Node*> path;
    while (!places_.contains(name)) {
      const Node* step = producers_.computing(name);
      if (step == nullptr || path.size() == kLongestPath || !passes_through(*step)) return;
      path.push_back(step);
      name = step->inputs[0];
    }
    // PyTorch stores equal tensors once, and gives the others their own names with Identity nodes.
    const std::string& alias = !path.empty() && path.back()->op_type == "Identity" ? path.back()->outputs[0] : name;
    if (!may_be_weight(name) || filled_roles_.contains(text(layer.name, "/", role))) return;
    const Tensor& tensor = stored(name);
    // What is added to a layer's output is a bias only if it is a vector, not a scalar or a grid of offsets.
    if (&user != &layer && (tensor.shape.empty() || !is_vector(tensor.shape))) return;
    if (!is_of_built_layer(name, user) && !role.starts_with("moving")) {
      const bool is_named_fixed = name_hint(alias) == Hint::Fixed && (&user != &layer || is_module_state(alias, user));
      if (is_named_fixed || is_placeholder(user, name, role) ||
          (user.op_type == "Conv" && input == 1 && is_ramp(tensor))) {
        excluded_.insert(name);
        return;
      }
    }

    std::vector<int> order = axis_range(0, rank(tensor.shape));
    if (role == "kernel") {
      order = engine_order(kernel_order(user, input, rank(order)), path);
      kernel_results_.insert(kernel_results_.end(), user.outputs.begin(), user.outputs.end());
      has_imported_kernel_ = has_imported_kernel_ || !is_of_built_layer(name, user);
    }
    add(user, name, layer, std::string(role), std::move(order));
  }

  // Goes back from an input of `user` to the stored tensors behind it. `is_moved` if nothing was computed on the way.
  void trace_loose_weights(const Node& user, const std::string& name, const std::string& alias, bool is_moved,
                           size_t& steps) {
    if (varying_.contains(name)) return;
    if (places_.contains(name)) return consider_loose_weight(user, name, alias, is_moved);
    const Node* step = producers_.computing(name);
    const Operator* op = step != nullptr ? find_operator(*step) : nullptr;
    for (size_t i = 0; op != nullptr && i < step->inputs.size() && steps < 4 * kLongestPath; ++i) {
      ++steps;
      const std::string& source = step->inputs[i];
      const bool moves = op->use(i) == Use::Moved || is_one_of(*step, {"Cast", "Resize"});
      if (op->use(i) == Use::Shape || op->use(i) == Use::Known) continue;
      trace_loose_weights(user, source, step->op_type == "Identity" ? name : source, is_moved && moves, steps);
    }
  }

  // Whether the node is the Mul or the Add that ends a norm written as arithmetic.
  bool ends_norm(const Node& node) const {
    if (!is_one_of(node, {"Mul", "Add"}) || node.inputs.size() != 2) return false;
    const Node* before = producers_.computing(node.inputs[varying_.contains(node.inputs[0]) ? 0 : 1]);
    for (size_t step = 0; before != nullptr && passes_through(*before) && step < kLongestPath; ++step) {
      before = producers_.computing(before->inputs[0]);
    }
    if (before == nullptr) return false;
    if (node.op_type == "Add") return filled_roles_.contains(text(before->name, "/gamma")) && before->op_type == "Mul";
    const Node* divisor = before->op_type == "Div" ? producers_.computing(before->inputs.back()) : nullptr;
    return (divisor != nullptr && divisor->op_type == "Sqrt") || before->op_type == "InstanceNormalization";
  }

  void consider_loose_weight(const Node& user, const std::string& name, const std::string& alias, bool is_moved) {
    const Hint hint = name_hint(alias);
    if (!may_be_weight(name) || hint == Hint::Fixed || is_of_built_layer(name, user)) return;
    const Tensor& tensor = stored(name);
    // Before the first kernel a model prepares its input, and after the last it decodes its output.
    const bool is_inner = inner_nodes_.contains(user.name);
    const bool is_norm = is_moved && element_count(tensor.shape) > 1 && ends_norm(user);
    if (is_module_state(alias, user)) {
      if (!is_inner && !is_norm && hint != Hint::Learnt) return;
    } else {
      // A scalar is a formula's constant, and a factor with several axes is a mask or a table of rotations.
      const bool fits = is_one_of(user, {"Add", "Concat"}) || (user.op_type == "Mul" && is_vector(tensor.shape)) ||
                        (user.op_type == "Gather" && is_inner);
      if (!is_norm && !(fits && is_moved && element_count(tensor.shape) > 1 && (is_inner || hint == Hint::Learnt)))
        return;
    }
    // PyTorch's newer exporter adds a mask of zeros, under a made-up name, to attention that hides nothing.
    if (is_formula_table(tensor) || (alias.starts_with("val_") && is_filled_with(tensor, 0))) {
      excluded_.insert(name);
      return;
    }
    std::string kind = "weight";
    if (user.op_type == "Mul") kind = is_norm ? "gamma" : "scale";
    if (user.op_type == "Add") kind = is_norm ? "beta" : "offset";
    const size_t earlier = found_[&user - model_.nodes.data()].size();
    add(user, name, user, earlier == 0 ? kind : text(kind, earlier + 1), axis_range(0, rank(tensor.shape)));
  }

  // Carries an order back along the path to the stored tensor. A weight that is reshaped keeps the file's layout.
  static std::vector<int> engine_order(std::vector<int> order, const std::vector<const Node*>& path) {
    for (const Node* step : path) {
      if (step->op_type == "Cast" || step->op_type == "Identity") continue;
      const std::vector<int> moved = transpose_order(*step, rank(order));
      if (step->op_type != "Transpose" || moved.empty()) return axis_range(0, rank(order));
      order = permuted(moved, order);
    }
    return order;
  }

  const Model& model_;
  const bool takes_literals_;
  const Producers producers_;
  std::set<std::string> excluded_;
  std::set<std::string> filled_roles_;
  std::map<std::string, size_t> places_;  // of the stored tensors
  std::set<std::string> varying_;         // the tensors that depend on the input's values
  std::vector<std::string> kernel_results_;
  std::set<std::string> inner_nodes_;  // between two kernels
  bool has_imported_kernel_ = false;
  std::vector<std::vector<Parameter>> found_;  // by the node that reads them
};

}  // namespace

std::vector<Parameter> find_parameters(const Model& model) {
  // A model that was frozen before its export has nothing but literals, so there a literal may be a weight.
  for (bool takes_literals = false;; takes_literals = true) {
    ParameterSearch search(model, takes_literals);
    if (!search.find_layer_weights() && !takes_literals) continue;
    search.find_loose_weights();
    return search.parameters();
  }
}

}  // namespace convlet::onnx
