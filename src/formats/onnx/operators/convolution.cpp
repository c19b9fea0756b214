// Convolution and its transpose.
#include <algorithm>
#include <array>
#include <utility>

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

void convolve(NodeContext& node, Op op) {
  Value image = emit(node.graph, std::move(op), {to_image(node.input(0)), filter_of(node.input(1))});
  if (node.has_input(2)) {
    require(node.shape(2) == Shape{image.size(3)}, "The bias must have one value for each output channel");
    image = image + node.input(2);
  }
  node.output(from_image(image, rank(node.shape(0))));
}

void lower_conv(NodeContext& node) {
  const Window window = planar_window(read_window(node, read_kernel_shape(node)));
  convolve(node, op::Conv{window, read_groups(node)});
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
  convolve(node, op::ConvInputGradient{planar_window(axes), groups});
}

constexpr auto kConvolutionOperators = std::to_array<Operator>({
    {"Conv", lower_conv, "vvv", "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides",
     planar_obstacle},
    {"ConvTranspose", lower_conv_transpose, "vvv",
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape output_padding output_shape pads "
     "strides",
     planar_obstacle},
});

}  // namespace

std::span<const Operator> convolution_operators() { return kConvolutionOperators; }

}  // namespace convlet::onnx
