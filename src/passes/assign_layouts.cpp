// Lowering wraps each convolution and pool in a pair of transposes. Here every node that does not care about the order
// of its axes is rewritten to act on its input before the transpose, and to transpose its own result. The transposes
// thus sink until they meet their inverse, where the builder cancels them.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "graph/heap_sort.h"
#include "passes/passes.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

using Permutation = std::vector<int>;

std::optional<Permutation> pending_transpose(Value value) {
  const auto* transpose = value.graph->made_by<op::Transpose>(value.id);
  return transpose != nullptr ? std::optional(transpose->permutation) : std::nullopt;
}

int* axis_attribute(Op& op) {
  if (auto* slice = std::get_if<op::Slice>(&op)) return &slice->axis;
  if (auto* resample = std::get_if<op::Resample>(&op)) return &resample->axis;
  if (auto* gather = std::get_if<op::Gather>(&op)) return &gather->axis;
  if (auto* concat = std::get_if<op::Concat>(&op)) return &concat->axis;
  return nullptr;
}

// The permutation of the largest operand that is a transpose. Empty if an operand that is not one is larger still.
std::optional<Permutation> leading_transpose(const std::vector<Value>& operands, int result_rank) {
  std::optional<Permutation> best;
  int best_size = 0;
  for (const Value operand : operands) {
    const auto pending = operand.rank() == result_rank ? pending_transpose(operand) : std::nullopt;
    const int size = element_count(operand.shape());
    if (size > best_size || (size == best_size && !best)) {
      best = pending;
      best_size = size;
    }
  }
  return best;
}

// Reshape(Transpose(x, order), to) as Transpose(Reshape(x), ...), which exists if the axes that the reshape merges are
// neighbours in x too. Returns the new order.
std::optional<Permutation> order_after_reshape(const Shape& from, const Permutation& order, const Shape& to) {
  // An axis's place in x, not counting axes of size 1.
  const auto place = [&](int axis) {
    int before = 0;
    for (int other = 0; other < rank(from); ++other) before += from[other] != 1 && order[other] < order[axis] ? 1 : 0;
    return before;
  };
  std::vector<std::pair<int, int>> places;  // (place of the run of axes that it belongs to, axis of `to`)
  int next = 0;
  int run_place = -1;
  int last_place = -1;
  int64_t taken = 1;
  int64_t given = 1;
  for (int axis = 0; axis < rank(to); ++axis) {
    bool starts_run = taken == given;
    given *= to[axis];
    for (; taken < given; ++next) {
      if (from[next] == 1) continue;
      if (!starts_run && place(next) != last_place + 1) return std::nullopt;
      last_place = place(next);
      if (starts_run) run_place = last_place;
      starts_run = false;
      taken *= from[next];
    }
    places.emplace_back(run_place, axis);
  }
  heap_sort(places);
  Permutation result(to.size());
  for (int position = 0; position < rank(to); ++position) result[places[position].second] = position;
  return result;
}

class LayoutPass {
 public:
  explicit LayoutPass(const Graph& source) : source_(source), uses_(source.use_counts()), rewriter_(source) {}

  Graph run() {
    for (const Node& node : source_.nodes()) {
      if (const Value result = sink(node, rewriter_.visit(node))) {
        rewriter_.replace(node.outputs[0], result);
      } else {
        rewriter_.copy(node);
      }
    }
    return rewriter_.finish();
  }

 private:
  // Transposes each value to each order once, however many nodes want it so.
  Value shared_transpose(Value value, const Permutation& order) {
    auto [entry, is_new] = transposes_.try_emplace({value.id, order});
    if (is_new) entry->second = transpose(value, order);
    return entry->second;
  }

  // The value whose transpose by `order` is `value`, up to broadcasting.
  Value before(const Permutation& order, Value value) {
    if (value.rank() == 0) return value;
    Shape shape = value.shape();
    shape.insert(shape.begin(), order.size() - shape.size(), 1);
    return shared_transpose(reshape(value, shape), inverse_permutation(order));
  }

