// (conv(x, w) + b) * s + t becomes conv(x, w * s) + (b * s + t) where w, b, s and t are constants, and the last three
// vary by channel alone. The new products are left to fold_constants.
#include <map>

#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

// A value that equals conv(x, filter) + bias.
struct Affine {
  const Node* convolution = nullptr;
  Value filter;
  Value bias;  // may be empty
};

}  // namespace

Graph fold_scales(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const auto is_constant = [&](ValueId value) { return graph.made_by<op::Constant>(value) != nullptr; };
  Rewriter rewriter(graph);
  std::map<ValueId, Affine> affines;
  for (const Node& node : graph.nodes()) {
    rewriter.copy(node);
    const ValueId result = node.outputs[0];
    const auto* conv = std::get_if<op::Conv>(&node.op);
    if (conv != nullptr && conv->epilogue.empty() && is_constant(node.inputs[1])) {
      affines[result] = {&node, rewriter[node.inputs[1]], {}};
    }

    const bool scales = is_result_of(graph, result, Scalar::Mul);
    if ((!scales && !is_result_of(graph, result, Scalar::Add)) || node.inputs.size() != 2) continue;
    const int side = is_constant(node.inputs[0]) ? 1 : 0;
    const ValueId operand = node.inputs[side];
    const ValueId factor = node.inputs[1 - side];
    if (!affines.contains(operand) || uses[operand] > 1 || !is_constant(factor) ||
        !is_per_channel(graph.shape(factor)) || graph.shape(operand) != graph.shape(result)) {
      continue;
    }

    Affine affine = affines[operand];
    if (scales) {
      affine.filter = affine.filter * rewriter[factor];
      if (affine.bias) affine.bias = affine.bias * rewriter[factor];
    } else {
      affine.bias = affine.bias ? affine.bias + rewriter[factor] : rewriter[factor];
    }
    const Value image = rewriter.visit(*affine.convolution)[0];
    const Value product = emit(rewriter.graph(), affine.convolution->op, {image, affine.filter});
    rewriter.replace(result, affine.bias ? product + affine.bias : product);
    affines[result] = affine;
  }
  return rewriter.finish();
}

}  // namespace convlet
