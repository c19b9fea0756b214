// Before fusion, element-wise nodes are rewired to bypass tensors that are not worth storing:
// - a broadcast, since they broadcast their inputs anyway, and a Detach, which matters only to differentiation;
// - a centred tensor, which costs less to centre anew than to write and read back;
// - if the back end asks, what a short chain makes of a centred tensor, for the gradients, which read that anyway;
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

// For each value, the element-wise steps by which it comes from one centred tensor and from small operands alone: 1 for
// the centred tensor itself, and 0 if it does not, or takes too many.
std::vector<int> count_steps_from_centring(const Graph& graph) {
  constexpr int kMostSteps = 8;
  std::vector<int> steps(graph.value_count());
  std::vector<ValueId> centred(graph.value_count(), -1);
  for (const Node& node : graph.nodes()) {
    const ValueId value = node.outputs[0];
    if (!std::holds_alternative<op::Map>(node.op) || node.origin.phase != Phase::Forward) continue;
    int most = 0;
    ValueId root = is_centred(graph, value) ? value : -1;
    for (const ValueId input : node.inputs) {
      if (root == value || is_per_channel(graph.shape(input))) continue;
      most = steps[input] == 0 || (root >= 0 && root != centred[input]) ? kMostSteps : std::max(most, steps[input]);
      root = centred[input];
    }
    // A power is computed lane by lane, which costs far more than reading it.
    if (root < 0 || most >= kMostSteps || is_result_of(graph, value, Scalar::Pow)) continue;
    steps[value] = most + 1;
    centred[value] = root;
  }
  return steps;
}

// Writes the chain behind a value once more. `copies` holds what has been written for the same reader.
Value recompute(const Graph& graph, Rewriter& rewriter, const std::vector<int>& steps, ValueId value,
                std::map<ValueId, int>& copies) {
  if (steps[value] == 0) return rewriter[value];
  if (!copies.contains(value)) {
    const Node& node = graph.producer(value);
    std::vector<Value> inputs;
    for (const ValueId input : node.inputs) {
      inputs.push_back(steps[value] == 1 ? rewriter[input] : recompute(graph, rewriter, steps, input, copies));
    }
    copies[value] = emit(rewriter.graph(), node.op, inputs).id;
  }
  return {&rewriter.graph(), copies[value]};
}

bool is_same_reduction(const Node& first, const Node& second) {
  const auto& a = std::get<op::Reduce>(first.op);
  const auto& b = std::get<op::Reduce>(second.op);
  return a.reduction == b.reduction && a.shape == b.shape && a.first == b.first && a.last == b.last &&
         a.term.code.size() == 1 && b.term.code.size() == 1;
}

}  // namespace

Graph bypass_copies(const Graph& graph, bool recomputes_norms) {
  const std::vector<int> steps = count_steps_from_centring(graph);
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
    const bool recomputes = recomputes_norms && node.origin.phase == Phase::Backward;
    std::map<ValueId, int> copies;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Value& input = inputs[i];
      if (recomputes || steps[node.inputs[i]] == 1) input = recompute(graph, rewriter, steps, node.inputs[i], copies);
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
