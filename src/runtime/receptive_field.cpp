// For each position along each axis of a value, this tracks the span of input positions that the elements there depend
// on. An element depends only on the intersection of the spans of its coordinates. So the image's axis can be followed
// through transposes and reshapes, as in a pixel shuffle, without keeping a span for every element.
#include "runtime/receptive_field.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace convlet {
namespace {

constexpr int kLargestStride = 1 << 12;

struct Span {
  int first = std::numeric_limits<int>::max();
  int last = -1;

  bool is_empty() const { return last < first; }
  void cover(const Span& other) {
    if (!other.is_empty()) *this = {std::min(first, other.first), std::max(last, other.last)};
  }
  void keep_within(const Span& other) { *this = {std::max(first, other.first), std::min(last, other.last)}; }
};

using AxisSpans = std::vector<Span>;

struct Dependencies {
  std::vector<AxisSpans> axes;
  Span whole;  // covers the spans of all elements
};

Dependencies uniform(const Shape& shape, Span whole) {
  Dependencies dependencies{{}, whole};
  for (const int size : shape) dependencies.axes.emplace_back(size, whole);
  return dependencies;
}

// Makes each element of `dependencies` depend on the element of `other` that broadcasts to it.
void cover_broadcast(Dependencies& dependencies, const Dependencies& other) {
  dependencies.whole.cover(other.whole);
  const auto missing = std::ssize(dependencies.axes) - std::ssize(other.axes);
  for (int axis = 0; axis < std::ssize(dependencies.axes); ++axis) {
    AxisSpans& spans = dependencies.axes[axis];
    const bool is_stretched = axis < missing || other.axes[axis - missing].size() != spans.size();
    for (size_t i = 0; i < spans.size(); ++i)
      spans[i].cover(is_stretched ? other.whole : other.axes[axis - missing][i]);
  }
}

AxisSpans slide(const AxisSpans& spans, const WindowAxis& window, bool transposed) {
  AxisSpans result(transposed ? window.input : window.output);
  for (int output = 0; output < window.output; ++output) {
    for (int tap = 0; tap < window.size; ++tap) {
      const int input = output * window.stride + tap * window.dilation - window.pad;
      if (input >= 0 && input < window.input)
        result[transposed ? input : output].cover(spans[transposed ? output : input]);
    }
  }
  return result;
}

// The spans of a reshaped value's axis of `size` positions, `step` elements apart.
AxisSpans reshaped_axis(const Dependencies& dependencies, int64_t size, int64_t step) {
  // Only the axes that share a stretch of the flat index with this one tell its positions apart.
  struct SourceAxis {
    const AxisSpans* spans;
    int64_t step;
  };
  std::vector<SourceAxis> sources;
  int64_t unit = step;
  int64_t period = size * step;
  int64_t inner = 1;
  for (auto axis = dependencies.axes.rbegin(); axis != dependencies.axes.rend(); inner *= std::ssize(*axis++)) {
    const int64_t outer = inner * std::ssize(*axis);
    if (outer <= step || inner >= size * step) continue;
    sources.push_back({&*axis, inner});
    unit = std::gcd(unit, inner);
    period = std::lcm(period, outer);
  }
  AxisSpans result(size);
  for (int64_t flat = 0; flat < period; flat += unit) {
    Span span = dependencies.whole;
    for (const SourceAxis& source : sources)
      span.keep_within((*source.spans)[flat / source.step % std::ssize(*source.spans)]);
    result[flat / step % size].cover(span);
  }
  return result;
}

// Gives a node's dependencies from those of its inputs. By default, each element depends on all of every input.
struct DependencyRule {
  std::vector<const Dependencies*> in;
  Shape shape;

  template <class Other>
  Dependencies operator()(const Other& /*op*/) const {
    Span whole;
    for (const Dependencies* dependencies : in) whole.cover(dependencies->whole);
    return uniform(shape, whole);
  }

  Dependencies broadcast_to(const Shape& target) const {
    Dependencies dependencies = uniform(target, {});
    for (const Dependencies* other : in) cover_broadcast(dependencies, *other);
    return dependencies;
  }

  // A filter, an epilogue's operand and the like are usually constants. If not, each element depends on all of them.
  Dependencies with_other_inputs(Dependencies dependencies) const {
    for (size_t i = 1; i < in.size(); ++i) cover_broadcast(dependencies, {{}, in[i]->whole});
    return dependencies;
  }

  Dependencies windowed(const Window& window, bool transposed) const {
    Dependencies dependencies = uniform(shape, in[0]->whole);
    dependencies.axes[1] = slide(in[0]->axes[1], window.y, transposed);
    dependencies.axes[2] = slide(in[0]->axes[2], window.x, transposed);
    return with_other_inputs(dependencies);
  }

