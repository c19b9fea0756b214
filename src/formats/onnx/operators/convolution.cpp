// Convolution and its transpose.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/onnx/operators/taps.h"
#include "formats/onnx/operators/window.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

Integers read_kernel_shape(NodeContext& node) {
  const Shape weights = node.shape(1);
  require(rank(weights) > 2, "The weights must have at least three axes");
  Integers kernel(weights.begin() + 2, weights.end());
  require(!node.has("kernel_shape") || node.integers("kernel_shape") == kernel, "kernel_shape must match the weights");
  return kernel;
}

int read_groups(NodeContext& node) {
  const int64_t groups = node.integer("group", 1);
  require(groups > 0 && node.shape(1)[0] % groups == 0, "The number of groups must divide the channels");
  return checked_size(groups);
}

// Conv and ConvTranspose both store their weights so that this one transpose gives the primitive's filter.
Value filter_of(Value weights) {
  if (weights.rank() == 4) return transpose(weights, {2, 3, 1, 0});
  return reshape(transpose(weights, {2, 1, 0}), {1, weights.size(2), weights.size(1), weights.size(0)});
}

// For each plane of the result, the plane of the input that reaches it through this tap of the window's depth.
Taps planes_under(const WindowAxis& depth, int tap, bool is_transposed) {
  const int shift = tap * depth.dilation - depth.pad;
  const int count = is_transposed ? depth.input : depth.output;
  check_tap_count(1.0 * count * depth.size);
  Taps taps;
  for (int plane = 0; plane < count; taps.end_row(), ++plane) {
    if (is_transposed && (plane - shift) % depth.stride != 0) continue;
    const int source = is_transposed ? (plane - shift) / depth.stride : plane * depth.stride + shift;
    if (source >= 0 && source < (is_transposed ? depth.output : depth.input)) taps.add(source, 1);
  }
  return taps;
}

// A sum of 2-D convolutions, one for each tap of the window's depth. Gives [n, d, h, w, c].
Value convolve_volume(const NodeContext& node, const Op& op, const WindowAxis& depth) {
  constexpr int kDeepest = 1024;
  if (depth.size > kDeepest) fail("LIMIT_EXCEEDED", "The window passes the limit of ", kDeepest, " planes.");
  const Value x = channels_last(node.input(0));
  const Value filters = transpose(node.input(1), {2, 3, 4, 1, 0});
  Value total;
  for (int tap = 0; tap < depth.size; ++tap) {
    const Value planes = resample(x, 1, planes_under(depth, tap, !std::holds_alternative<op::Conv>(op)));
    const Value filter =
        reshape(slice(filters, 0, tap, 1), {filters.size(1), filters.size(2), filters.size(3), filters.size(4)});
    const Value images =
        emit(node.graph, op,
             {reshape(planes, {element_count(planes.shape(), 0, 2), x.size(2), x.size(3), x.size(4)}), filter});
    const Value part = reshape(images, {x.size(0), planes.size(1), images.size(1), images.size(2), images.size(3)});
    total = total ? total + part : part;
  }
  return total;
}

void convolve(NodeContext& node, const Op& op, const std::vector<PaddedAxis>& axes) {
  const bool is_volume = axes.size() == 3;
  Value image = is_volume ? convolve_volume(node, op, axes[0].window)
                          : emit(node.graph, op, {to_image(node.input(0)), filter_of(node.input(1))});
  if (node.has_input(2)) {
    require(node.shape(2) == Shape{image.size(-1)}, "The bias must have one value for each output channel");
    image = image + node.input(2);
  }
  node.output(is_volume ? channels_first(image) : from_image(image, rank(node.shape(0))));
}

void lower_conv(NodeContext& node) {
  const std::vector<PaddedAxis> axes = read_window(node, read_kernel_shape(node));
  convolve(node, op::Conv{window_of_planes(axes), read_groups(node)}, axes);
}

void lower_conv_transpose(NodeContext& node) {
  std::vector<PaddedAxis> axes = read_window_steps(node, read_kernel_shape(node));
  const std::string padding = node.word("auto_pad", "NOTSET");
  Integers extra = node.integers("output_padding");
  if (extra.empty()) extra.resize(axes.size());
  Integers sizes = node.integers("output_shape");
  if (sizes.size() == axes.size() + 2) sizes.erase(sizes.begin(), sizes.begin() + 2);
  require(extra.size() == axes.size() && (sizes.empty() || sizes.size() == axes.size()),
          "output_padding and output_shape must have one number for each axis of the window");
  for (size_t i = 0; i < axes.size(); ++i) {
    WindowAxis& axis = axes[i].window;
    // The window is that of the convolution which takes the result back to the input.
    axis.output = axis.input;
    const int64_t full = checked_size(axis.span(axis.output) + checked_size(extra[i]));
    if (sizes.empty() && !padding.starts_with("SAME")) {
      axis.input = checked_size(full - axis.pad - axes[i].trailing_pad);
      continue;
    }
    // As in ONNX's shape inference, SAME padding only ever crops.
    axis.input = checked_size(sizes.empty() ? std::min(int64_t{axis.output} * axis.stride, full) : sizes[i]);
    const int total = checked_size(std::max<int64_t>(full - axis.input, 0));
    axis.pad = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
  }
  const int groups = read_groups(node);
  checked_size(int64_t{node.shape(1)[1]} * groups);
  convolve(node, op::ConvInputGradient{window_of_planes(axes), groups}, axes);
}

constexpr auto kConvolutionOperators = std::to_array<Operator>({
    {"Conv", lower_conv, "vvv", "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides",
     volume_obstacle},
    {"ConvTranspose", lower_conv_transpose, "vvv",
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape output_padding output_shape pads "
     "strides",
     volume_obstacle},
});

}  // namespace

std::span<const Operator> convolution_operators() { return kConvolutionOperators; }

}  // namespace convlet::onnx
