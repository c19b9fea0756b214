// Adds a check for NaN behind every node, and gathers the answers in one more output.
#include <algorithm>

#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {

Graph watch_for_nan(const Graph& graph) {
  // x == x is 0 only where x is NaN.
  const Expression is_nan{{{.op = Scalar::Input},
                           {.op = Scalar::Literal, .literal = 1},
                           {.op = Scalar::Equal, .operands = {0, 0}},
                           {.op = Scalar::Sub, .operands = {1, 2}}},
                          {3}};
  Rewriter rewriter(graph);
  std::vector<Value> flags;
  for (const Node& node : graph.nodes()) {
    rewriter.copy(node);
    Value flag = constant(rewriter.graph(), {1}, {0});
    for (const ValueId output : node.outputs) {
      const Shape shape = graph.shape(output).empty() ? Shape{1} : graph.shape(output);
      if (graph.made_by<op::Constant>(output) != nullptr || element_count(shape) == 0) continue;
      if (graph.element_type(output) != ElementType::Float) continue;
      const op::Reduce any{op::Reduction::Max, shape, 0, rank(shape), is_nan};
      flag = flag + reshape(emit(rewriter.graph(), any, {rewriter[output]}), {1});
    }
    flags.push_back(flag);
  }
  rewriter.graph().outputs.push_back(concat(flags, 0).id);
  Graph watched = rewriter.finish();
  std::rotate(watched.outputs.begin(), watched.outputs.begin() + 1, watched.outputs.end());
  return watched;
}

}  // namespace convlet
