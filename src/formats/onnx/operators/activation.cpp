// Activations, softmax and dropout. At each kink the composition has the gradient that PyTorch gives.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "formats/onnx/node_context.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

Value leaky(Value x, Term slope) { return select(less(0, x), x, x * slope); }

// The branch not taken is kept finite, or its gradient would be NaN.
Value elu(Value x, float alpha) { return select(less(0, x), x, (exp(minimum(x, 0)) - 1) * alpha); }

Value softplus(Value x) {
  constexpr double kLinearFrom = 20;  // past this, log(1 + exp(x)) is x in float32
  return select(less(kLinearFrom, x), x, log(exp(minimum(x, kLinearFrom)) + 1));
}

void lower_clip(NodeContext& node) {
  const Value x = node.input(0);
  if (x.type() != ElementType::Float) {
    const Value raised = node.has_input(1) ? maximum(x, node.scalar_input(1)) : x;
    return node.output(node.has_input(2) ? minimum(raised, node.scalar_input(2)) : raised);
  }
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Term low = node.has_input(1) ? Term(node.scalar_input(1)) : Term(node.number("min", -kLargest));
  const Term high = node.has_input(2) ? Term(node.scalar_input(2)) : Term(node.number("max", kLargest));
  node.output(clamp(x, low, high));
}

void lower_prelu(NodeContext& node) { node.output(broadcast(leaky(node.input(0), node.input(1)), node.shape(0))); }

void lower_selu(NodeContext& node) {
  node.output(elu(node.input(0), node.number("alpha", 1.67326319F)) * node.number("gamma", 1.05070102F));
}

void lower_celu(NodeContext& node) {
  const float alpha = node.number("alpha", 1);
  node.output(elu(node.input(0) / alpha, 1) * alpha);
}

void lower_gelu(NodeContext& node) {
  const Value x = node.input(0);
  const Value step = node.word("approximate", "none") == "tanh"
                         ? tanh(x * (x * x * 0.044715 + 1) * std::sqrt(2 / std::numbers::pi))
                         : erf(x * (1 / std::numbers::sqrt2));
  node.output(x * (step * 0.5 + 0.5));
}

void lower_hard_sigmoid(NodeContext& node) {
  node.output(clamp(node.input(0) * node.number("alpha", 0.2F) + node.number("beta", 0.5F), 0, 1));
}

void lower_thresholded_relu(NodeContext& node) {
  node.output(select(less(node.number("alpha", 1), node.input(0)), node.input(0), 0));
}

// Before opset 13, the axis and all after it count as one.
void lower_softmax(NodeContext& node, Value (*normalize)(Value, int)) {
  const Value x = node.input(0);
  const Shape shape = x.shape();
  const int axis = node.axis(x.rank(), node.opset < 13 ? 1 : -1);
  const int merged = element_count(shape, axis, x.rank());
  if (node.opset >= 13 || merged == shape[axis]) return node.output(normalize(x, axis));
  node.output(reshape(normalize(reshape(x, {element_count(shape, 0, axis), merged}), 1), shape));
}

void lower_dropout(NodeContext& node) {
  const Value x = node.input(0);
  const double rate = node.has_input(1) ? node.known_number(1) : node.number("ratio", 0.5F);
  require(rate >= 0 && rate <= 1, "The ratio must lie between 0 and 1");
  node.dismiss("seed");  // masks follow the model's seed, so that a run can be resumed
  Value kept;
  if (node.training != nullptr && rate > 0) {
    expect(static_cast<bool>(node.training->random_key), "a dropout that trains is given a key");
    const Shape shape = (x.rank() == 4 ? channels_last(x) : x).shape();
    const Value draw = emit(node.graph, op::Random{shape, node.training->stream}, {node.training->random_key});
    kept = 1 - less(x.rank() == 4 ? channels_first(draw) : draw, rate);
  } else if (rate > 0 && node.has_input(2) && node.known_number(2) != 0) {
    fail("UNSUPPORTED", "Random dropout outside training is not supported. Export the model in evaluation mode.");
  }
  node.output(kept ? x * (kept * (rate < 1 ? 1 / (1 - rate) : 0)) : x);
  if (node.has_output(1)) {
    node.output(kept ? kept : filled(node.graph, x.shape(), 1), node.opset < 10 ? node.type(0) : ElementType::Bool);
  }
}

constexpr auto kActivationOperators = std::to_array<Operator>({
    {"Celu", lower_celu, "v", "alpha"},
    {"Clip", lower_clip, "vvv", "min max"},
    {"Dropout", lower_dropout, "vkk", "ratio seed", nullptr, kOldestFullOpset},
    {"Elu", [](NodeContext& n) { n.output(elu(n.input(0), n.number("alpha", 1))); }, "v", "alpha"},
    {"Gelu", lower_gelu, "v", "approximate=none|tanh"},
    {"HardSigmoid", lower_hard_sigmoid, "v", "alpha beta"},
    {"HardSwish", [](NodeContext& n) { n.output(n.input(0) * clamp(n.input(0) / 6 + 0.5, 0, 1)); }},
    {"LeakyRelu", [](NodeContext& n) { n.output(leaky(n.input(0), n.number("alpha", 0.01F))); }, "v", "alpha"},
    {"LogSoftmax", [](NodeContext& n) { lower_softmax(n, log_softmax); }, "v", "axis"},
    {"Mish", [](NodeContext& n) { n.output(n.input(0) * tanh(softplus(n.input(0)))); }},
    {"PRelu", lower_prelu, "vv", "", nullptr, kOldestFullOpset},
    {"Relu", [](NodeContext& n) { n.output(maximum(n.input(0), 0)); }},
    {"Selu", lower_selu, "v", "alpha gamma"},
    {"Sigmoid", [](NodeContext& n) { n.output(sigmoid(n.input(0))); }},
    {"Softmax", [](NodeContext& n) { lower_softmax(n, softmax); }, "v", "axis"},
    {"Softplus", [](NodeContext& n) { n.output(softplus(n.input(0))); }},
    {"Softsign", [](NodeContext& n) { n.output(n.input(0) / (abs(n.input(0)) + 1)); }},
    {"Swish", [](NodeContext& n) { n.output(n.input(0) * sigmoid(n.input(0) * n.number("alpha", 1))); }, "v", "alpha"},
    {"Tanh", [](NodeContext& n) { n.output(tanh(n.input(0))); }},
    {"ThresholdedRelu", lower_thresholded_relu, "v", "alpha"},
});

}  // namespace

std::span<const Operator> activation_operators() { return kActivationOperators; }

}  // namespace convlet::onnx
