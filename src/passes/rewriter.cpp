#include "passes/rewriter.h"

#include <utility>

namespace convlet {

std::vector<Value> Rewriter::visit(const Node& node) {
  result_.origin = node.origin;
  std::vector<Value> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) inputs.push_back((*this)[input]);
  return inputs;
}

void Rewriter::copy(const Node& node) {
  const ValueId first = emit(result_, node.op, visit(node)).id;
  for (int i = 0; i < static_cast<int>(node.outputs.size()); ++i) values_[node.outputs[i]] = first + i;
}

Graph Rewriter::finish() {
  for (const ValueId output : source_.outputs) result_.outputs.push_back(values_[output]);
  for (const Update& update : source_.updates) result_.updates.push_back({update.variable, values_[update.value]});
  return remove_unused(result_);
}

Graph remove_unused(const Graph& graph) {
  std::vector<bool> needed(graph.value_count());
  for (const ValueId value : graph.roots()) needed[value] = true;
  for (const ValueId value : graph.inputs) needed[value] = true;
  std::vector<bool> kept(graph.node_count());
  for (int at = graph.node_count() - 1; at >= 0; --at) {
    const Node& node = graph.nodes()[at];
    for (const ValueId output : node.outputs) kept[at] = kept[at] || needed[output];
    if (!kept[at]) continue;
    for (const ValueId input : node.inputs) needed[input] = true;
  }

  Graph result;
  std::vector<ValueId> renamed(graph.value_count(), -1);
  for (int at = 0; at < graph.node_count(); ++at) {
    if (!kept[at]) continue;
    Node node = graph.nodes()[at];
    for (ValueId& input : node.inputs) input = renamed[input];
    result.origin = node.origin;
    ValueId next = result.add(std::move(node.op), std::move(node.inputs));
    for (const ValueId output : node.outputs) renamed[output] = next++;
  }
  for (const ValueId output : graph.outputs) result.outputs.push_back(renamed[output]);
  for (const Update& update : graph.updates) result.updates.push_back({update.variable, renamed[update.value]});
  return result;
}

}  // namespace convlet
