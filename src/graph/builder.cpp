#include "graph/builder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "graph/error.h"
#include "graph/heap_sort.h"

namespace convlet {
namespace {

bool is_empty(const Shape& shape) { return element_count(shape) == 0; }

std::vector<ValueType> types_of(const std::vector<Value>& values) {
  std::vector<ValueType> types;
  types.reserve(values.size());
  for (const Value value : values) types.push_back(value.graph->type(value.id));
  return types;
}

Value first_operand(const Value& a) { return {a.graph, a.graph->producer(a.id).inputs[0]}; }

// [..., m, k] or its transpose as [..., m, k, 1], and [..., k, n] or its transpose as [..., 1, k, n].
Value factor(Value matrices, bool is_transposed, bool is_left) {
  const int lead = matrices.rank() - 2;
  if (is_transposed) matrices = transpose(matrices, lead == 0 ? std::vector{1, 0} : std::vector{0, 2, 1});
  Shape shape = matrices.shape();
  shape.insert(is_left ? shape.end() : shape.begin() + lead, 1);
  return reshape(matrices, shape);
}

}  // namespace

Value emit(Graph& graph, Op op, const std::vector<Value>& inputs) {
  if (!is_source(op)) {
    const std::vector<ValueType> types = types_of(inputs);
    const std::vector<ValueType> outputs = output_types(op, types);
    const auto has_no_elements = [](const ValueType& type) { return is_empty(type.shape); };
    if (std::all_of(outputs.begin(), outputs.end(), has_no_elements)) {
      const Value first{&graph, graph.value_count()};
      for (const ValueType& output : outputs) constant(graph, Array::zeros(output));
      return first;
    }
    if (std::any_of(types.begin(), types.end(), has_no_elements)) {
      const auto* reduce = std::get_if<op::Reduce>(&op);
      const bool largest = reduce != nullptr && reduce->reduction == op::Reduction::Max;
      return filled(graph, outputs[0].shape, largest ? -std::numeric_limits<double>::infinity() : 0,
                    outputs[0].element);
    }
  }
  std::vector<ValueId> ids;
  ids.reserve(inputs.size());
  for (const Value value : inputs) ids.push_back(value.id);
  return {&graph, graph.add(std::move(op), std::move(ids))};
}

Value input(Graph& graph, const Shape& shape, ElementType type) { return emit(graph, op::Input{shape, type}, {}); }

Value variable(Graph& graph, const Shape& shape, int index) { return emit(graph, op::Variable{shape, index}, {}); }

Value constant(Graph& graph, const Shape& shape, std::vector<float> values) {
  return emit(graph, op::Constant{shape, std::make_shared<const std::vector<float>>(std::move(values))}, {});
}

Value constant(Graph& graph, const Array& array) {
  return emit(graph, op::Constant{array.shape, array.to_bytes(), array.type}, {});
}

Value scalar(Graph& graph, double value, ElementType type) {
  if (type == ElementType::Float) return constant(graph, {}, {static_cast<float>(value)});
  if (!std::isfinite(value) || value != std::floor(value)) {
    fail("UNSUPPORTED", "This operation needs the number ", value, ", which ", type_name(type), " cannot hold.");
  }
  return constant(graph, Array{.type = type, .integers = {to_integer(value, type)}});
}

Value filled(Graph& graph, const Shape& shape, double value, ElementType type) {
  return broadcast(scalar(graph, value, type), shape);
}

Value iota(Graph& graph, int count, ElementType type) {
  check_shape({count});
  Array array = Array::zeros({{count}, type});
  std::iota(array.values.begin(), array.values.end(), 0);
  std::iota(array.integers.begin(), array.integers.end(), 0);
  return constant(graph, array);
}

Value cast(const Value& a, ElementType type, bool is_exact) {
  if (a.type() == type) return a;
  if (type == ElementType::Bool && !is_exact) return cast(select(cast(a, ElementType::Float), 1, 0), type, true);
  is_exact = is_exact || a.type() == ElementType::Bool || (type == ElementType::Float && element_size(a.type()) <= 2);
  const auto* earlier = a.graph->made_by<op::Cast>(a.id);
  const Value from = earlier != nullptr && earlier->is_exact ? first_operand(a) : a;
  return from.type() == type ? from : emit(*a.graph, op::Cast{type, is_exact}, {from});
}

Value apply(Scalar op, const std::vector<Term>& operands) {
  Graph* graph = nullptr;
  ElementType type = ElementType::Float;
  for (const Term& term : operands) {
    if (!term.value) continue;
    graph = term.value.graph;
    type = term.value.type();
  }
  expect(graph != nullptr && operand_count(op) == static_cast<int>(operands.size()), "an operation has its operands");
  op::Map map;
  std::vector<Value> inputs;
  for (const Term& term : operands) {
    map.expression.code.push_back({.op = Scalar::Input, .input = static_cast<int>(inputs.size())});
    inputs.push_back(term.value ? term.value : scalar(*graph, term.number, type));
    map.shape = broadcast_shapes(map.shape, inputs.back().shape());
  }
  map.expression.code.push_back({.op = op, .operands = {0, 1, 2}});
  map.expression.results = {operand_count(op)};
  return emit(*graph, std::move(map), inputs);
}

Value operator-(const Value& a) { return apply(Scalar::Neg, {a}); }
Value operator+(const Term& a, const Term& b) { return apply(Scalar::Add, {a, b}); }
Value operator-(const Term& a, const Term& b) { return apply(Scalar::Sub, {a, b}); }
Value operator*(const Term& a, const Term& b) { return apply(Scalar::Mul, {a, b}); }
Value operator/(const Term& a, const Term& b) { return apply(Scalar::Div, {a, b}); }
Value minimum(const Term& a, const Term& b) { return apply(Scalar::Min, {a, b}); }
Value maximum(const Term& a, const Term& b) { return apply(Scalar::Max, {a, b}); }
Value power(const Term& a, const Term& b) { return apply(Scalar::Pow, {a, b}); }
Value less(const Term& a, const Term& b) { return apply(Scalar::Less, {a, b}); }
Value equal(const Term& a, const Term& b) { return apply(Scalar::Equal, {a, b}); }
Value select(const Term& condition, const Term& if_true, const Term& if_false) {
  return apply(Scalar::Select, {condition, if_true, if_false});
}
Value clamp(const Term& a, const Term& low, const Term& high) { return apply(Scalar::Clamp, {a, low, high}); }
Value abs(const Value& a) { return apply(Scalar::Abs, {a}); }
Value floor(const Value& a) { return apply(Scalar::Floor, {a}); }
Value sqrt(const Value& a) { return apply(Scalar::Sqrt, {a}); }
Value exp(const Value& a) { return apply(Scalar::Exp, {a}); }
Value log(const Value& a) { return apply(Scalar::Log, {a}); }
Value sigmoid(const Value& a) { return apply(Scalar::Sigmoid, {a}); }
Value tanh(const Value& a) { return apply(Scalar::Tanh, {a}); }
Value erf(const Value& a) { return apply(Scalar::Erf, {a}); }
Value detach(const Value& a) { return apply(Scalar::Detach, {a}); }

Value broadcast(const Value& a, const Shape& shape) {
  if (a.shape() == shape) return a;
  return emit(*a.graph, op::Map{shape, Expression::identity()}, {a});
}

Value reduce(op::Reduction reduction, Value a, std::vector<int> axes) {
  heap_sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  // One node for each run of neighbouring axes.
  for (size_t first = 0, last = 0; first < axes.size(); first = last) {
    last = first + 1;
    while (last < axes.size() && axes[last] == axes[last - 1] + 1) ++last;
    a = emit(*a.graph, op::Reduce{reduction, a.shape(), axes[first], axes[last - 1] + 1}, {a});
  }
  return a;
}

Value sum(const Value& a, const std::vector<int>& axes) { return reduce(op::Reduction::Sum, a, axes); }

Value mean(const Value& a, const std::vector<int>& axes) {
  const Value total = sum(a, axes);
  return total * (static_cast<double>(element_count(total.shape())) / element_count(a.shape()));
}

std::vector<int> axis_range(int first, int last) {
  std::vector<int> axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value sum_to(const Value& a, const Shape& shape) {
  if (a.shape() == shape) return a;
  const int lead = a.rank() - rank(shape);
  std::vector<int> axes;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (axis < lead || shape[axis - lead] == 1) axes.push_back(axis);
  }
  return reshape(sum(a, axes), shape);
}

// Subtracting the largest logit keeps exp in range, and changes neither the result nor its gradient.
Value softmax(Value a, int axis) {
  const Value weights = exp(a - detach(reduce(op::Reduction::Max, a, {axis})));
  return weights / sum(weights, {axis});
}

Value log_softmax(Value a, int axis) {
  const Value shifted = a - detach(reduce(op::Reduction::Max, a, {axis}));
  return shifted - log(sum(exp(shifted), {axis}));
}

Value matmul(const Value& a, const Value& b, bool transpose_a, bool transpose_b) {
  const op::MatMul product{transpose_a, transpose_b};
  if (a.type() == ElementType::Float) return emit(*a.graph, product, {a, b});
  const Shape shape = output_shape(product, {a.shape(), b.shape()});
  return reshape(sum(factor(a, transpose_a, true) * factor(b, transpose_b, false), {a.rank() - 1}), shape);
}

Value reshape(const Value& a, const Shape& shape) {
  const Value from = a.graph->made_by<op::Reshape>(a.id) != nullptr ? first_operand(a) : a;
  return from.shape() == shape ? from : emit(*a.graph, op::Reshape{shape}, {from});
}

Value transpose(const Value& a, const std::vector<int>& permutation) {
  output_shape(op::Transpose{permutation}, {a.shape()});
  const auto* earlier = a.graph->made_by<op::Transpose>(a.id);
  const Value from = earlier != nullptr ? first_operand(a) : a;
  const std::vector<int> order = earlier != nullptr ? permuted(earlier->permutation, permutation) : permutation;
  return std::is_sorted(order.begin(), order.end()) ? from : emit(*a.graph, op::Transpose{order}, {from});
}

Value slice(const Value& a, int axis, int start, int count, int step) {
  if (axis >= 0 && axis < a.rank() && start == 0 && step == 1 && count == a.size(axis)) return a;
  return emit(*a.graph, op::Slice{axis, start, step, count}, {a});
}

Value concat(const std::vector<Value>& parts, int axis) {
  Graph& graph = *parts.at(0).graph;
  const ValueType type = output_types(op::Concat{axis}, types_of(parts))[0];
  if (is_empty(type.shape)) return constant(graph, Array::zeros(type));
  std::vector<Value> joined;
  for (const Value part : parts) {
    if (part.size(axis) == 0) continue;
    if (joined.size() == op::Concat::kMaxInputs) joined = {emit(graph, op::Concat{axis}, joined)};
    joined.push_back(part);
  }
  return joined.size() == 1 ? joined[0] : emit(graph, op::Concat{axis}, joined);
}

Value resample(const Value& a, int axis, Taps taps) {
  bool copies = axis >= 0 && axis < a.rank() && taps.rows() == a.size(axis);
  for (int row = 0; copies && row < taps.rows(); ++row) {
    copies = taps.starts[row + 1] == row + 1 && taps.sources[row] == row && taps.weights[row] == 1;
  }
  if (copies) return a;
  return emit(*a.graph, op::Resample{axis, std::make_shared<const Taps>(std::move(taps))}, {a});
}

}  // namespace convlet
