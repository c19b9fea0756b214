// A concatenation of channels only copies. Where its readers can as well take the parts, it is never made: a max pool
// pools each part, and a pointwise convolution with a constant filter adds up a product for each.
#include <algorithm>
#include <map>

#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

bool is_plain_pool(const Node& node) {
  const auto* pool = std::get_if<op::MaxPool>(&node.op);
  return pool != nullptr && !pool->winners;
}

bool is_constant_pointwise(const Graph& graph, const Node& node) {
  const auto* conv = std::get_if<op::Conv>(&node.op);
  return conv != nullptr && conv->groups == 1 && conv->epilogue.empty() && conv->window.y.size == 1 &&
         conv->window.x.size == 1 && graph.made_by<op::Constant>(node.inputs[1]) != nullptr;
}

// By value: whether it is a concatenation, or a pool of one, that stays in parts.
std::vector<bool> find_splits(const Graph& graph) {
  std::vector<int> parts(graph.value_count());
  for (const Node& node : graph.nodes()) {
    const auto* join = std::get_if<op::Concat>(&node.op);
    if (join != nullptr && join->axis == 3 && rank(graph.shape(node.outputs[0])) == 4) {
      parts[node.outputs[0]] = static_cast<int>(node.inputs.size());
    }
    if (is_plain_pool(node)) parts[node.outputs[0]] = parts[node.inputs[0]];
  }
  std::vector<int> other_uses = graph.use_counts();
  std::vector<int64_t> partial_sums(graph.value_count());  // channels that the split would write, and read again
  std::vector<bool> splits(graph.value_count());
  for (int at = graph.node_count() - 1; at >= 0; --at) {
    const Node& node = graph.nodes()[at];
    const ValueId value = node.outputs[0];
    // A partial sum costs about twice what a copy does.
    splits[value] = parts[value] > 0 && other_uses[value] == 0 && 2 * partial_sums[value] <= graph.shape(value)[3];
    if (is_constant_pointwise(graph, node)) {
      --other_uses[node.inputs[0]];
      partial_sums[node.inputs[0]] += int64_t{parts[node.inputs[0]] - 1} * graph.shape(value)[3];
    } else if (is_plain_pool(node)) {
      --other_uses[node.inputs[0]];
    }
  }
  return splits;
}

Value sum_of_products(const op::Conv& conv, const std::vector<Value>& parts, Value filter) {
  const SharedBytes weights = filter.graph->made_by<op::Constant>(filter.id)->values;
  const int outputs = filter.size(3);
  Value total;
  auto rows = weights.floats().begin();
  for (const Value part : parts) {
    const auto end = rows + part.size(3) * outputs;
    const Value share = constant(*filter.graph, {1, 1, part.size(3), outputs}, {rows, end});
    const Value product = emit(*filter.graph, conv, {part, share});
    total = total ? product + total : product;
    rows = end;
  }
  return total;
}

}  // namespace

Graph split_concats(Graph graph) {
  const std::vector<bool> splits = find_splits(graph);
  if (std::find(splits.begin(), splits.end(), true) == splits.end()) return graph;
  Rewriter rewriter(graph);
  std::map<ValueId, std::vector<Value>> parts;
  for (const Node& node : graph.nodes()) {
    const ValueId value = node.outputs[0];
    const auto source = node.inputs.empty() ? parts.end() : parts.find(node.inputs[0]);
    if (source == parts.end()) {
      if (splits[value] && !is_plain_pool(node)) {
        parts[value] = rewriter.visit(node);
      } else {
        rewriter.copy(node);
      }
      continue;
    }
    const std::vector<Value> inputs = rewriter.visit(node);
    if (const auto* conv = std::get_if<op::Conv>(&node.op)) {
      rewriter.replace(value, sum_of_products(*conv, source->second, inputs[1]));
      continue;
    }
    std::vector<Value> pooled = source->second;
    for (Value& part : pooled) part = emit(rewriter.graph(), node.op, {part});
    if (splits[value]) {
      parts[value] = pooled;
    } else {
      rewriter.replace(value, concat(pooled, 3));
    }
  }
  return rewriter.finish();
}

}  // namespace convlet
