// Computes, with the reference kernels, each node whose inputs are all constants.
#include <utility>

#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

// A broadcast past this many elements stays a node: fusion makes it free, and as a constant it would take memory.
constexpr int kLargestFoldedBroadcast = 4096;

bool is_foldable(const Node& node, const std::vector<Value>& inputs) {
  if (is_source(node.op)) return false;
  int64_t input_size = 0;
  for (const Value input : inputs) {
    if (input.graph->made_by<op::Constant>(input.id) == nullptr) return false;
    input_size += element_count(input.shape());
  }
  const auto* map = std::get_if<op::Map>(&node.op);
  return map == nullptr || element_count(map->shape) <= std::max<int64_t>(input_size, kLargestFoldedBroadcast);
}

SharedBytes values_of(Value constant) { return constant.graph->made_by<op::Constant>(constant.id)->values; }

}  // namespace

Graph fold_constants(const Graph& graph, Evaluator evaluate) {
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    const std::vector<Value> inputs = rewriter.visit(node);
    if (!is_foldable(node, inputs)) {
      rewriter.copy(node);
    } else if (const auto* reshape = std::get_if<op::Reshape>(&node.op)) {
      rewriter.replace(node.outputs[0], emit(rewriter.graph(),
                                             op::Constant{reshape->shape, values_of(inputs[0]), inputs[0].type()}, {}));
    } else {
      std::vector<Array> arrays(inputs.size());
      std::vector<const Array*> operands;
      for (size_t i = 0; i < inputs.size(); ++i) {
        arrays[i] = Array::from_bytes(graph.type(node.inputs[i]), values_of(inputs[i]).bytes());
        operands.push_back(&arrays[i]);
      }
      const std::vector<Array> results = evaluate(node.op, operands);
      for (size_t i = 0; i < results.size(); ++i) {
        rewriter.replace(node.outputs[i], constant(rewriter.graph(), results[i]));
      }
    }
  }
  return rewriter.finish();
}

}  // namespace convlet
