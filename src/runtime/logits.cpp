#include "runtime/logits.h"

#include <optional>
#include <vector>

#include "passes/rewriter.h"

namespace convlet {
namespace {

// Some models add this much at most to a softmax's sum, so as never to divide by zero.
constexpr float kLargestEpsilon = 1e-5F;
// Deep enough to tell that two copies of exp(x - max(x)) are equal.
constexpr int kComparedDepth = 4;

bool is(Value value, Scalar op) { return is_result_of(*value.graph, value.id, op); }

Value operand(Value value, size_t index) { return {value.graph, value.graph->producer(value.id).inputs[index]}; }

Value without_broadcast(Value value) { return is(value, Scalar::Input) ? operand(value, 0) : value; }

std::optional<float> number_of(Value value) {
  const auto* constant = value.graph->made_by<op::Constant>(without_broadcast(value).id);
  if (constant == nullptr || constant->type != ElementType::Float || element_count(constant->shape) != 1) {
    return std::nullopt;
  }
  return constant->values.floats()[0];
}

// If `value` is `op` of a number that passes `accepts` and of something else, in either order: the other operand.
template <class Accepts>
Value beside_number(Value value, Scalar op, const Accepts& accepts) {
  if (!is(value, op)) return {};
  for (const size_t side : {0, 1}) {
    const std::optional<float> number = number_of(operand(value, side));
    if (number && accepts(*number)) return operand(value, 1 - side);
  }
  return {};
}

// x, if `value` is 1 / x.
Value reciprocal_of(Value value) {
  return is(value, Scalar::Div) && number_of(operand(value, 0)) == 1.0F ? operand(value, 1) : Value();
}

// Exporters write an expression twice if the source does, as in `x.exp() / x.exp().sum()`.
bool are_equal(Value a, Value b, int depth = kComparedDepth) {
  if (a.id == b.id) return true;
  if (depth == 0 || a.shape() != b.shape()) return false;
  const Graph& graph = *a.graph;
  const auto* map = graph.made_by<op::Map>(a.id);
  const auto* reduce = graph.made_by<op::Reduce>(a.id);
  const auto* other = graph.made_by<op::Reduce>(b.id);
  const bool is_same_op = map != nullptr
                              ? is(b, scalar_op(*map))
                              : reduce != nullptr && other != nullptr && reduce->reduction == other->reduction;
  if (!is_same_op) return false;
  for (size_t i = 0; i < graph.producer(a.id).inputs.size(); ++i) {
    if (!are_equal(operand(a, i), operand(b, i), depth - 1)) return false;
  }
  return true;
}

// The argument of an exponential that is summed over the axes in [first, last).
struct SummedExp {
  Value argument;
  int first = 0;
  int last = 0;

