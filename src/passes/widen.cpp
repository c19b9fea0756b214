// Samples lie one after the other along the first axis, so a node that leaves that axis alone just gets larger inputs.
// For a node that works along it, the samples are moved to an axis of their own. A node without a rule is copied for
// each sample.
#include "passes/widen.h"

#include <algorithm>
#include <utility>

#include "graph/error.h"

namespace convlet {
namespace {

Shape stacked_shape(Shape shape, int count) {
  shape.insert(shape.begin(), count);
  return shape;
}

Shape joined_shape(Shape shape, int count) {
  if (shape.empty()) return {count};
  shape[0] = static_cast<int>(std::min<int64_t>(int64_t{shape[0]} * count, kMaxElements + 1));
  return shape;
}

Shape padded_shape(Shape shape, int to_rank) {
  shape.insert(shape.begin(), to_rank - rank(shape), 1);
  return shape;
}

}  // namespace

// Gives a node's only output for all samples, in their order and in any shape; empty if no rule applies.
struct Widener::Rule {
  Graph& graph;
  int count;
  std::vector<Value> in;
  std::vector<bool> varies;   // whether an input is joined, and not the same for all samples
  std::vector<Shape> shapes;  // of the inputs, for one sample

  bool only_first_varies() const { return std::find(varies.begin() + 1, varies.end(), true) == varies.end(); }

  Value joined(size_t i) const {
    if (varies[i]) return in[i];
    const Value copies = broadcast(reshape(in[i], {element_count(shapes[i])}), {count, element_count(shapes[i])});
    return reshape(copies, joined_shape(shapes[i], count));
  }

  Value stacked(size_t i) const { return reshape(joined(i), stacked_shape(shapes[i], count)); }

  Value repeated(const Op& op) const { return only_first_varies() ? emit(graph, op, in) : Value(); }

  template <class T>
  Value along_axis(T op) const {
    if (!only_first_varies()) return {};
    std::vector<Value> inputs = in;
    if (op.axis == 0) {
      op.axis = 1;
      inputs[0] = stacked(0);
    }
    return emit(graph, op, inputs);
  }

  Value operator()(const op::Input& /*op*/) const { return {}; }
  Value operator()(const op::Constant& /*op*/) const { return {}; }
  Value operator()(const op::Variable& /*op*/) const { return {}; }
  Value operator()(const op::ConvFilterGradient& /*op*/) const { return {}; }
  Value operator()(const op::MaxPoolGradient& /*op*/) const { return {}; }
  Value operator()(const op::Scatter& /*op*/) const { return {}; }

  Value operator()(const op::Cast& op) const { return repeated(op); }
  Value operator()(const op::Conv& op) const { return repeated(op); }
  Value operator()(const op::ConvInputGradient& op) const { return repeated(op); }
  Value operator()(const op::MaxPool& op) const { return repeated(op); }
  Value operator()(const op::TopK& op) const { return repeated(op); }
  Value operator()(const op::Resample& op) const { return along_axis(op); }
  Value operator()(const op::Slice& op) const { return along_axis(op); }
  Value operator()(const op::Reshape& /*op*/) const { return in[0]; }

  Value operator()(const op::Random& op) const {
    return emit(graph, op::Random{joined_shape(op.shape, count), op.stream}, in);
  }

  Value operator()(const op::Gather& op) const {
    if (varies[0]) return along_axis(op);
    // The samples' indices are one list, which keeps them apart only if no axis comes before it.
    return element_count(shapes[0], 0, op.axis) == 1 ? emit(graph, op, in) : Value();
  }

  Value operator()(op::Map op) const {
    const int axes = std::max(rank(op.shape), 1);
    const Shape shape = padded_shape(op.shape, axes);
    bool can_join = true;
    for (size_t i = 0; i < in.size(); ++i) {
      can_join = can_join && padded_shape(shapes[i], axes)[0] == (varies[i] ? shape[0] : 1);
    }
    const auto for_all = can_join ? joined_shape : stacked_shape;
    std::vector<Value> inputs = in;
    for (size_t i = 0; i < in.size(); ++i) {
      if (varies[i]) inputs[i] = reshape(in[i], for_all(padded_shape(shapes[i], axes), count));
    }
    op.shape = for_all(shape, count);
    return emit(graph, std::move(op), inputs);
  }

  Value operator()(const op::MatMul& op) const {
    if (rank(shapes[0]) == 3) return emit(graph, op, {joined(0), joined(1)});
    return only_first_varies() && !op.transpose_a ? emit(graph, op, in) : emit(graph, op, {stacked(0), stacked(1)});
  }

