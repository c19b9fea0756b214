// A node is folded by its ordinary lowering, into a scratch graph that the reference kernels then evaluate.
#include "formats/onnx/fold.h"

#include <utility>

#include "formats/onnx/node_context.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

constexpr double kMaxFoldedFlops = 1e7;

Array to_array(const Tensor& tensor) {
  if (is_floating(tensor.type)) return {.shape = tensor.shape, .values = tensor.doubles()};
  return {.shape = tensor.shape, .type = tensor.type, .integers = tensor.integers()};
}

// The steps of a max pool or a resampling. flop_count leaves these out, and they can far exceed the tensors' sizes.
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
    const Value value = input(graph, tensor.shape, computed_type(tensor.type));
    arrays_.push_back(to_array(tensor));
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
    const Array& array = arrays_[operand.value.id];
    if (array.type == ElementType::Float) return Tensor::from_doubles({}, array.shape, array.values, operand.type);
    return Tensor::from_integers({}, array.shape, array.integers, operand.type);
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
    if (is_computed_with(i)) inputs[i].value = scratch.bind(*inputs[i].known);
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
  if (is_floating(tensor.type)) {
    operand.value = constant(graph, tensor.shape, tensor.floats());
  } else if (tensor.type == ElementType::Bool) {
    operand.value = constant(graph, to_array(tensor));  // a file may write true as any byte but 0
  } else {
    const std::shared_ptr<const std::vector<uint8_t>> bytes(operand.known, &tensor.bytes);
    operand.value = emit(graph, op::Constant{tensor.shape, bytes, tensor.type}, {});
  }
}

}  // namespace convlet::onnx
