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

// The work that flop_count leaves out, and that the sizes of the tensors do not bound.
double gathering_steps(const Op& op, const Shape& output) {
  const double count = element_count(output);
  if (const auto* pool = std::get_if<op::MaxPool>(&op)) return count * pool->window.y.size * pool->window.x.size;
  const auto* resample = std::get_if<op::Resample>(&op);
  return resample != nullptr ? count / resample->taps->rows() * static_cast<double>(resample->taps->sources.size()) : 0;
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
    double steps = flop_count(graph);
    for (const convlet::Node& node : graph.nodes()) steps += gathering_steps(node.op, graph.shape(node.outputs[0]));
    return steps <= kMaxFoldedFlops;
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
    // An operator that is given mixed types can leave any number in either part.
    const auto whole = [](const Array& part) {
      return Tensor::from_doubles({}, part.shape, part.values, ElementType::Int64).integers();
    };
    Integers values = whole(low);
    const Integers high = whole(arrays_[operand.high.id]);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<int64_t>(static_cast<uint64_t>(high[i]) * Operand::kHighUnit + values[i]);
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