  Value sink(const Node& node, std::vector<Value> inputs) {
    if (is_source(node.op) || node.outputs.size() > 1) return {};
    Op op = node.op;
    if (const auto* own = std::get_if<op::Transpose>(&op)) return shared_transpose(inputs[0], own->permutation);
    if (const auto* own = std::get_if<op::Reshape>(&op)) return sink_reshape(inputs[0], own->shape);
    if (std::holds_alternative<op::Reduce>(op)) return sink_reduce(node);
    if (auto* product = std::get_if<op::MatMul>(&op)) {
      absorb_swap(inputs[0], product->transpose_a);
      absorb_swap(inputs[1], product->transpose_b);
      return emit(rewriter_.graph(), op, inputs);
    }

    auto* map = std::get_if<op::Map>(&op);
    int* axis = axis_attribute(op);
    if (map == nullptr && axis == nullptr && !std::holds_alternative<op::Cast>(op)) return {};
    const auto moved = inputs.begin() + (std::holds_alternative<op::Gather>(op) ? 1 : std::ssize(inputs));
    const auto order = leading_transpose({inputs.begin(), moved}, rank(source_.shape(node.outputs[0])));
    if (!order) return {};
    std::for_each(inputs.begin(), moved, [&](Value& input) { input = before(*order, input); });
    if (map != nullptr) map->shape = permuted(map->shape, inverse_permutation(*order));
    if (axis != nullptr) *axis = (*order)[*axis];
    return transpose(emit(rewriter_.graph(), op, inputs), *order);
  }

  void absorb_swap(Value& operand, bool& transposed) {
    const auto order = pending_transpose(operand);
    if (order != Permutation{1, 0} && order != Permutation{0, 2, 1}) return;
    operand = before(*order, operand);
    transposed = !transposed;
  }

  Value sink_reshape(Value input, const Shape& shape) {
    const auto order = pending_transpose(input);
    const auto after = order ? order_after_reshape(input.shape(), *order, shape) : std::nullopt;
    if (!after) return reshape(input, shape);
    return transpose(reshape(before(*order, input), permuted(shape, inverse_permutation(*after))), *after);
  }

  // Axes that were apart, such as a batch norm's N, H and W, may now be neighbours, so a chain of reductions is
  // gathered and split anew.
  Value sink_reduce(const Node& node) {
    const op::Reduction reduction = std::get<op::Reduce>(node.op).reduction;
    std::vector<int> axes;
    ValueId operand = node.outputs[0];
    for (;;) {
      const auto* link = source_.made_by<op::Reduce>(operand);
      if (link == nullptr || link->reduction != reduction || link->term.code.size() > 1 ||
          link->shape != source_.shape(source_.producer(operand).inputs[0]) || (!axes.empty() && uses_[operand] > 1)) {
        break;
      }
      for (const int axis : axis_range(link->first, link->last)) axes.push_back(axis);
      operand = source_.producer(operand).inputs[0];
    }
    if (axes.empty()) return {};
    const Value input = rewriter_[operand];
    const auto order = pending_transpose(input);
    if (!order) return reduce(reduction, input, axes);
    return transpose(reduce(reduction, before(*order, input), permuted(*order, axes)), *order);
  }

  const Graph& source_;
  std::vector<int> uses_;
  Rewriter rewriter_;
  std::map<std::pair<ValueId, Permutation>, Value> transposes_;
};

// A transpose that moves only axes of size 1 moves no data.
Graph turn_idle_transposes_into_reshapes(const Graph& graph) {
  Rewriter rewriter(graph);
  for (const Node& node : graph.nodes()) {
    bool idle = std::holds_alternative<op::Reshape>(node.op);
    if (const auto* transpose = std::get_if<op::Transpose>(&node.op)) {
      Permutation order = transpose->permutation;
      std::erase_if(order, [&](int axis) { return graph.shape(node.inputs[0])[axis] == 1; });
      idle = std::is_sorted(order.begin(), order.end());
    }
    if (idle) {
      rewriter.replace(node.outputs[0], reshape(rewriter.visit(node)[0], graph.shape(node.outputs[0])));
    } else {
      rewriter.copy(node);
    }
  }
  return rewriter.finish();
}

}  // namespace

Graph assign_layouts(const Graph& graph) {
  const Graph used = remove_unused(graph);
  return turn_idle_transposes_into_reshapes(LayoutPass(used).run());
}

}  // namespace convlet
