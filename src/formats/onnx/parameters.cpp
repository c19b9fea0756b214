#include "formats/onnx/parameters.h"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/onnx/dataflow.h"
#include "graph/builder.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

struct WeightedOperator {
  std::string_view name;
  std::array<std::string_view, 5> roles;  // by input
};

constexpr auto kWeightedOperators = std::to_array<WeightedOperator>({
    {"Conv", {"", "kernel", "bias"}},
    {"ConvTranspose", {"", "kernel", "bias"}},
    {"Gemm", {"kernel", "kernel", "bias"}},
    {"MatMul", {"kernel", "kernel"}},
    {"BatchNormalization", {"", "gamma", "beta", "movingMean", "movingVariance"}},
    {"InstanceNormalization", {"", "gamma", "beta"}},
    {"GroupNormalization", {"", "gamma", "beta"}},
    {"LayerNormalization", {"", "gamma", "beta"}},
    {"PRelu", {"", "alpha"}},
});

// Exporters put these between a stored weight and the node that uses it.
constexpr auto kPassThrough =
    std::to_array<std::string_view>({"Cast", "Identity", "Transpose", "Reshape", "Unsqueeze", "Squeeze", "Flatten"});
constexpr int kLongestPassThrough = 16;

const Tensor* constant_of(const Node& node) {
  return node.op_type == "Constant" && node.outputs.size() == 1 ? node.attribute<Tensor>("value") : nullptr;
}

// `place` is as in Parameter. Null for a node that stores nothing.
const Tensor* stored_at(const Model& model, size_t place) {
  const size_t count = model.initializers.size();
  return place < count ? &model.initializers[place] : constant_of(model.nodes.at(place - count));
}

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
  if (node.op_type.starts_with("Conv") && rank > 2) {
    std::swap(order[0], order[1]);
    std::rotate(order.begin(), order.begin() + 2, order.end());
  }
  const auto* transposed = node.attribute<int64_t>("transB");
  if (input == 1 && rank == 2 && transposed != nullptr && *transposed != 0) std::swap(order[0], order[1]);
  return order;
}

class ParameterSearch {
 public:
  explicit ParameterSearch(const Model& model)
      : model_(model), producers_(model), excluded_(find_deciding_tensors(model)) {
    size_t place = 0;
    for (const Tensor& tensor : model.initializers) places_[tensor.name] = place++;
    for (const Node& node : model.nodes) {
      if (constant_of(node) != nullptr) places_[node.outputs[0]] = place;
      ++place;
    }
  }

  std::vector<Parameter> run() {
    for (const Node& node : model_.nodes) {
      for (int input = 0; input < static_cast<int>(node.inputs.size()); ++input) {
        const std::string_view role = parameter_role(node, input);
        if (!role.empty()) consider(node, input, node, role);
        if (node.op_type != "Add" || node.inputs.size() != 2) continue;
        const Node* before = producers_.computing(node.inputs[1 - input]);
        if (before != nullptr && parameter_role(*before, 1) == "kernel") consider(node, input, *before, "bias");
      }
    }
    return std::move(parameters_);
  }

 private:
  void consider(const Node& user, int input, const Node& layer, std::string_view role) {
    std::string name = user.inputs[input];
    std::vector<const Node*> path;
    while (!places_.contains(name)) {
      const Node* step = producers_.computing(name);
      if (step == nullptr || path.size() == kLongestPassThrough) return;
      if (std::find(kPassThrough.begin(), kPassThrough.end(), step->op_type) == kPassThrough.end()) return;
      path.push_back(step);
      name = step->inputs[0];
    }
    const Tensor& tensor = *stored_at(model_, places_[name]);
    const int count = element_count(tensor.shape);
    if (!is_floating(tensor.type) || count == 0 || excluded_.contains(name)) return;
    // What is added to a layer's output is a bias only if it is a vector, not a scalar or a grid of offsets.
    if (&user != &layer && std::find(tensor.shape.begin(), tensor.shape.end(), count) == tensor.shape.end()) return;
    if (!filled_roles_.insert(text(layer.name, "/", role)).second) return;
    excluded_.insert(name);

    std::vector<int> order = axis_range(0, rank(tensor.shape));
    if (role == "kernel") order = engine_order(kernel_order(user, input, rank(order)), path);
    parameters_.push_back({name, places_[name], layer.name, std::string(role), permuted(tensor.shape, order), order});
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
  const Producers producers_;
  std::set<std::string> excluded_;
  std::set<std::string> filled_roles_;
  std::map<std::string, size_t> places_;  // of the stored tensors
  std::vector<Parameter> parameters_;
};

std::vector<float> transposed(std::span<const float> values, const Shape& shape, const std::vector<int>& permutation) {
  const Shape target = permuted(shape, permutation);
  const std::vector<int> strides = permuted(broadcast_strides(shape, shape), permutation);
  std::vector<float> result(values.size());
  std::vector<int> position(shape.size());
  int offset = 0;
  for (float& value : result) {
    value = values[offset];
    for (int axis = rank(target) - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++position[axis] < target[axis]) break;
      offset -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
  return result;
}

}  // namespace

std::string_view parameter_role(const Node& node, int input) {
  for (const WeightedOperator& op : kWeightedOperators) {
    if (op.name == node.op_type && input < static_cast<int>(op.roles.size())) return op.roles[input];
  }
  return {};
}

std::vector<Parameter> find_parameters(const Model& model) { return ParameterSearch(model).run(); }

std::vector<float> read_parameter(const Model& model, const Parameter& parameter) {
  const Tensor& tensor = *stored_at(model, parameter.place);
  return transposed(tensor.floats(), tensor.shape, parameter.permutation);
}

void write_parameter(Model& model, const Parameter& parameter, std::span<const float> values) {
  expect(values.size() == static_cast<size_t>(element_count(parameter.shape)), "new values fill their parameter");
  auto& tensor = const_cast<Tensor&>(*stored_at(model, parameter.place));
  const std::vector<float> stored = transposed(values, parameter.shape, inverse_permutation(parameter.permutation));
  tensor.bytes = Tensor::from_floats({}, tensor.shape, stored, tensor.type).bytes;
}

}  // namespace convlet::onnx
