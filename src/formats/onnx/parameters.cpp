#include "formats/onnx/parameters.h"

#include <algorithm>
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
    {"RMSNormalization", {"", "gamma"}},
    {"SimplifiedLayerNormalization", {"", "gamma"}},
    {"SkipLayerNormalization", {"", "", "gamma", "beta", "bias"}},
    {"PRelu", {"", "alpha"}},
    {"DeformConv", {"", "kernel", "", "bias"}},
    {"FusedConv", {"", "kernel", "bias"}},
    {"FusedGemm", {"kernel", "kernel", "bias"}},
    {"FusedMatMul", {"kernel", "kernel"}},
    {"BiasGelu", {"", "bias"}},
    {"FastGelu", {"", "bias"}},
    {"Einsum", {"kernel", "kernel"}},
    {"GRU", {"", "kernel", "recurrentKernel", "bias"}},
    {"LSTM", {"", "kernel", "recurrentKernel", "bias"}},
    {"RNN", {"", "kernel", "recurrentKernel", "bias"}},
});

// Values are converted this many at a time, so that a large tensor needs no second copy.
constexpr size_t kPieceSize = 1 << 14;

// Gives the transposed tensor to `take`, in pieces.
void transpose_in_pieces(std::span<const float> values, const Shape& shape, const std::vector<int>& permutation,
                         const std::function<void(std::span<const float>)>& take) {
  const Shape target = permuted(shape, permutation);
  const std::vector<int> strides = permuted(broadcast_strides(shape, shape), permutation);
  const bool keeps_order = std::ranges::is_sorted(permutation);
  std::vector<float> piece;
  std::vector<int> position(shape.size());
  int offset = 0;
  for (size_t done = 0; done < values.size(); done += kPieceSize) {
    const size_t count = std::min(kPieceSize, values.size() - done);
    if (keeps_order) {
      take(values.subspan(done, count));
      continue;
    }
    piece.resize(count);
    for (float& value : piece) {
      value = values[offset];
      for (int axis = rank(target) - 1; axis >= 0; --axis) {
        offset += strides[axis];
        if (++position[axis] < target[axis]) break;
        offset -= strides[axis] * std::exchange(position[axis], 0);
      }
    }
    take(piece);
  }
}

Tensor converted(std::span<const float> values, ElementType type) {
  return Tensor::from_floats({}, {static_cast<int>(values.size())}, values, type);
}

}  // namespace

std::string_view parameter_role(const Node& node, int input) {
  // A tensor that a subgraph captures is a weight if it is one for a node in there.
  for (const auto& [key, attribute] : node.attributes) {
    const auto* subgraph = std::get_if<Subgraph>(&attribute);
    if (subgraph == nullptr || input < node.own_input_count() || input >= node.inputs.size()) continue;
    for (const Node& inner : (*subgraph)->nodes) {
      for (int i = 0; i < static_cast<int>(inner.inputs.size()); ++i) {
        if (inner.inputs[i] != node.inputs[input]) continue;
        const std::string_view role = parameter_role(inner, i);
        if (!role.empty() && !role.starts_with("moving")) return "weight";
      }
    }
  }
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

std::vector<float> take_parameter(Model& model, const Parameter& parameter) {
  Tensor& tensor = stored_at(model, parameter.place);
  std::vector<float> stored = tensor.floats();
  tensor.bytes = std::vector<uint8_t>();
  if (std::ranges::is_sorted(parameter.permutation)) return stored;
  std::vector<float> values;
  values.reserve(stored.size());
  transpose_in_pieces(stored, tensor.shape, parameter.permutation,
                      [&](std::span<const float> piece) { values.insert(values.end(), piece.begin(), piece.end()); });
  return values;
}

void put_parameter(Model& model, const Parameter& parameter, const Floats& values) {
  expect(std::ssize(*values) == element_count(parameter.shape), "new values fill their parameter");
  Tensor& tensor = stored_at(model, parameter.place);
  tensor.deferred = [values, shape = parameter.shape, order = inverse_permutation(parameter.permutation),
                     type = tensor.type](const ByteSink& sink) {
    transpose_in_pieces(*values, shape, order,
                        [&](std::span<const float> piece) { sink(converted(piece, type).bytes); });
  };
}

bool stores_exactly(const Model& model, const Parameter& parameter, std::span<const float> values) {
  const ElementType type = stored_at(model, parameter.place).type;
  for (size_t done = 0; type != ElementType::Float && done < values.size(); done += kPieceSize) {
    const std::span<const float> piece = values.subspan(done, std::min(kPieceSize, values.size() - done));
    if (!std::ranges::equal(converted(piece, type).floats(), piece)) return false;
  }
  return true;
}

void resolve_deferred_bytes(Model& model) {
  for (const auto& [name, place] : find_stored_places(model)) {
    Tensor& tensor = stored_at(model, place);
    if (!tensor.deferred) continue;
    std::vector<uint8_t>& bytes = tensor.bytes;
    bytes.reserve(tensor.byte_count());
    tensor.stream([&](std::span<const uint8_t> piece) { bytes.insert(bytes.end(), piece.begin(), piece.end()); });
    tensor.deferred = nullptr;
  }
}

}  // namespace convlet::onnx
