// Pooling, over a sliding window or over the whole image.
#include <array>
#include <utility>

#include "formats/onnx/operators/taps.h"
#include "formats/onnx/operators/window.h"

namespace convlet::onnx {
namespace {

std::vector<PaddedAxis> read_pool(NodeContext& node) {
  return read_window(node, node.integers("kernel_shape"), node.flag("ceil_mode"));
}

// Turns the winning taps, [n, h, w, c] in Int64, into positions in the flattened input.
Value winner_positions(Value taps, const Window& window, bool column_major) {
  Graph& graph = *taps.graph;
  const auto position = [&](const WindowAxis& axis, Value tap, const Shape& along) {
    return reshape(iota(graph, axis.output, taps.type()), along) * axis.stride + tap * axis.dilation - axis.pad;
  };
  const Value tap_y = taps / window.x.size;
  const Value y = position(window.y, tap_y, {window.y.output, 1, 1});
  const Value x = position(window.x, taps - tap_y * window.x.size, {window.x.output, 1});
  const Value plane =
      reshape(iota(graph, taps.size(0) * taps.size(3), taps.type()), {taps.size(0), 1, 1, taps.size(3)});
  return plane * (window.y.input * window.x.input) + (column_major ? x * window.y.input + y : y * window.x.input + x);
}

struct Pooled {
  Value largest;
  Value positions;  // if the node asks for them
};

Pooled pool_planes(const NodeContext& node, const Value& x, const Window& window, bool column_major) {
  const Value largest = emit(node.graph, op::MaxPool{window, node.has_output(1)}, {to_image(x)});
  if (!node.has_output(1)) return {from_image(largest, x.rank())};
  if (element_count(x.shape()) == 0) fail("UNSUPPORTED", "The indices of an empty input are not supported.");
  const Value taps = cast({&node.graph, largest.id + 1}, ElementType::Int64, true);
  return {from_image(largest, x.rank()), from_image(winner_positions(taps, window, column_major), x.rank())};
}

// The largest in a box is the largest of its planes' largest.
Pooled pool_volume(const NodeContext& node, const Value& x, const WindowAxis& depth, const Window& window) {
  const Shape stacked{x.size(0), element_count(x.shape(), 1, 3), x.size(3), x.size(4)};
  const Pooled planes = pool_planes(node, reshape(x, stacked), window, false);
  const int area = element_count(planes.largest.shape(), 2, 4);
  const Value columns = reshape(planes.largest, {x.size(0), x.size(1), x.size(2), area});
  const Pooled boxes = pool_planes(node, columns, {depth, {.input = area, .output = area}}, false);
  const Shape shape{x.size(0), x.size(1), depth.output, window.y.output, window.x.output};
  if (!boxes.positions) return {reshape(boxes.largest, shape)};
  const auto flat = [](const Value& value) { return reshape(value, {element_count(value.shape())}); };
  const Value positions = emit(node.graph, op::Gather{}, {flat(planes.positions), flat(boxes.positions)});
  return {reshape(boxes.largest, shape), reshape(positions, shape)};
}

void lower_max_pool(NodeContext& node) {
  const std::vector<PaddedAxis> axes = read_pool(node);
  const Window window = window_of_planes(axes);
  const bool is_volume = axes.size() == 3;
  const bool column_major = node.flag("storage_order") && node.has_output(1);
  if (is_volume && column_major) fail("UNSUPPORTED", "storage_order 1 is not supported over three axes.");
  // ONNX pools integers of 8 bits, which floats hold exactly.
  require(is_floating(node.type(0)) || element_size(node.type(0)) == 1, "The input must be floats or 8-bit integers");
  const Value x = cast(node.input(0), ElementType::Float);
  const Pooled pooled =
      is_volume ? pool_volume(node, x, axes[0].window, window) : pool_planes(node, x, window, column_major);
  node.output(cast(pooled.largest, computed_type(node.type(0)), true));
  if (pooled.positions) node.output(pooled.positions, ElementType::Int64);
}

Taps averaging_taps(const PaddedAxis& padded, bool counts_padding) {
  const WindowAxis& axis = padded.window;
  check_tap_count(static_cast<double>(axis.output) * axis.size);
  Taps taps;
  for (int output = 0; output < axis.output; ++output) {
    int count = 0;
    for (int tap = 0; tap < axis.size; ++tap) {
      const int position = output * axis.stride + tap * axis.dilation - axis.pad;
      const bool inside = position >= 0 && position < axis.input;
      if (inside) taps.sources.push_back(position);
      // What ceil_mode adds past the padding never counts.
      if (inside || (counts_padding && position < axis.input + padded.trailing_pad)) ++count;
    }
    if (count > 0) taps.weights.resize(taps.sources.size(), 1.0F / static_cast<float>(count));
    taps.end_row();
  }
  return taps;
}

// The mean over a box is the mean along each of its axes in turn.
void lower_average_pool(NodeContext& node) {
  const bool counts_padding = node.flag("count_include_pad");
  Value x = node.input(0);
  int axis = 2;
  for (const PaddedAxis& padded : read_pool(node)) x = resample(x, axis++, averaging_taps(padded, counts_padding));
  node.output(x);
}

std::vector<int> spatial_axes(const NodeContext& node) { return axis_range(2, rank(node.shape(0))); }

constexpr auto kPoolingOperators = std::to_array<Operator>({
    {"AveragePool", lower_average_pool, "v",
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode count_include_pad dilations kernel_shape pads strides"},
    {"GlobalAveragePool", [](NodeContext& n) { n.output(mean(n.input(0), spatial_axes(n))); }},
    {"GlobalMaxPool", [](NodeContext& n) { n.output(reduce(op::Reduction::Max, n.input(0), spatial_axes(n))); }},
    {"MaxPool", lower_max_pool, "v",
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER ceil_mode dilations kernel_shape pads storage_order strides",
     volume_obstacle},
});

}  // namespace

std::span<const Operator> pooling_operators() { return kPoolingOperators; }

}  // namespace convlet::onnx
