// A static graph of primitives with known shapes and types. Inference and a whole training step are each one of these.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/ops.h"

namespace convlet {

using ValueId = int;

enum class Phase : uint8_t { Forward, Backward, Update };

// What a node stands for in the user's model.
struct Origin {
  std::string layer;
  Phase phase = Phase::Forward;
};

struct Node {
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Origin origin;
};

// After a run, the variable holds the value. During the run, every reader sees the old one.
struct Update {
  int variable = 0;
  ValueId value = 0;
};

class Graph {
 public:
  std::vector<ValueId> inputs;  // the op::Input nodes, in the order in which they were added
  std::vector<ValueId> outputs;
  std::vector<Update> updates;
  Origin origin;  // given to the nodes that are added next

  // Checks shapes and types, and appends a node. Returns its first output; any others have the ids that follow.
  ValueId add(Op op, std::vector<ValueId> operands);

  // Producers come before their consumers.
  const std::vector<Node>& nodes() const { return nodes_; }
  int node_count() const { return static_cast<int>(nodes_.size()); }
  int value_count() const { return static_cast<int>(values_.size()); }
  const Shape& shape(ValueId value) const { return values_[value].type.shape; }
  ElementType element_type(ValueId value) const { return values_[value].type.element; }
  const ValueType& type(ValueId value) const { return values_[value].type; }
  int64_t byte_count(ValueId value) const { return type(value).byte_count(); }
  int producer_index(ValueId value) const { return values_[value].producer; }
  const Node& producer(ValueId value) const { return nodes_[producer_index(value)]; }

  // The op behind a value if it is a T, or null. Adding a node invalidates the pointer.
  template <class T>
  const T* made_by(ValueId value) const {
    return std::get_if<T>(&producer(value).op);
  }

  std::vector<Shape> input_shapes(const Node& node) const;

  // The outputs, then the updates' values: all that a run must compute.
  std::vector<ValueId> roots() const;

  // For each value, how many times nodes and roots name it.
  std::vector<int> use_counts() const;

 private:
  struct ValueInfo {
    ValueType type;
    int producer = 0;
  };

  std::vector<Node> nodes_;
  std::vector<ValueInfo> values_;
};

// Two operations for each multiply-add of a direct convolution or matrix product; other nodes count as none.
double flop_count(const Graph& graph, const Node& node);
double flop_count(const Graph& graph);

}  // namespace convlet
