// Writes graphs as ordinary arithmetic. Operators, gradients, losses and optimisers are all composed from these.
// Steps that change nothing add no node, and an empty result is a constant, so no kernel ever sees an empty tensor.
//
// Values and terms are passed by reference: in wasm a copy for a call takes code, and there are thousands of calls.
#pragma once

#include <vector>

#include "graph/array.h"
#include "graph/graph.h"

namespace convlet {

// A handle to a value of a graph under construction. The graph must not move while handles to it are in use.
struct Value {
  Graph* graph = nullptr;
  ValueId id = -1;

  explicit operator bool() const { return graph != nullptr; }
  // A copy, since adding a node moves the graph's own.
  Shape shape() const { return graph->shape(id); }
  ElementType type() const { return graph->element_type(id); }
  int rank() const { return convlet::rank(graph->shape(id)); }
  // A negative axis counts from the end.
  int size(int axis) const { return graph->shape(id)[axis < 0 ? axis + rank() : axis]; }
};

// Returns the first output; any others have the ids that follow.
Value emit(Graph& graph, Op op, const std::vector<Value>& inputs);

Value input(Graph& graph, const Shape& shape, ElementType type = ElementType::Float);
Value variable(Graph& graph, const Shape& shape, int index);
Value constant(Graph& graph, const Shape& shape, std::vector<float> values);
Value constant(Graph& graph, const Array& array);
// An integer type takes only whole numbers.
Value scalar(Graph& graph, double value, ElementType type = ElementType::Float);
Value filled(Graph& graph, const Shape& shape, double value, ElementType type = ElementType::Float);
// The constant [0, 1, ..., count - 1].
Value iota(Graph& graph, int count, ElementType type = ElementType::Float);

// See op::Cast. Booleans are computed as masks: floats that are 0 or 1, such as comparisons give. The exact cast from a
// mask to Bool cancels against the cast back, so a comparison still fuses with the select that reads it.
Value cast(const Value& a, ElementType type, bool is_exact = false);

// An operand of element-wise arithmetic: a value or a plain number. At least one of each call's operands is a value,
// and numbers take its type.
struct Term {
  Value value;
  double number = 0;

  Term(Value value) : value(value) {}      // NOLINT(google-explicit-constructor)
  Term(double number) : number(number) {}  // NOLINT(google-explicit-constructor)
};

Value apply(Scalar op, const std::vector<Term>& operands);
Value operator-(const Value& a);
Value operator+(const Term& a, const Term& b);
Value operator-(const Term& a, const Term& b);
Value operator*(const Term& a, const Term& b);
Value operator/(const Term& a, const Term& b);
Value minimum(const Term& a, const Term& b);
Value maximum(const Term& a, const Term& b);
Value power(const Term& a, const Term& b);
Value less(const Term& a, const Term& b);
Value equal(const Term& a, const Term& b);
Value select(const Term& condition, const Term& if_true, const Term& if_false);
Value clamp(const Term& a, const Term& low, const Term& high);
Value abs(const Value& a);
Value floor(const Value& a);
Value sqrt(const Value& a);
Value exp(const Value& a);
Value log(const Value& a);
Value sigmoid(const Value& a);
Value tanh(const Value& a);
Value erf(const Value& a);
Value detach(const Value& a);
Value broadcast(const Value& a, const Shape& shape);

// Reductions keep their axes, with size 1. Axes are not negative.
Value reduce(op::Reduction reduction, Value a, std::vector<int> axes);
Value sum(const Value& a, const std::vector<int>& axes);
Value mean(const Value& a, const std::vector<int>& axes);
// The axes in [first, last).
std::vector<int> axis_range(int first, int last);
// Undoes a broadcast from `shape` by summing.
Value sum_to(const Value& a, const Shape& shape);

Value softmax(Value a, int axis);
Value log_softmax(Value a, int axis);

// Operands have rank 2, or rank 3 with the same batch. Integers are multiplied element-wise and summed.
Value matmul(const Value& a, const Value& b, bool transpose_a = false, bool transpose_b = false);

Value reshape(const Value& a, const Shape& shape);
Value transpose(const Value& a, const std::vector<int>& permutation);
Value slice(const Value& a, int axis, int start, int count, int step = 1);
Value concat(const std::vector<Value>& parts, int axis);
Value resample(const Value& a, int axis, Taps taps);

}  // namespace convlet
