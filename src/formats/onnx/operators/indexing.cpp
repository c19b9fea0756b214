// Operators that pick, drop or repeat elements.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/onnx/node_context.h"
#include "formats/onnx/operators/taps.h"

namespace convlet::onnx {
namespace {

constexpr int kNowhere = -1;

// Position i of the result along `axis` is position sources[i] of `x`, or zeros for kNowhere.
Value pick(Value x, int axis, const std::vector<int>& sources) {
  const int count = static_cast<int>(sources.size());
  const int step = count > 1 ? sources[1] - sources[0] : 1;
  bool evenly_spaced = count > 0 && step != 0;
  Taps taps;
  for (int i = 0; i < count; ++i) {
    evenly_spaced = evenly_spaced && sources[i] != kNowhere && (i == 0 || sources[i] - sources[i - 1] == step);
    if (sources[i] != kNowhere) taps.add(sources[i], 1);
    taps.end_row();
  }
  return evenly_spaced ? slice(x, axis, sources[0], count, step) : resample(x, axis, std::move(taps));
}

std::vector<int> new_sources(int64_t count) {
  check_tap_count(static_cast<double>(count));
  return std::vector<int>(checked_size(count));
}

void lower_gather(NodeContext& node) {
  const Value x = node.input(0);
  const int axis = node.axis(x.rank(), 0);
  const int size = x.size(axis);
  const Shape indices = node.shape(1);
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
  if (!node.operand(1).known) {
    if (size == 0 && element_count(indices) > 0) fail("SHAPE_MISMATCH", "No index lies inside an empty axis.");
    const Value list = reshape(node.input(1), {element_count(indices)});
    return node.output(reshape(emit(node.graph, op::Gather{axis}, {x, list}), shape));
  }
  std::vector<int> sources;
  for (const int64_t index : node.known(1).integers()) {
    if (index < -size || index >= size) {
      fail("SHAPE_MISMATCH", "The index ", index, " lies outside axis ", axis, " of the shape ", x.shape(), ".");
    }
    sources.push_back(static_cast<int>(index < 0 ? index + size : index));
  }
  node.output(reshape(pick(x, axis, sources), shape));
}

void lower_slice(NodeContext& node) {
  Value x = node.input(0);
  const Integers starts = node.integers("starts", 1);
  const Integers ends = node.integers("ends", 2);
  std::vector<int> axes = checked_axes(node.integers("axes", 3), x.rank());
  if (axes.empty()) axes = axis_range(0, std::min(static_cast<int>(starts.size()), x.rank()));
  Integers steps = node.integers("steps", 4);
  if (steps.empty()) steps.assign(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "There must be one start, end and step for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    require(steps[i] != 0, "A step must not be 0");
    const int size = x.size(axes[i]);
    if (size == 0) continue;
    const int step = static_cast<int>(std::clamp<int64_t>(steps[i], -size, size));
    const auto bounded = [&](int64_t position, int least) {
      return static_cast<int>(
          std::clamp<int64_t>(position < 0 ? position + size : position, least, step > 0 ? size : size - 1));
    };
    const int start = bounded(starts[i], 0);
    const int span = bounded(ends[i], step > 0 ? 0 : -1) - start;
    x = slice(x, axes[i], start, std::max((span + step - (step > 0 ? 1 : -1)) / step, 0), step);
  }
  node.output(x);
}

// Where a position outside [0, size) takes its value from.
int padding_source(int position, int size, const std::string& mode) {
  if (mode == "constant") return kNowhere;
  require(size > 0, "An empty axis can only be padded with a constant");
  if (mode == "edge") return std::clamp(position, 0, size - 1);
  const int period = mode == "wrap" ? size : std::max(2 * size - 2, 1);
  const int phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

// `value` is empty for zero.
Value pad_axis(Value x, int axis, int before, int after, const std::string& mode, Value value) {
  // Negative pads crop, before the rest is mirrored or repeated.
  const int cropped = std::max(-before, 0);
  const int size = x.size(axis) - cropped - std::max(-after, 0);
  std::vector<int> sources = new_sources(int64_t{x.size(axis)} + before + after);
  std::vector<float> inside(sources.size());
  for (int i = 0; i < static_cast<int>(sources.size()); ++i) {
    const int position = i - std::max(before, 0);
    const int source = position >= 0 && position < size ? position : padding_source(position, size, mode);
    sources[i] = source == kNowhere ? kNowhere : source + cropped;
    inside[i] = source == kNowhere ? 0 : 1;
  }
  const Value padded = pick(x, axis, sources);
  if (!value || mode != "constant") return padded;
  Shape along(x.rank() - axis, 1);
  along[0] = padded.size(axis);
  return select(cast(constant(*x.graph, along, std::move(inside)), x.type()), padded, value);
}

void lower_pad(NodeContext& node) {
  Value x = node.input(0);
  const std::string mode = node.word("mode", "constant");
  const Integers pads = node.integers("pads", 1);
  const std::vector<int> axes =
      node.has_input(3) ? checked_axes(node.known(3).integers(), x.rank()) : axis_range(0, x.rank());
  require(pads.size() == 2 * axes.size(), "There must be two pads for each axis");
  Value value;
  if (node.has_input(2) && element_count(node.shape(2)) > 0) {
    if (!node.operand(2).known || node.known_number(2) != 0) value = node.scalar_input(2);
  } else if (const float number = node.number("value", 0); number != 0) {
    value = scalar(node.graph, number, x.type());
  }
  const auto amount = [&](size_t i) {
    require(pads[i] >= -kMaxElements, "A negative pad must not be larger than its axis");
    return pads[i] < 0 ? static_cast<int>(pads[i]) : checked_size(pads[i]);
  };
  for (size_t i = 0; i < axes.size(); ++i) {
    const int before = amount(i);
    const int after = amount(axes.size() + i);
    if (before != 0 || after != 0) x = pad_axis(x, axes[i], before, after, mode, value);
  }
  node.output(x);
}

void lower_tile(NodeContext& node) {
  Value x = node.input(0);
  const Integers repeats = node.known(1).integers();
  require(static_cast<int>(repeats.size()) == x.rank(), "There must be one count for each axis");
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    const int size = x.size(axis);
    std::vector<int> sources = new_sources(int64_t{size} * checked_size(repeats[axis]));
    for (int i = 0; i < static_cast<int>(sources.size()); ++i) sources[i] = i % size;
    x = pick(x, axis, sources);
  }
  node.output(x);
}

void lower_expand(NodeContext& node) {
  node.output(broadcast(node.input(0), broadcast_shapes(node.shape(0), checked_shape(node.known(1).integers()))));
}

constexpr auto kIndexingOperators = std::to_array<Operator>({
    {"Expand", lower_expand, "mk"},
    {"Gather", lower_gather, "mv", "axis"},
    {"Pad", lower_pad, "mkmk", "mode=constant|reflect|edge|wrap pads value"},
    {"Slice", lower_slice, "mkkkk", "axes ends starts"},
    {"Tile", lower_tile, "mk"},
});

}  // namespace

std::span<const Operator> indexing_operators() { return kIndexingOperators; }

}  // namespace convlet::onnx
