// Reductions, and the search for the largest or smallest element.
#include <algorithm>
#include <array>

#include "formats/onnx/node_context.h"
#include "graph/error.h"
#include "graph/rounding.h"

namespace convlet::onnx {
namespace {

using Axes = std::vector<int>;

Value largest(const Value& x, const Axes& axes) { return reduce(op::Reduction::Max, x, axes); }

// The minimum as a reversed maximum. Integers are reversed by their bitwise complement, since negation fails for
// unsigned ones and for the most negative one.
Value smallest(const Value& x, const Axes& axes) {
  return x.type() == ElementType::Float ? -largest(-x, axes) : -1 - largest(-1 - x, axes);
}

Value sum_of_squares(const Value& x, const Axes& axes) { return sum(x * x, axes); }
Value l1_norm(const Value& x, const Axes& axes) { return sum(abs(x), axes); }
Value l2_norm(const Value& x, const Axes& axes) { return sqrt(sum(x * x, axes)); }
Value log_sum(const Value& x, const Axes& axes) { return log(sum(x, axes)); }

Value log_sum_exp(const Value& x, const Axes& axes) {
  // An infinite shift would turn into NaN.
  const Value shift = clamp(detach(largest(x, axes)), -3e38, 3e38);
  return log(sum(exp(x - shift), axes)) + shift;
}

// There is no primitive for it, so each axis is halved until one element is left.
Value product(const Value& factors, const Axes& axes) {
  Value x = factors;
  for (const int axis : axes) {
    Shape shape = x.shape();
    shape[axis] = 1;
    if (x.size(axis) == 0) x = filled(*x.graph, shape, 1, x.type());
    while (x.size(axis) > 1) {
      const int half = x.size(axis) / 2;
      const Value pairs = slice(x, axis, 0, half) * slice(x, axis, half, half);
      x = concat({pairs, slice(x, axis, 2 * half, x.size(axis) % 2)}, axis);
    }
  }
  return x;
}

// The shape without the reduced axes, unless the node keeps them.
Shape reduced_shape(NodeContext& node, const Axes& axes) {
  const bool keeps = node.flag("keepdims", true);
  const Shape input = node.shape(0);
  Shape shape;
  for (int axis = 0; axis < rank(input); ++axis) {
    const bool reduced = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (keeps || !reduced) shape.push_back(reduced ? 1 : input[axis]);
  }
  return shape;
}

// What a reduction makes of integers.
enum class IntegerResult : uint8_t {
  Whole,       // integers give integers
  Extreme,     // the same, but no elements give an infinity
  Fractional,  // integers would need rounding
};

void reduce_with(NodeContext& node, Value (*rule)(const Value&, const Axes&), IntegerResult on_integers) {
  const Value x = node.input(0);
  Axes axes = checked_axes(node.integers("axes", 1), x.rank());
  if (!node.flag("noop_with_empty_axes") && axes.empty()) axes = axis_range(0, x.rank());
  const Shape shape = reduced_shape(node, axes);
  const bool infinite = on_integers == IntegerResult::Extreme && element_count(x.shape()) < element_count(shape);
  if (x.type() != ElementType::Float && (on_integers == IntegerResult::Fractional || infinite)) {
    fail("UNSUPPORTED", "This reduction is not supported on ", type_name(node.type(0)), " of shape ", x.shape(), ".");
  }
  const Value y = reshape(rule(x, axes), shape);
  node.output(node.type(0) == ElementType::Bool ? clamp(y, 0, 1) : y);
}

// 0, 1, 2, ... along one axis of `like`.
Value positions(Value like, int axis) {
  Shape shape(like.rank() - axis, 1);
  shape[0] = like.size(axis);
  return reshape(iota(*like.graph, shape[0]), shape);
}

// The first or last position along an axis at which `hits` is not 0.
Value find_hit(Value hits, int axis, bool last) {
  const Value position = positions(hits, axis);
  return last ? largest(select(hits, position, 0), {axis}) : smallest(select(hits, position, hits.size(axis)), {axis});
}

// The search is done in floats, which every back end is fast at. A longer axis than this is searched as a grid, first
// for the row and then for the column, so that positions stay exact and need no long table.
constexpr int kLongestDirectSearch = 1 << 16;
constexpr int kGridWidth = 4096;

Value to_index(Value position) { return cast(position, ElementType::Int64, true); }

void lower_arg_extreme(NodeContext& node, Value (*extreme)(const Value&, const Axes&)) {
  const Value x = detach(node.input(0));
  const int axis = node.axis(x.rank(), 0);
  const int size = x.size(axis);
  require(size > 0, "The axis must not be empty");
  const bool last = node.flag("select_last_index");
  const Shape shape = reduced_shape(node, {axis});
  // As in NumPy, a NaN wins.
  const Value hits = cast(select(equal(x, x), equal(x, extreme(x, {axis})), 1), ElementType::Float, true);
  if (size <= kLongestDirectSearch)
    return node.output(reshape(to_index(find_hit(hits, axis, last)), shape), ElementType::Int64);

  const int rows = divide_up(size, kGridWidth);
  Shape filler = x.shape();
  filler[axis] = rows * kGridWidth - size;
  const Value grid =
      reshape(concat({hits, filled(node.graph, filler, 0)}, axis),
              {element_count(filler, 0, axis), rows, kGridWidth, element_count(filler, axis + 1, x.rank())});
  const Value row = find_hit(largest(grid, {2}), 1, last);
  const Value column = sum(find_hit(grid, 2, last) * equal(positions(grid, 1), row), {1});
  node.output(reshape(to_index(row) * kGridWidth + to_index(column), shape), ElementType::Int64);
}

template <Value (*kRule)(const Value&, const Axes&), IntegerResult kResult>
constexpr Operator reduction(std::string_view name) {
  return {name, [](NodeContext& n) { reduce_with(n, kRule, kResult); }, "vk", "axes keepdims noop_with_empty_axes"};
}

constexpr auto kReductionOperators = std::to_array<Operator>({
    {"ArgMax", [](NodeContext& n) { lower_arg_extreme(n, largest); }, "v", "axis keepdims select_last_index"},
    {"ArgMin", [](NodeContext& n) { lower_arg_extreme(n, smallest); }, "v", "axis keepdims select_last_index"},
    reduction<l1_norm, IntegerResult::Whole>("ReduceL1"),
    reduction<l2_norm, IntegerResult::Fractional>("ReduceL2"),
    reduction<log_sum, IntegerResult::Fractional>("ReduceLogSum"),
    reduction<log_sum_exp, IntegerResult::Fractional>("ReduceLogSumExp"),
    reduction<largest, IntegerResult::Extreme>("ReduceMax"),
    reduction<mean, IntegerResult::Fractional>("ReduceMean"),
    reduction<smallest, IntegerResult::Extreme>("ReduceMin"),
    reduction<product, IntegerResult::Whole>("ReduceProd"),
    reduction<sum, IntegerResult::Whole>("ReduceSum"),
    reduction<sum_of_squares, IntegerResult::Whole>("ReduceSumSquare"),
});

}  // namespace

std::span<const Operator> reduction_operators() { return kReductionOperators; }

}  // namespace convlet::onnx
