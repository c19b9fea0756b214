// max_pool(relu(x + bias)) equals relu(max_pool(x) + bias), gradients included. In the second form the bias, the ReLU
// and their gradients touch a quarter of the data, and the large activation need not be kept for the backward pass.
#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

// Whether the node behind `value` applies a non-decreasing function, the same for all pixels, to its first input.
bool commutes_with_pool(const Graph& graph, ValueId value) {
  if (!is_result_of(graph, value, Scalar::Add) && !is_result_of(graph, value, Scalar::Max) &&
      !is_result_of(graph, value, Scalar::Clamp)) {
    return false;
  }
  const Node& node = graph.producer(value);
  bool commutes = graph.shape(node.inputs[0]) == graph.shape(value) &&
                  std::get<op::Map>(node.op).expression.code.size() == node.inputs.size() + 1;
  for (size_t i = 1; i < node.inputs.size(); ++i) commutes = commutes && is_per_channel(graph.shape(node.inputs[i]));
  return commutes;
}

}  // namespace

Graph prepare_pools(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    const auto* pool = std::get_if<op::MaxPool>(&node.op);
    if (pool == nullptr || pool->winners) {
      rewriter.copy(node);
      continue;
    }
    std::vector<const Node*> postponed;
    ValueId image = node.inputs[0];
    for (; uses[image] == 1 && commutes_with_pool(graph, image); image = postponed.back()->inputs[0]) {
      postponed.push_back(&graph.producer(image));
    }
    rewriter.visit(node);
    Value result = emit(rewriter.graph(), op::MaxPool{pool->window, true}, {rewriter[image]});
    for (; !postponed.empty(); postponed.pop_back()) {
      std::vector<Value> inputs = rewriter.visit(*postponed.back());
      inputs[0] = result;
      result =
          emit(rewriter.graph(), op::Map{result.shape(), std::get<op::Map>(postponed.back()->op).expression}, inputs);
    }
    rewriter.replace(node.outputs[0], result);
  }
  return rewriter.finish();
}

}  // namespace convlet
