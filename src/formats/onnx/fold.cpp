// A node is folded by its ordinary lowering, into a scratch graph that is then evaluated in double precision.
#include "formats/onnx/fold.h"

#include <algorithm>
#include <utility>

#include "formats/onnx/node_context.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

constexpr double kMaxFoldedFlops = 1e7;
constexpr int64_t kLargestExactInDouble = int64_t{1} << 53;

bool exceeds(const Tensor& tensor, int64_t limit) {
  if (is_floating(tensor.type)) return false;
  const Integers values = tensor.integers();
  return std::any_of(values.begin(), values.end(), [&](int64_t value) { return value > limit || value < -limit; });
}

enum class Part : uint8_t { Low, High };

Tensor part_of(const Tensor& tensor, Part part) {
  Integers values = tensor.integers();
  for (int64_t& value : values) value = part == Part::High ? value / Operand::kHighUnit : value % Operand::kHighUnit;
  return Tensor::from_integers({}, tensor.shape, values);
}

class Scratch {
 public:
  Graph graph;

  Value bind(const Tensor& tensor) {
    const Value value = input(graph, tensor.shape);
    arrays_.push_back({tensor.shape, tensor.doubles()});
    return value;
  }

  bool is_small() const {
    for (ValueId id = 0; id < graph.value_count(); ++id) {
      if (element_count(graph.shape(id)) > kMaxFoldedElements) return false;
    }
    return flop_count(graph) <= kMaxFoldedFlops;
  }

  // The bound tensors are the graph's first nodes, so arrays are stored in the order of their ids.
  void run(Evaluator evaluate) {
    for (int position = static_cast<int>(arrays_.size()); position < graph.node_count(); ++position) {
      const convlet::Node& node = graph.nodes()[position];
      std::vector<const Array*> operands;
      for (const ValueId id : node.inputs) operands.push_back(&arrays_[id]);
      expect(evaluate != nullptr, "lowering is given an evaluator");
      for (Array& result : evaluate(node.op, operands)) arrays_.push_back(std::move(result));
    }
  }

  Tensor read(const Operand& operand) const {
    const Array& low = arrays_[operand.value.id];
    if (!operand.high) return Tensor::from_doubles({}, low.shape, low.values, operand.type);
    Integers values(low.values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<int64_t>(arrays_[operand.high.id].values[i]) * Operand::kHighUnit +
                  static_cast<int64_t>(low.values[i]);
    }
    return Tensor::from_integers({}, low.shape, values, operand.type);
  }

 private:
  std::vector<Array> arrays_;
};

}  // namespace

std::optional<std::vector<Operand>> fold(const Operator& op, const Node& node, int opset, std::vector<Operand> inputs,
                                         Evaluator evaluate) {
  const auto is_computed_with = [&](size_t i) {
    return inputs[i].type != ElementType::Undefined && (op.use(i) == Use::Value || op.use(i) == Use::Moved);
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_computed_with(i)) continue;
    if (!inputs[i].known || element_count(inputs[i].shape()) > kMaxFoldedElements) return std::nullopt;
  }
  Scratch scratch;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_computed_with(i)) continue;
    const Tensor& tensor = *inputs[i].known;
    const bool wide = exceeds(tensor, kLargestExactInDouble);
    inputs[i].value = wide ? scratch.bind(part_of(tensor, Part::Low)) : scratch.bind(tensor);
    inputs[i].high = wide ? scratch.bind(part_of(tensor, Part::High)) : Value();
  }
  std::vector<Operand> outputs = NodeContext(scratch.graph, node, opset, std::move(inputs)).lower(op);
  if (!scratch.is_small()) return std::nullopt;
  scratch.run(evaluate);
  for (Operand& output : outputs) {
    if (!output.known) output = {.type = output.type, .known = std::make_shared<const Tensor>(scratch.read(output))};
  }
  return outputs;
}

void materialize(Graph& graph, Operand& operand) {
  if (operand.value) return;
  const Tensor& tensor = *operand.known;
  if (!exceeds(tensor, kLargestExactInteger)) {
    operand.value = constant(graph, tensor.shape, tensor.floats());
    return;
  }
  if (exceeds(tensor, int64_t{kLargestExactInteger} * Operand::kHighUnit)) {
    fail("UNSUPPORTED", "Integers past 2^36 can only be used in arithmetic on shapes and constants.");
  }
  operand.value = constant(graph, tensor.shape, part_of(tensor, Part::Low).floats());
  operand.high = constant(graph, tensor.shape, part_of(tensor, Part::High).floats());
}

}  // namespace convlet::onnx