  explicit operator bool() const { return static_cast<bool>(argument); }
};

// Matches sum(exp(x)).
SummedExp match_sum_of_exp(Value value) {
  value = without_broadcast(value);
  const auto is_epsilon = [](float number) { return number >= 0 && number <= kLargestEpsilon; };
  if (const Value rest = beside_number(value, Scalar::Add, is_epsilon)) value = rest;
  const auto* reduce = value.graph->made_by<op::Reduce>(value.id);
  if (reduce == nullptr || reduce->reduction != op::Reduction::Sum || !is(operand(value, 0), Scalar::Exp)) return {};
  return {operand(operand(value, 0), 0), reduce->first, reduce->last};
}

// Takes x - shift for x if the shift is the same along the summed axes, since it then changes no softmax.
SummedExp without_shift(SummedExp summed) {
  const Value shifted = summed.argument;
  if (!summed || !is(shifted, Scalar::Sub) || operand(shifted, 0).shape() != shifted.shape()) return summed;
  const std::vector<int> strides = broadcast_strides(operand(shifted, 1).shape(), shifted.shape());
  for (int axis = summed.first; axis < summed.last; ++axis) {
    if (strides[axis] != 0 && shifted.size(axis) > 1) return summed;
  }
  return {operand(shifted, 0), summed.first, summed.last};
}

SummedExp match_ratio(Value numerator, Value denominator) {
  if (!denominator || !is(numerator, Scalar::Exp)) return {};
  const SummedExp summed = match_sum_of_exp(denominator);
  return summed && are_equal(operand(numerator, 0), summed.argument) ? without_shift(summed) : SummedExp();
}

// Matches exp(x) / sum(exp(x)), also as a product with the sum's reciprocal.
SummedExp match_softmax(Value value) {
  if (is(value, Scalar::Div)) return match_ratio(operand(value, 0), operand(value, 1));
  if (!is(value, Scalar::Mul)) return {};
  const size_t side = is(operand(value, 0), Scalar::Exp) ? 0 : 1;
  return match_ratio(operand(value, side), reciprocal_of(without_broadcast(operand(value, 1 - side))));
}

// Matches x - log(sum(exp(x))), and x - (log(sum(exp(x - shift))) + shift) as ReduceLogSumExp writes it.
SummedExp match_log_softmax(Value value) {
  if (!is(value, Scalar::Sub)) return {};
  Value logarithm = without_broadcast(operand(value, 1));
  Value shift;
  if (is(logarithm, Scalar::Add)) {
    shift = operand(logarithm, 1);
    logarithm = operand(logarithm, 0);
  }
  if (!is(logarithm, Scalar::Log)) return {};
  const SummedExp summed = match_sum_of_exp(operand(logarithm, 0));
  if (!summed) return {};
  const SummedExp unshifted = without_shift(summed);
  if (!shift) return are_equal(operand(value, 0), summed.argument) ? unshifted : SummedExp();
  const bool matches = unshifted.argument.id == operand(value, 0).id && unshifted.argument.id != summed.argument.id &&
                       operand(summed.argument, 1).id == shift.id;
  return matches ? unshifted : SummedExp();
}

SummedExp match_any_softmax(Value value) {
  if (is(value, Scalar::Exp)) return match_log_softmax(operand(value, 0));
  if (is(value, Scalar::Log)) return match_softmax(operand(value, 0));
  return is(value, Scalar::Sub) ? match_log_softmax(value) : match_softmax(value);
}

// x, if `value` is sigmoid(x) or 1 / (1 + exp(-x)).
Value match_sigmoid(Value value) {
  if (is(value, Scalar::Sigmoid)) return operand(value, 0);
  const Value denominator = reciprocal_of(value);
  if (!denominator) return {};
  const Value power = beside_number(denominator, Scalar::Add, [](float number) { return number == 1; });
  return power && is(power, Scalar::Exp) ? -operand(power, 0) : Value();
}

// `rearranged` lists the reshapes and transposes that lead to the scores, the last one first. Tells how far apart the
// scores of neighbouring classes lay before them, or 0 if that varies.
int class_stride(const std::vector<Value>& rearranged, int classes) {
  int stride = 1;
  for (const Value value : rearranged) {
    const auto* transpose = value.graph->made_by<op::Transpose>(value.id);
    if (transpose == nullptr) continue;
    const Shape shape = value.shape();
    int axis = rank(shape) - 1;
    while (axis >= 0 && (shape[axis] != classes || element_count(shape, axis + 1, rank(shape)) != stride)) --axis;
    if (axis < 0) return 0;
    stride = element_count(operand(value, 0).shape(), transpose->permutation[axis] + 1, rank(shape));
  }
  return stride;
}

bool sums_over_classes(const SummedExp& summed, const std::vector<Value>& rearranged, int classes) {
  const Shape shape = summed.argument.shape();
  return classes == element_count(shape, summed.first, summed.last) &&
         (classes == 1 || class_stride(rearranged, classes) == element_count(shape, summed.last, rank(shape)));
}

// What was quantised, if `value` is its codes or is dequantised from them. Otherwise empty.
Value before_quantization(Value value) {
  // Dequantising signed codes takes the most steps: a cast, two shifts and a scale.
  constexpr int kMostSteps = 4;
  for (int step = 0; step <= kMostSteps; ++step, value = operand(value, 0)) {
    const auto* cast = value.graph->made_by<op::Cast>(value.id);
    if (cast != nullptr && cast->conversion == op::Cast::Conversion::Quantize) return operand(value, 0);
    const bool is_affine = is(value, Scalar::Add) || is(value, Scalar::Sub) || is(value, Scalar::Mul);
    if (cast == nullptr && !(is_affine && number_of(operand(value, 1)))) break;
  }
  return {};
}

}  // namespace

Value real_values(Value value) { return value.type() == ElementType::Float ? value : before_quantization(value); }

Logits find_logits(Value scores) {
  const Graph& graph = *scores.graph;
  std::vector<Value> rearranged;
  Value closing = scores;
  for (;;) {
    if (graph.made_by<op::Reshape>(closing.id) != nullptr || graph.made_by<op::Transpose>(closing.id) != nullptr) {
      rearranged.push_back(closing);
      closing = operand(closing, 0);
    } else if (const Value unrounded = before_quantization(closing)) {
      closing = unrounded;
    } else {
      break;
    }
  }

  Logits logits{match_sigmoid(closing), ClosingActivation::Sigmoid};
  if (!logits.value) {
    const SummedExp summed = match_any_softmax(closing);
    if (!summed || !sums_over_classes(summed, rearranged, scores.size(-1))) return {scores};
    logits = {summed.argument, ClosingActivation::Softmax};
  }
  if (element_count(logits.value.shape()) != element_count(closing.shape())) return {scores};

  logits.value = reshape(logits.value, closing.shape());
  for (auto step = rearranged.rbegin(); step != rearranged.rend(); ++step) {
    const Node node = graph.producer(step->id);  // a copy, since the graph grows
    scores.graph->origin = node.origin;
    const auto* order = std::get_if<op::Transpose>(&node.op);
    logits.value =
        order != nullptr ? transpose(logits.value, order->permutation) : reshape(logits.value, step->shape());
  }
  return logits;
}

}  // namespace convlet
