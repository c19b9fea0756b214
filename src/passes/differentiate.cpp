// Reverse-mode differentiation: one rule for each primitive, written in primitives, so no back end knows of gradients.
// At a kink the rules give what PyTorch gives.
#include <numbers>
#include <numeric>
#include <utility>

#include "graph/error.h"
#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

Taps transposed(const Taps& taps, int rows) {
  Taps result{std::vector<int>(rows + 1), taps.sources, taps.weights};
  for (const int source : taps.sources) ++result.starts[source + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<int> next = result.starts;
  for (int row = 0; row < taps.rows(); ++row) {
    for (int k = taps.starts[row]; k < taps.starts[row + 1]; ++k) {
      const int at = next[taps.sources[k]]++;
      result.sources[at] = row;
      result.weights[at] = taps.weights[k];
    }
  }
  return result;
}

// Gives the gradient of input `i` of a node with result `y`, from the gradient `dy`; empty where it is zero.
struct Rule {
  Graph& graph;
  const std::vector<Value>& in;
  Value y;
  Value dy;
  int i;

  // Rules use the result where they can, so that the operand need not be stored.
  Value element_wise(Scalar op) const {
    switch (op) {
      case Scalar::Input:
      case Scalar::Add:
        return dy;
      case Scalar::Neg:
        return -dy;
      case Scalar::Abs:
        return dy * (less(0, in[0]) - less(in[0], 0));
      case Scalar::Sqrt:
        return dy * 0.5 / y;
      case Scalar::Exp:
        return dy * y;
      case Scalar::Log:
        return dy / in[0];
      case Scalar::Sigmoid:
        return dy * (y * (1 - y));
      case Scalar::Tanh:
        return dy * (1 - y * y);
      case Scalar::Erf:
        return dy * (exp(-(in[0] * in[0])) * (2 * std::numbers::inv_sqrtpi));
      case Scalar::Sub:
        return i == 0 ? dy : -sum_to(dy, in[1].shape());
      case Scalar::Mul:
        if (in[0].id == in[1].id) return i == 0 ? dy * 2 * in[0] : Value{};
        return dy * in[1 - i];
      case Scalar::Div:
        return i == 0 ? dy / in[1] : -sum_to(dy * y, in[1].shape()) / in[1];
      case Scalar::Min:
        return routed(less(y, in[1]), i == 0);
      case Scalar::Max:
        return routed(less(in[1], y), i == 0);
      case Scalar::Pow:
        if (i == 0) return select(in[1], dy * in[1] * power(in[0], in[1] - 1), 0);
        return select(in[0], dy * y * log(in[0]), 0);
      case Scalar::Select:
        return i == 0 ? Value{} : routed(in[0], i == 1);
      case Scalar::Clamp:
        return routed(i == 0 ? less(in[1], y) * less(y, in[2]) : equal(y, in[i]), true);
      case Scalar::Literal:
      case Scalar::Floor:
      case Scalar::Detach:
      case Scalar::Less:
      case Scalar::Equal:
        break;
    }
    return {};
  }

  Value routed(Value condition, bool when) const { return when ? select(condition, dy, 0) : select(condition, 0, dy); }

  static void require_unfused(bool unfused) { expect(unfused, "differentiation comes before fusion"); }

  Value operator()(const op::Input& /*op*/) const { return {}; }
  Value operator()(const op::Constant& /*op*/) const { return {}; }
  Value operator()(const op::Variable& /*op*/) const { return {}; }
  Value operator()(const op::Random& /*op*/) const { return {}; }
  Value operator()(const op::TopK& /*op*/) const { return {}; }
  // One side of a cast is an integer or a boolean, so no gradient reaches those.
  Value operator()(const op::Cast& /*op*/) const { return {}; }

  Value operator()(const op::Map& op) const {
    require_unfused(op.expression.code.size() <= in.size() + 1);
    const Value gradient = element_wise(scalar_op(op));
    return gradient ? sum_to(gradient, in[i].shape()) : gradient;
  }

  Value operator()(const op::Conv& op) const {
    require_unfused(op.epilogue.empty());
    if (i == 0) return emit(graph, op::ConvInputGradient{op.window, op.groups}, {dy, in[1]});
    return emit(graph, op::ConvFilterGradient{op.window, op.groups}, {in[0], dy});
  }

  Value operator()(const op::ConvInputGradient& op) const {
    require_unfused(op.epilogue.empty());
    if (i == 0) return emit(graph, op::Conv{op.window, op.groups}, {dy, in[1]});
    return emit(graph, op::ConvFilterGradient{op.window, op.groups}, {dy, in[0]});
  }

  Value operator()(const op::ConvFilterGradient& op) const {
    if (i == 0) return emit(graph, op::ConvInputGradient{op.window, op.groups}, {in[1], dy});
    return emit(graph, op::Conv{op.window, op.groups}, {in[0], dy});
  }

  Value operator()(const op::MatMul& op) const {
    require_unfused(op.epilogue.empty());
    const bool ta = op.transpose_a;
    const bool tb = op.transpose_b;
    if (i == 0) return ta ? matmul(in[1], dy, tb, true) : matmul(dy, in[1], false, !tb);
    return tb ? matmul(dy, in[0], true, ta) : matmul(in[0], dy, !ta, false);
  }

  Value operator()(const op::MaxPool& op) const {
    expect(op.winners, "pools record their winners before differentiation");
    return emit(graph, op::MaxPoolGradient{op.window}, {dy, {&graph, y.id + 1}});
  }

  Value operator()(const op::MaxPoolGradient& /*op*/) const {
    expect(false, "no gradient is differentiated again");
    return {};
  }

  // Equal maxima share the gradient.
  Value operator()(const op::Reduce& op) const {
    require_unfused(op.term.code.size() == 1);
    if (op.reduction == op::Reduction::Sum) return broadcast(dy, op.shape);
    const Value wins = equal(in[0], y);
    return wins * (dy / sum(wins, axis_range(op.first, op.last)));
  }

  Value operator()(const op::Resample& op) const {
    return resample(dy, op.axis, transposed(*op.taps, in[0].size(op.axis)));
  }

  Value operator()(const op::Slice& op) const {
    Taps taps;
    for (int row = 0; row < op.count; ++row) {
      taps.add(op.start + row * op.step, 1);
      taps.end_row();
    }
    return resample(dy, op.axis, transposed(taps, in[0].size(op.axis)));
  }

  Value operator()(const op::Concat& op) const {
    int start = 0;
    for (int part = 0; part < i; ++part) start += in[part].size(op.axis);
    return slice(dy, op.axis, start, in[i].size(op.axis));
  }

  Value operator()(const op::Reshape& /*op*/) const { return reshape(dy, in[0].shape()); }

  Value operator()(const op::Transpose& op) const { return transpose(dy, inverse_permutation(op.permutation)); }

  Value gathered(const Value& x, int axis) const { return emit(graph, op::Gather{axis}, {x, in[1]}); }

  Value scattered(const Value& x, const op::Scatter& op, const Value& updates) const {
    return emit(graph, op, {x, in[1], updates});
  }

  Value operator()(const op::Gather& op) const {
    return i == 1 ? Value{} : scattered(filled(graph, in[0].shape(), 0), {op.axis, Scalar::Add}, dy);
  }

  Value operator()(const op::Scatter& op) const {
    if (i == 1) return {};
    if (op.combine == Scalar::Mul) {
      if (i == 2)
        fail("UNSUPPORTED", "Training cannot pass through the factors that \"", graph.origin.layer, "\" scatters.");
      return scattered(dy, op, in[2]);
    }
    if (op.combine == Scalar::Min || op.combine == Scalar::Max) {
      // Equal extremes share the gradient.
      const Value stays = equal(in[0], y);
      const Value wins = equal(in[2], gathered(y, op.axis));
      const Value share = dy / scattered(stays, {op.axis, Scalar::Add}, wins);
      return i == 0 ? share * stays : gathered(share, op.axis) * wins;
    }
    if (i == 2) return gathered(dy, op.axis);
    return op.combine == Scalar::Add ? dy : scattered(dy, op, filled(graph, in[2].shape(), 0));
  }
};

}  // namespace