  Dependencies operator()(const op::Map& /*op*/) const { return broadcast_to(shape); }
  Dependencies operator()(const op::Cast& /*op*/) const { return *in[0]; }
  Dependencies operator()(const op::Conv& op) const { return windowed(op.window, false); }
  Dependencies operator()(const op::ConvInputGradient& op) const { return windowed(op.window, true); }
  Dependencies operator()(const op::MaxPool& op) const { return windowed(op.window, false); }

  Dependencies operator()(const op::MatMul& op) const {
    Dependencies dependencies = uniform(shape, in[0]->whole);
    const int rows = rank(shape) - 2;
    if (rows > 0) dependencies.axes[0] = in[0]->axes[0];
    dependencies.axes[rows] = in[0]->axes[op.transpose_a ? rows + 1 : rows];
    return with_other_inputs(dependencies);
  }

  Dependencies operator()(const op::Reduce& op) const {
    Dependencies dependencies = broadcast_to(op.shape);
    for (int axis = op.first; axis < op.last; ++axis) dependencies.axes[axis] = {dependencies.whole};
    return dependencies;
  }

  Dependencies operator()(const op::Resample& op) const {
    Dependencies dependencies = *in[0];
    AxisSpans& spans = dependencies.axes[op.axis] = AxisSpans(op.taps->rows());
    for (int row = 0; row < op.taps->rows(); ++row) {
      for (int k = op.taps->starts[row]; k < op.taps->starts[row + 1]; ++k) {
        spans[row].cover(in[0]->axes[op.axis][op.taps->sources[k]]);
      }
    }
    return dependencies;
  }

  Dependencies operator()(const op::Slice& op) const {
    Dependencies dependencies = *in[0];
    dependencies.axes[op.axis].resize(op.count);
    for (int i = 0; i < op.count; ++i) dependencies.axes[op.axis][i] = in[0]->axes[op.axis][op.start + i * op.step];
    return dependencies;
  }

  Dependencies operator()(const op::Concat& op) const {
    Dependencies dependencies = broadcast_to(shape);
    AxisSpans& joined = dependencies.axes[op.axis] = {};
    for (const Dependencies* part : in)
      joined.insert(joined.end(), part->axes[op.axis].begin(), part->axes[op.axis].end());
    return dependencies;
  }

  Dependencies operator()(const op::Reshape& /*op*/) const {
    Dependencies dependencies = uniform(shape, in[0]->whole);
    if (dependencies.whole.is_empty() || element_count(shape) == 0) return dependencies;
    for (int axis = 0; axis < rank(shape); ++axis) {
      if (shape[axis] > 1)
        dependencies.axes[axis] = reshaped_axis(*in[0], shape[axis], element_count(shape, axis + 1, rank(shape)));
    }
    return dependencies;
  }

  Dependencies operator()(const op::Transpose& op) const {
    Dependencies dependencies{{}, in[0]->whole};
    for (const int axis : op.permutation) dependencies.axes.push_back(in[0]->axes[axis]);
    return dependencies;
  }
};

// Widens `stride` to the steps between neighbours whose spans the image's edges have not cut short.
int common_stride(int stride, const Dependencies& dependencies, int size) {
  const auto is_inner = [&](const Span& span) { return !span.is_empty() && span.first > 0 && span.last < size - 1; };
  for (const AxisSpans& spans : dependencies.axes) {
    for (size_t i = 1; i < spans.size(); ++i) {
      if (!is_inner(spans[i - 1]) || !is_inner(spans[i]) || spans[i].first <= spans[i - 1].first) continue;
      const int64_t step = spans[i].first - spans[i - 1].first;
      stride = static_cast<int>(std::min<int64_t>(std::lcm<int64_t>(stride, step), kLargestStride));
    }
  }
  return stride;
}

}  // namespace

ReceptiveField receptive_field(const Graph& graph, ValueId output, int axis) {
  const ValueId input = graph.inputs.at(0);
  const int size = graph.shape(input).at(axis);
  std::vector<Dependencies> by_value(graph.value_count());
  ReceptiveField result;
  for (const Node& node : graph.nodes()) {
    DependencyRule rule{{}, graph.shape(node.outputs[0])};
    for (const ValueId value : node.inputs) rule.in.push_back(&by_value[value]);
    Dependencies dependencies = std::visit(rule, node.op);
    if (node.outputs[0] == input) {
      dependencies = uniform(rule.shape, {0, size - 1});
      for (int i = 0; i < size; ++i) dependencies.axes[axis][i] = {i, i};
    }
    result.stride = common_stride(result.stride, dependencies, size);
    for (const ValueId value : node.outputs)
      by_value[value] =
          graph.shape(value) == rule.shape ? dependencies : uniform(graph.shape(value), dependencies.whole);
  }

  const AxisSpans& spans = by_value[output].axes.at(axis);
  for (int i = 0; i < std::ssize(spans); ++i) {
    const auto place = static_cast<int>(int64_t{i} * size / std::ssize(spans));
    if (!spans[i].is_empty()) result.reach = std::max({result.reach, place - spans[i].first, spans[i].last - place});
  }
  return result;
}

}  // namespace convlet
