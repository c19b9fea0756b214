#include "graph/graph.h"

#include <utility>

namespace convlet {

ValueId Graph::add(Op op, std::vector<ValueId> operands) {
  Node node{std::move(op), std::move(operands), {}, origin};
  std::vector<ValueType> input_types;
  input_types.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) input_types.push_back(type(input));
  const ValueId first = value_count();
  for (ValueType& output : output_types(node.op, input_types)) {
    node.outputs.push_back(value_count());
    values_.push_back({std::move(output), node_count()});
  }
  if (std::holds_alternative<op::Input>(node.op)) inputs.push_back(first);
  nodes_.push_back(std::move(node));
  return first;
}

std::vector<Shape> Graph::input_shapes(const Node& node) const {
  std::vector<Shape> shapes;
  shapes.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) shapes.push_back(shape(input));
  return shapes;
}

std::vector<ValueId> Graph::roots() const {
  std::vector<ValueId> roots = outputs;
  for (const Update& update : updates) roots.push_back(update.value);
  return roots;
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> counts(values_.size());
  for (const Node& node : nodes_) {
    for (const ValueId input : node.inputs) ++counts[input];
  }
  for (const ValueId root : roots()) ++counts[root];
  return counts;
}

double flop_count(const Graph& graph, const Node& node) {
  const Shape& output = graph.shape(node.outputs[0]);
  const auto convolution = [&](const Window& window, const Shape& filter) {
    return 2.0 * graph.shape(node.inputs[0])[0] * window.y.output * window.x.output * element_count(filter);
  };
  if (const auto* op = std::get_if<op::Conv>(&node.op)) return convolution(op->window, graph.shape(node.inputs[1]));
  if (const auto* op = std::get_if<op::ConvInputGradient>(&node.op)) {
    return convolution(op->window, graph.shape(node.inputs[1]));
  }
  if (const auto* op = std::get_if<op::ConvFilterGradient>(&node.op)) return convolution(op->window, output);
  if (std::holds_alternative<op::MatMul>(node.op)) {
    return 2.0 * element_count(graph.shape(node.inputs[0])) * output.back();
  }
  return 0;
}

double flop_count(const Graph& graph) {
  double total = 0;
  for (const Node& node : graph.nodes()) total += flop_count(graph, node);
  return total;
}

}  // namespace convlet
