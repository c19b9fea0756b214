#include "formats/onnx/operators/window.h"

#include <algorithm>

#include "graph/error.h"
#include "graph/rounding.h"

namespace convlet::onnx {
namespace {

constexpr const char* kOnlyPlanar = "windows over more than two axes are not supported";
constexpr const char* kOnlyVolumes = "windows over more than three axes are not supported";
// A pool keeps the number of its winning tap in a float.
constexpr int kMaxWindowTaps = kLargestExactFloat;

std::vector<int> read_list(NodeContext& node, const char* name, size_t length, int least) {
  Integers values = node.integers(name);
  if (values.empty()) values.assign(length, least);
  if (values.size() != length || *std::min_element(values.begin(), values.end()) < least) {
    fail("INVALID_MODEL", "The attribute \"", name, "\" must hold ", length, " numbers of at least ", least, ".");
  }
  std::vector<int> list;
  for (const int64_t value : values) list.push_back(checked_size(value));
  return list;
}

}  // namespace

std::vector<PaddedAxis> read_window_steps(NodeContext& node, const Integers& kernel) {
  const Shape shape = node.shape(0);
  const size_t count = kernel.size();
  if (count == 0 || shape.size() != count + 2) {
    fail("SHAPE_MISMATCH", "A window over ", count, " axes does not fit an input of shape ", shape,
         ", which must also have a batch and channels. Ranks ", count + 2, " and ", rank(shape), " differ.");
  }
  const std::vector<int> strides = read_list(node, "strides", count, 1);
  const std::vector<int> dilations = read_list(node, "dilations", count, 1);
  const std::vector<int> pads = read_list(node, "pads", 2 * count, 0);
  require(node.word("auto_pad", "NOTSET") == "NOTSET" || *std::max_element(pads.begin(), pads.end()) == 0,
          "Only one of auto_pad and pads may be set");
  std::vector<PaddedAxis> axes;
  int64_t taps = 1;
  for (size_t i = 0; i < count; ++i) {
    require(kernel[i] > 0, "The window must not be empty");
    taps *= checked_size(kernel[i]);
    if (taps > kMaxWindowTaps) fail("LIMIT_EXCEEDED", "The window passes the limit of ", kMaxWindowTaps, " positions.");
    axes.push_back({{static_cast<int>(kernel[i]), strides[i], dilations[i], pads[i], shape[i + 2]}, pads[count + i]});
    checked_size(axes.back().window.span());
  }
  return axes;
}

std::vector<PaddedAxis> read_window(NodeContext& node, const Integers& kernel, bool ceil_mode) {
  std::vector<PaddedAxis> axes = read_window_steps(node, kernel);
  const std::string padding = node.word("auto_pad", "NOTSET");
  for (auto& [axis, trailing_pad] : axes) {
    if (padding.starts_with("SAME")) {
      axis.output = divide_up(axis.input, axis.stride);
      const int total = checked_size(std::max<int64_t>(axis.span(axis.output) - axis.input, 0));
      axis.pad = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
      trailing_pad = total - axis.pad;
      continue;
    }
    const int padded = checked_size(int64_t{axis.input} + axis.pad + trailing_pad);
    const int64_t room = padded - axis.span() + (ceil_mode ? axis.stride - 1 : 0);
    if (room < 0) {
      fail("SHAPE_MISMATCH", "The window spans ", axis.span(), " positions, but the input of shape ", node.shape(0),
           " has only ", padded, " with its padding. Use a larger input.");
    }
    axis.output = static_cast<int>(room / axis.stride) + 1;
    // Rounding up never adds a window that starts past the input.
    if (ceil_mode && (axis.output - 1) * axis.stride >= axis.input + axis.pad) --axis.output;
  }
  return axes;
}

Window planar_window(const std::vector<PaddedAxis>& axes) {
  if (axes.size() > 2) fail("UNSUPPORTED", kOnlyPlanar, ".");
  return {axes.size() == 2 ? axes[0].window : WindowAxis(), axes.back().window};
}

std::string planar_obstacle(const Node& node) {
  const auto* kernel = node.attribute<Integers>("kernel_shape");
  return kernel != nullptr && kernel->size() > 2 ? kOnlyPlanar : "";
}

Window window_of_planes(const std::vector<PaddedAxis>& axes) {
  if (axes.size() > 3) fail("UNSUPPORTED", kOnlyVolumes, ".");
  if (axes.size() == 3) return {axes[1].window, axes[2].window};
  return planar_window(axes);
}

std::string volume_obstacle(const Node& node) {
  const auto* kernel = node.attribute<Integers>("kernel_shape");
  return kernel != nullptr && kernel->size() > 3 ? kOnlyVolumes : "";
}

Value to_image(Value x) {
  return x.rank() == 4 ? channels_last(x) : reshape(channels_last(x), {x.size(0), 1, x.size(2), x.size(1)});
}

Value from_image(Value image, int rank) {
  return channels_first(rank == 4 ? image : reshape(image, {image.size(0), image.size(2), image.size(3)}));
}

}  // namespace convlet::onnx