  Value operator()(const op::Reduce& op) const {
    if (op.first > 0) return reduce(op.reduction, in[0], axis_range(op.first, op.last));
    return reduce(op.reduction, stacked(0), axis_range(1, op.last + 1));
  }

  Value operator()(const op::Concat& op) const {
    std::vector<Value> parts(in.size());
    for (size_t i = 0; i < in.size(); ++i) parts[i] = op.axis > 0 ? joined(i) : stacked(i);
    return concat(parts, std::max(op.axis, 1));
  }

  Value operator()(const op::Transpose& op) const {
    if (op.permutation[0] == 0) return transpose(in[0], op.permutation);
    std::vector<int> order{0};
    for (const int axis : op.permutation) order.push_back(axis + 1);
    return transpose(stacked(0), order);
  }

  // Gives each output for all samples.
  std::vector<Value> one_by_one(const Node& node) const {
    std::vector<std::vector<Value>> parts(node.outputs.size());
    for (int sample = 0; sample < count; ++sample) {
      std::vector<Value> inputs = in;
      for (size_t i = 0; i < in.size(); ++i) {
        if (!varies[i]) continue;
        const int rows = in[i].size(0) / count;
        inputs[i] = reshape(slice(in[i], 0, sample * rows, rows), shapes[i]);
      }
      Value output = emit(graph, node.op, inputs);
      for (std::vector<Value>& part : parts) {
        part.push_back(reshape(output, joined_shape(output.shape(), 1)));
        ++output.id;
      }
    }
    std::vector<Value> outputs(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) outputs[i] = concat(parts[i], 0);
    return outputs;
  }

  std::vector<Value> apply(const Node& node) const {
    const bool has_room = rank(graph.shape(node.outputs[0])) < kMaxRank || std::holds_alternative<op::Random>(node.op);
    const Value output = has_room && node.outputs.size() == 1 ? std::visit(*this, node.op) : Value();
    return output ? std::vector{output} : one_by_one(node);
  }
};

Widener::Widener(const std::vector<Value>& batches, int count) : graph_(*batches.at(0).graph), count_(count) {
  expect(count > 1, "only a batch of several samples is widened");
  for (const Value batch : batches) {
    samples_.push_back(slice(batch, 0, 0, batch.size(0) / count));
    joined_[samples_.back().id] = batch;
  }
  next_node_ = graph_.node_count();
}

Value Widener::widen(Value value) {
  const Origin origin = graph_.origin;
  for (const int end = graph_.node_count(); next_node_ < end; ++next_node_) {
    const Node node = graph_.nodes()[next_node_];  // a copy, since the graph grows
    graph_.origin = node.origin;
    Rule rule{graph_, count_, {}, {}, graph_.input_shapes(node)};
    bool varies = std::holds_alternative<op::Random>(node.op);
    bool is_shared = false;
    for (const ValueId input : node.inputs) {
      rule.varies.push_back(joined_.contains(input));
      rule.in.push_back(rule.varies.back() ? joined_[input] : Value{&graph_, input});
      varies = varies || rule.varies.back();
      if (!shared_.contains(input)) continue;
      rule.in.back() = shared_[input];
      is_shared = true;
    }
    const auto* total = std::get_if<op::Reduce>(&node.op);
    if (varies && total != nullptr && sharing_.contains(node.origin.layer)) {
      shared_[node.outputs[0]] = sum(rule.in[0], axis_range(0, total->last)) * (1.0 / count_);
    } else if (varies) {
      const std::vector<Value> outputs = rule.apply(node);
      for (size_t i = 0; i < outputs.size(); ++i) {
        joined_[node.outputs[i]] = reshape(outputs[i], joined_shape(graph_.shape(node.outputs[i]), count_));
      }
    } else if (is_shared) {
      Value output = emit(graph_, node.op, rule.in);
      for (const ValueId id : node.outputs) shared_[id] = {&graph_, output.id++};
    }
  }
  graph_.origin = {graph_.producer(value.id).origin};
  if (shared_.contains(value.id)) {
    value = shared_[value.id];
  } else if (joined_.contains(value.id)) {
    const Shape shape = value.shape();
    const bool joins = shape.empty() || shape[0] == 1 || rank(shape) == kMaxRank;
    value = joins ? joined_[value.id] : reshape(joined_[value.id], stacked_shape(shape, count_));
  }
  graph_.origin = origin;
  next_node_ = graph_.node_count();
  return value;
}

}  // namespace convlet
