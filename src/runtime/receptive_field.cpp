// Each position on each axis of a value has the span of input positions that the elements there depend on. An
// element's own span lies within those of all its coordinates, so the image's axis can be followed through transposes
// and reshapes, as in a pixel shuffle, without a span for every element.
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

struct Field {
  std::vector<AxisSpans> axes;
  Span whole;
};

Field uniform(const Shape& shape, Span whole) {
  Field field{{}, whole};
  for (const int size : shape) field.axes.emplace_back(size, whole);
  return field;
}

// Makes each element of `field` depend on the element of `other` that broadcasts to it.
void cover_broadcast(Field& field, const Field& other) {
  field.whole.cover(other.whole);
  const auto missing = std::ssize(field.axes) - std::ssize(other.axes);
  for (int axis = 0; axis < std::ssize(field.axes); ++axis) {
    AxisSpans& spans = field.axes[axis];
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
AxisSpans reshaped_axis(const Field& field, int64_t size, int64_t step) {
  // Only the axes that share a stretch of the flat index with this one tell its positions apart.
  struct Source {
    const AxisSpans* spans;
    int64_t step;
  };
  std::vector<Source> sources;
  int64_t unit = step;
  int64_t period = size * step;
  int64_t inner = 1;
  for (auto axis = field.axes.rbegin(); axis != field.axes.rend(); inner *= std::ssize(*axis++)) {
    const int64_t outer = inner * std::ssize(*axis);
    if (outer <= step || inner >= size * step) continue;
    sources.push_back({&*axis, inner});
    unit = std::gcd(unit, inner);
    period = std::lcm(period, outer);
  }
  AxisSpans result(size);
  for (int64_t flat = 0; flat < period; flat += unit) {
    Span span = field.whole;
    for (const Source& source : sources)
      span.keep_within((*source.spans)[flat / source.step % std::ssize(*source.spans)]);
    result[flat / step % size].cover(span);
  }
  return result;
}

// Gives a node's field from its inputs'. What has no rule of its own depends on all that its inputs depend on.
struct Rule {
  std::vector<const Field*> in;
  Shape shape;

  template <class Other>
  Field operator()(const Other& /*op*/) const {
    Span whole;
    for (const Field* field : in) whole.cover(field->whole);
    return uniform(shape, whole);
  }

  Field broadcast_to(const Shape& target) const {
    Field field = uniform(target, {});
    for (const Field* other : in) cover_broadcast(field, *other);
    return field;
  }

  // A filter, an epilogue's operand and the like are constants as a rule. If not, they count as a whole.
  Field with_other_inputs(Field field) const {
    for (size_t i = 1; i < in.size(); ++i) cover_broadcast(field, {{}, in[i]->whole});
    return field;
  }

  Field windowed(const Window& window, bool transposed) const {
    Field field = uniform(shape, in[0]->whole);
    field.axes[1] = slide(in[0]->axes[1], window.y, transposed);
    field.axes[2] = slide(in[0]->axes[2], window.x, transposed);
    return with_other_inputs(field);
  }

  Field operator()(const op::Map& /*op*/) const { return broadcast_to(shape); }
  Field operator()(const op::Cast& /*op*/) const { return *in[0]; }
  Field operator()(const op::Conv& op) const { return windowed(op.window, false); }
  Field operator()(const op::ConvInputGradient& op) const { return windowed(op.window, true); }
  Field operator()(const op::MaxPool& op) const { return windowed(op.window, false); }

  Field operator()(const op::MatMul& op) const {
    Field field = uniform(shape, in[0]->whole);
    const int rows = rank(shape) - 2;
    if (rows > 0) field.axes[0] = in[0]->axes[0];
    field.axes[rows] = in[0]->axes[op.transpose_a ? rows + 1 : rows];
    return with_other_inputs(field);
  }

  Field operator()(const op::Reduce& op) const {
    Field field = broadcast_to(op.shape);
    for (int axis = op.first; axis < op.last; ++axis) field.axes[axis] = {field.whole};
    return field;
  }

  Field operator()(const op::Resample& op) const {
    Field field = *in[0];
    AxisSpans& spans = field.axes[op.axis] = AxisSpans(op.taps->rows());
    for (int row = 0; row < op.taps->rows(); ++row) {
      for (int k = op.taps->starts[row]; k < op.taps->starts[row + 1]; ++k) {
        spans[row].cover(in[0]->axes[op.axis][op.taps->sources[k]]);
      }
    }
    return field;
  }

  Field operator()(const op::Slice& op) const {
    Field field = *in[0];
    field.axes[op.axis].resize(op.count);
    for (int i = 0; i < op.count; ++i) field.axes[op.axis][i] = in[0]->axes[op.axis][op.start + i * op.step];
    return field;
  }

  Field operator()(const op::Concat& op) const {
    Field field = broadcast_to(shape);
    AxisSpans& joined = field.axes[op.axis] = {};
    for (const Field* part : in) joined.insert(joined.end(), part->axes[op.axis].begin(), part->axes[op.axis].end());
    return field;
  }

  Field operator()(const op::Reshape& /*op*/) const {
    Field field = uniform(shape, in[0]->whole);
    if (field.whole.is_empty() || element_count(shape) == 0) return field;
    for (int axis = 0; axis < rank(shape); ++axis) {
      if (shape[axis] > 1)
        field.axes[axis] = reshaped_axis(*in[0], shape[axis], element_count(shape, axis + 1, rank(shape)));
    }
    return field;
  }

  Field operator()(const op::Transpose& op) const {
    Field field{{}, in[0]->whole};
    for (const int axis : op.permutation) field.axes.push_back(in[0]->axes[axis]);
    return field;
  }
};

// Widens `stride` to the steps between neighbours whose spans the image's edges have not cut short.
int common_stride(int stride, const Field& field, int size) {
  const auto is_inner = [&](const Span& span) { return !span.is_empty() && span.first > 0 && span.last < size - 1; };
  for (const AxisSpans& spans : field.axes) {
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
  std::vector<Field> fields(graph.value_count());
  ReceptiveField result;
  for (const Node& node : graph.nodes()) {
    Rule rule{{}, graph.shape(node.outputs[0])};
    for (const ValueId value : node.inputs) rule.in.push_back(&fields[value]);
    Field field = std::visit(rule, node.op);
    if (node.outputs[0] == input) {
      field = uniform(rule.shape, {0, size - 1});
      for (int i = 0; i < size; ++i) field.axes[axis][i] = {i, i};
    }
    result.stride = common_stride(result.stride, field, size);
    for (const ValueId value : node.outputs)
      fields[value] = graph.shape(value) == rule.shape ? field : uniform(graph.shape(value), field.whole);
  }

  const AxisSpans& spans = fields[output].axes.at(axis);
  for (int i = 0; i < std::ssize(spans); ++i) {
    const auto place = static_cast<int>(int64_t{i} * size / std::ssize(spans));
    if (!spans[i].is_empty()) result.reach = std::max({result.reach, place - spans[i].first, spans[i].last - place});
  }
  return result;
}

}  // namespace convlet
