#include "formats/onnx/parameters.h"

#include <array>
#include <utility>

#include "formats/onnx/stored.h"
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

std::vector<StoredConstant> find_constants(const Model& model, std::span<const Parameter> parameters) {
  std::map<std::string, const Tensor*> unseen;
  for (const auto& [name, place] : find_stored_places(model)) unseen[name] = &stored_at(model, place);
  for (const Parameter& parameter : parameters) unseen[parameter.tensor] = nullptr;
  std::vector<StoredConstant> constants;
  for (const Node& node : model.nodes) {
    for (const std::string& name : node.inputs) {
      const Tensor* tensor = std::exchange(unseen[name], nullptr);
      if (tensor != nullptr && is_floating(tensor->type)) constants.push_back({name, node.name, tensor->shape});
    }
  }
  return constants;
}

std::vector<float> read_parameter(const Model& model, const Parameter& parameter) {
  const Tensor& tensor = stored_at(model, parameter.place);
  return transposed(tensor.floats(), tensor.shape, parameter.permutation);
}

void write_parameter(Model& model, const Parameter& parameter, std::span<const float> values) {
  expect(values.size() == static_cast<size_t>(element_count(parameter.shape)), "new values fill their parameter");
  auto& tensor = const_cast<Tensor&>(stored_at(model, parameter.place));
  const std::vector<float> stored = transposed(values, parameter.shape, inverse_permutation(parameter.permutation));
  tensor.bytes = Tensor::from_floats({}, tensor.shape, stored, tensor.type).bytes;
}

}  // namespace convlet::onnx
