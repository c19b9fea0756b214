// Before fusion, element-wise nodes are rewired to bypass tensors that are not worth storing:
// - a broadcast, since they broadcast their inputs anyway, and a Detach, which matters only to differentiation;
// - a centred tensor, which costs less to centre anew than to write and read back;
// - a repeated reduction, such as the largest logit in a loss and in its predictions.
#include <map>

#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

// Whether the value is a tensor minus a detached per-channel vector, as in a batch norm.
bool is_centred(const Graph& graph, ValueId value) {
  if (!is_result_of(graph, value, Scalar::Sub)) return false;
  const std::vector<ValueId>& operands = graph.producer(value).inputs;
  return operands.size() == 2 && is_result_of(graph, operands[1], Scalar::Detach) &&
         rank(graph.shape(operands[1])) > 0 && graph.shape(operands[1]).back() == graph.shape(value).back();
}

bool is_same_reduction(const Node& first, const Node& second) {
  const auto& a = std::get<op::Reduce>(first.op);
  const auto& b = std::get<op::Reduce>(second.op);
  return a.reduction == b.reduction && a.shape == b.shape && a.first == b.first && a.last == b.last &&
         a.term.code.size() == 1 && b.term.code.size() == 1;
}

}  // namespace

Graph bypass_copies(const Graph& graph) {
  Rewriter rewriter(graph);
  std::map<ValueId, const Node*> reductions;  // by operand
  for (const Node& node : graph.nodes()) {
    if (std::holds_alternative<op::Reduce>(node.op) && node.inputs.size() == 1) {
      const auto [entry, is_new] = reductions.try_emplace(node.inputs[0], &node);
      if (!is_new && is_same_reduction(*entry->second, node)) {
        rewriter.replace(node.outputs[0], rewriter[entry->second->outputs[0]]);
        continue;
      }
    }
    if (!std::holds_alternative<op::Map>(node.op) && !std::holds_alternative<op::Reduce>(node.op)) {
      rewriter.copy(node);
      continue;
    }
    std::vector<Value> inputs = rewriter.visit(node);
    for (size_t i = 0; i < inputs.size(); ++i) {
      Value& input = inputs[i];
      if (i > 0 && node.inputs[i] == node.inputs[i - 1]) {
        input = inputs[i - 1];
      } else if (is_centred(graph, node.inputs[i])) {
        const Node& centring = graph.producer(node.inputs[i]);
        input = emit(rewriter.graph(), centring.op, {rewriter[centring.inputs[0]], rewriter[centring.inputs[1]]});
      }
      const auto* map = input.graph->made_by<op::Map>(input.id);
      if (map != nullptr && map->expression.code.size() == 1 && scalar_op(*map) == Scalar::Input) {
        input.id = input.graph->producer(input.id).inputs[0];
      }
    }
    const bool detaches = node.inputs.size() == 1 && is_result_of(graph, node.outputs[0], Scalar::Detach);
    Value result = detaches ? rewriter[node.inputs[0]] : emit(rewriter.graph(), node.op, inputs);
    for (const ValueId output : node.outputs) {
      rewriter.replace(output, result);
      ++result.id;
    }
  }
  return rewriter.finish();
}

}  // namespace convlet
