// What every pass does: visit the source's nodes in order, and copy or replace each one.
#pragma once

#include "graph/builder.h"

namespace convlet {

class Rewriter {
 public:
  explicit Rewriter(const Graph& source) : source_(source), values_(source.value_count(), -1) {}

  // The graph being written.
  Graph& graph() { return result_; }

  // What a value of the source has become.
  Value operator[](ValueId value) { return {&result_, values_[value]}; }

  // Starts on a node: what is added next has its origin. Returns what its inputs have become.
  std::vector<Value> visit(const Node& node);

  void copy(const Node& node);
  void replace(ValueId value, Value with) { values_[value] = with.id; }

  // Carries over outputs and updates, and drops whatever they do not need.
  Graph finish();

 private:
  const Graph& source_;
  Graph result_;
  std::vector<ValueId> values_;
};

// Keeps the inputs, and the nodes that outputs and updates need.
Graph remove_unused(const Graph& graph);

// The operation of a Map that fusion has not touched: Scalar::Input for a plain broadcast.
inline Scalar scalar_op(const op::Map& map) { return map.expression.code.back().op; }

// Whether a value is made by such a Map with this operation.
inline bool is_result_of(const Graph& graph, ValueId value, Scalar op) {
  const auto* map = graph.made_by<op::Map>(value);
  return map != nullptr && scalar_op(*map) == op;
}

// Whether a tensor of this shape varies along the last axis alone.
inline bool is_per_channel(const Shape& shape) { return shape.empty() || element_count(shape) == shape.back(); }

}  // namespace convlet
