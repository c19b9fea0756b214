// Behind a 2x2 max pool three quarters of a convolution's dy are zero. The gradients of that convolution can skip them
// by reading the pool's own dy and its winners, and the dense dy then need not be made.
#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

// The position of dy among the inputs of a convolution's gradient; -1 for other nodes.
int dy_position(const Op& op) {
  if (std::holds_alternative<op::ConvInputGradient>(op)) return 0;
  return std::holds_alternative<op::ConvFilterGradient>(op) ? 1 : -1;
}

// The pool whose gradient `dy` is, if at most a third of `dy` can be other than zero; else null. The winners must be
// that pool's own, because kernels trust them to lie in their windows.
const Window* sparse_pool(const Graph& graph, ValueId dy) {
  const auto* gradient = graph.made_by<op::MaxPoolGradient>(dy);
  if (gradient == nullptr) return nullptr;
  const ValueId winners = graph.producer(dy).inputs[1];
  const auto* pool = graph.made_by<op::MaxPool>(winners);
  if (pool == nullptr || pool->window != gradient->window || winners == graph.producer(winners).outputs[0]) {
    return nullptr;
  }
  return element_count(graph.shape(winners)) <= element_count(graph.shape(dy)) / 3 ? &pool->window : nullptr;
}

}  // namespace

Graph fuse_pooled_gradients(const Graph& graph, const PooledGradientRule& rule) {
  std::vector<PooledGradient> choices(graph.node_count(), PooledGradient::Never);
  std::vector<int> dense_uses = graph.use_counts();
  bool has_any = false;
  for (int at = 0; at < graph.node_count(); ++at) {
    const Node& node = graph.nodes()[at];
    if (dy_position(node.op) < 0) continue;
    const ValueId dy = node.inputs[dy_position(node.op)];
    if (const Window* pool = sparse_pool(graph, dy)) choices[at] = rule(node, *pool);
    if (choices[at] == PooledGradient::Never) continue;
    --dense_uses[dy];
    has_any = true;
  }
  if (!has_any) return graph;

  Rewriter rewriter(graph);
  for (int at = 0; at < graph.node_count(); ++at) {
    const Node& node = graph.nodes()[at];
    const int position = dy_position(node.op);
    if (choices[at] == PooledGradient::Never ||
        (choices[at] == PooledGradient::IfDenseIsSpared && dense_uses[node.inputs[position]] > 0)) {
      rewriter.copy(node);
      continue;
    }
    const Node& dense = graph.producer(node.inputs[position]);
    const Window& pool = std::get<op::MaxPoolGradient>(dense.op).window;
    Op op = node.op;
    if (auto* gradient = std::get_if<op::ConvInputGradient>(&op)) gradient->pool = pool;
    if (auto* gradient = std::get_if<op::ConvFilterGradient>(&op)) gradient->pool = pool;
    std::vector<Value> inputs = rewriter.visit(node);
    inputs[position] = rewriter[dense.inputs[0]];
    inputs.push_back(rewriter[dense.inputs[1]]);
    rewriter.replace(node.outputs[0], emit(rewriter.graph(), op, inputs));
  }
  return rewriter.finish();
}

}  // namespace convlet