std::vector<Value> differentiate(Graph& graph, ValueId objective, const std::vector<ValueId>& sources) {
  std::vector<bool> varies(graph.value_count());
  for (const ValueId source : sources) varies[source] = true;
  for (const Node& node : graph.nodes()) {
    for (const ValueId input : node.inputs) varies[node.outputs[0]] = varies[node.outputs[0]] || varies[input];
  }

  std::vector<Value> gradients(graph.value_count());
  graph.origin = {graph.producer(objective).origin.layer, Phase::Backward};
  gradients[objective] = filled(graph, Shape(graph.shape(objective)), 1);
  for (int at = graph.producer_index(objective); at >= 0; --at) {
    const Node node = graph.nodes()[at];  // a copy, since the graph grows
    const Value dy = gradients[node.outputs[0]];
    if (!dy) continue;
    graph.origin = {node.origin.layer, Phase::Backward};
    std::vector<Value> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) inputs.push_back({&graph, input});
    // The last input goes first. A convolution's filter gradient then precedes its input gradient, which can fuse with
    // the nodes that follow.
    for (int i = static_cast<int>(inputs.size()) - 1; i >= 0; --i) {
      if (!varies[node.inputs[i]]) continue;
      const Value gradient = std::visit(Rule{graph, inputs, {&graph, node.outputs[0]}, dy, i}, node.op);
      Value& total = gradients[node.inputs[i]];
      if (gradient) total = total ? total + gradient : gradient;
    }
  }

  std::vector<Value> results;
  results.reserve(sources.size());
  for (const ValueId source : sources) results.push_back(gradients[source]);
  return results;
}

}  // namespace convlet
