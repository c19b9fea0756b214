// Convolutions and pools.
#include <algorithm>
#include <utility>

#include "graph/error.h"
#include "train/layers/family.h"

namespace convlet::layers {
namespace {

Integers integers(const Pair& pair) { return {pair[0], pair[1]}; }

struct LayerWindow {
  Pair size;
  Pair strides;
  Pair dilation;
  bool same_padding;
  Margins padding;

  LayerWindow(const LayerSpec& layer, Pair size, Pair usual_strides)
      : size(size),
        strides(layer.pair("strides", usual_strides)),
        dilation(layer.pair("dilationRate", {1, 1})),
        same_padding(layer.word("padding", "valid") == "same"),
        padding(layer.margins("padding")) {}

  int64_t reach(int axis) const { return int64_t{size[axis] - 1} * dilation[axis] + 1; }
};

LayerWindow kernel_window(const LayerSpec& layer) { return {layer, layer.pair("kernelSize", {1, 1}), {1, 1}}; }

// The attributes of a window that slides over `shape`, whose height and width become the result's.
Attributes slide(const LayerWindow& window, Shape& shape) {
  Integers pads(4);
  bool pads_are_known = true;
  for (int axis = 0; axis < 2; ++axis) {
    const int size = shape[axis];
    const int stride = window.strides[axis];
    pads[axis] = window.padding.before[axis];
    pads[axis + 2] = window.padding.after[axis];
    if (window.same_padding) {
      pads_are_known = pads_are_known && (size != LayerTensor::kFree || stride == 1);
      const int last_step = size == LayerTensor::kFree ? 1 : (size - 1) % stride + 1;
      const int64_t total = std::max<int64_t>(window.reach(axis) - last_step, 0);
      pads[axis] = total / 2;
      pads[axis + 2] = total - total / 2;
    }
    if (size == LayerTensor::kFree) continue;
    const int64_t padded = size + pads[axis] + pads[axis + 2];
    if (padded < window.reach(axis)) {
      fail("SHAPE_MISMATCH", "Its window spans a ", kAxisNames[axis], " of ", window.reach(axis),
           ", but its input has only ", padded, ". Use a smaller window, padding: 'same', or fewer pools before it.");
    }
    shape[axis] = checked_size((padded - window.reach(axis)) / stride + 1);
  }
  Attributes attributes{{"kernel_shape", integers(window.size)}, {"strides", integers(window.strides)}};
  if (pads_are_known) {
    attributes["pads"] = pads;
  } else {
    attributes["auto_pad"] = std::string("SAME_UPPER");
  }
  return attributes;
}

void require_groups(int channels, int filters, int groups) {
  if (channels % groups != 0 || filters % groups != 0) {
    fail("SHAPE_MISMATCH", "Its ", groups, " groups must divide both its ", channels, " input channels and its ",
         filters, " filters.");
  }
}

// `filter` is the first two axes of the ONNX weight.
std::string write_convolution(LayerWriter& out, const char* op_type, const LayerSpec& layer, const std::string& input,
                              Pair filter, int filters, int groups, Attributes attributes) {
  const LayerWindow window = kernel_window(layer);
  const double taps = static_cast<double>(window.size[0]) * window.size[1];
  const int read_channels = layer.type == "conv2dTranspose" ? filter[0] / groups : filter[1];
  const Shape shape{filter[0], filter[1], window.size[0], window.size[1]};
  std::vector<std::string> inputs{
      input, out.kernel(layer, shape, taps * read_channels, taps * (filter[0] + filter[1] - read_channels))};
  if (layer.flag("useBias", true)) inputs.push_back(out.weights("bias", filters, 0));
  attributes["dilations"] = integers(window.dilation);
  attributes["group"] = int64_t{groups};
  return out.main_node(op_type, std::move(inputs), std::move(attributes));
}

LayerTensor convolution(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = image_input(in);
  const int channels = shape[2];
  const bool depthwise = layer.type == "depthwiseConv2d";
  const int groups = depthwise ? channels : layer.integer("groups", 1);
  shape[2] =
      depthwise ? checked_size(int64_t{channels} * layer.integer("depthMultiplier", 1)) : layer.integer("filters", 0);
  require_groups(channels, shape[2], groups);
  Attributes attributes = slide(kernel_window(layer), shape);
  return {write_convolution(out, "Conv", layer, tensor, {shape[2], channels / groups}, shape[2], groups,
                            std::move(attributes)),
          shape};
}

// With 'same' padding the result is the input's size times the stride, as in Keras.
LayerTensor transposed_convolution(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = image_input(in);
  const LayerWindow window = kernel_window(layer);
  const int filters = layer.integer("filters", 0);
  const int groups = layer.integer("groups", 1);
  const int channels = std::exchange(shape[2], filters);
  require_groups(channels, filters, groups);
  Integers pads{window.padding.before[0], window.padding.before[1], window.padding.after[0], window.padding.after[1]};
  Integers extra = integers(layer.pair("outputPadding", {}));
  for (int axis = 0; axis < 2; ++axis) {
    if (window.same_padding) {
      const int64_t excess = window.reach(axis) - window.strides[axis];
      pads[axis] = std::max<int64_t>(excess, 0) / 2;
      pads[axis + 2] = std::max<int64_t>(excess, 0) - pads[axis];
      extra[axis] = std::max<int64_t>(-excess, 0);
    }
    if (shape[axis] == LayerTensor::kFree) continue;
    const int64_t size = int64_t{shape[axis] - 1} * window.strides[axis] + window.reach(axis) + extra[axis] -
                         pads[axis] - pads[axis + 2];
    if (size < 1) fail("SHAPE_MISMATCH", "Its padding leaves nothing of the result's ", kAxisNames[axis], ".");
    shape[axis] = checked_size(size);
  }
  Attributes attributes{{"kernel_shape", integers(window.size)},
                        {"strides", integers(window.strides)},
                        {"pads", pads},
                        {"output_padding", extra}};
  return {write_convolution(out, "ConvTranspose", layer, tensor, {channels, filters / groups}, filters, groups,
                            std::move(attributes)),
          shape};
}

LayerTensor pool(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = image_input(in);
  const Pair size = layer.pair("poolSize", {2, 2});
  const LayerWindow window(layer, size, size);
  for (int axis = 0; axis < 2; ++axis) {
    if (std::max(window.padding.before[axis], window.padding.after[axis]) >= window.size[axis]) {
      fail("INVALID_OPTION", "Its padding must be smaller than its poolSize.");
    }
  }
  Attributes attributes = slide(window, shape);
  return {out.main_node(layer.type == "maxPool2d" ? "MaxPool" : "AveragePool", {tensor}, std::move(attributes)), shape};
}

LayerTensor global_pool(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  const auto& [tensor, shape] = image_input(in);
  const std::string pooled =
      out.main_node(layer.type == "globalMaxPool2d" ? "GlobalMaxPool" : "GlobalAveragePool", {tensor});
  if (layer.flag("keepDims", false)) return {pooled, {1, 1, shape[2]}};
  return {out.node("Flatten", {pooled}), {shape[2]}};
}

constexpr auto kWindowTypes = std::to_array<LayerType>({
    {"conv2d", convolution},
    {"depthwiseConv2d", convolution},
    {"conv2dTranspose", transposed_convolution},
    {"maxPool2d", pool},
    {"averagePool2d", pool},
    {"globalAveragePool2d", global_pool},
    {"globalMaxPool2d", global_pool},
});

}  // namespace

std::span<const LayerType> window_types() { return kWindowTypes; }

}  // namespace convlet::layers
