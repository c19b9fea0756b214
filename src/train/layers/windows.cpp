// Convolutions and pools.
#include <algorithm>
#include <utility>

#include "graph/error.h"
#include "train/layers/family.h"

namespace convlet::layers {
namespace {

Integers integers(const Pair& pair) { return {pair[0], pair[1]}; }

int64_t reach(const LayerSpec& layer, int axis) { return int64_t{layer.size[axis] - 1} * layer.dilation[axis] + 1; }

// The attributes of a window that slides over `shape`, whose height and width become the result's.
Attributes slide(const LayerSpec& layer, Shape& shape) {
  Integers pads(4);
  bool pads_are_known = true;
  for (int axis = 0; axis < 2; ++axis) {
    const int size = shape[axis];
    const int stride = layer.strides[axis];
    pads[axis] = layer.pad_before[axis];
    pads[axis + 2] = layer.pad_after[axis];
    if (layer.same_padding) {
      pads_are_known = pads_are_known && (size != Flow::kFree || stride == 1);
      const int last_step = size == Flow::kFree ? 1 : (size - 1) % stride + 1;
      const int64_t total = std::max<int64_t>(reach(layer, axis) - last_step, 0);
      pads[axis] = total / 2;
      pads[axis + 2] = total - total / 2;
    }
    if (size == Flow::kFree) continue;
    const int64_t padded = size + pads[axis] + pads[axis + 2];
    if (padded < reach(layer, axis)) {
      fail("SHAPE_MISMATCH", "Its window spans a ", kAxisNames[axis], " of ", reach(layer, axis),
           ", but its input has only ", padded, ". Use a smaller window, padding: 'same', or fewer pools before it.");
    }
    shape[axis] = checked_size((padded - reach(layer, axis)) / stride + 1);
  }
  Attributes attributes{{"kernel_shape", integers(layer.size)}, {"strides", integers(layer.strides)}};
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
  const double fans = static_cast<double>(layer.size[0]) * layer.size[1] * (filter[0] + filter[1]);
  std::vector<std::string> inputs{input,
                                  out.glorot("kernel", {filter[0], filter[1], layer.size[0], layer.size[1]}, fans)};
  if (layer.use_bias) inputs.push_back(out.weights("bias", filters, 0));
  attributes["dilations"] = integers(layer.dilation);
  attributes["group"] = int64_t{groups};
  return out.main_node(op_type, std::move(inputs), std::move(attributes));
}

Flow convolution(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  auto [tensor, shape] = image_input(in);
  const int channels = shape[2];
  const bool depthwise = layer.type == "depthwiseConv2d";
  const int groups = depthwise ? channels : layer.groups;
  shape[2] = depthwise ? checked_size(int64_t{channels} * layer.units) : layer.units;
  require_groups(channels, shape[2], groups);
  Attributes window = slide(layer, shape);
  return {
      write_convolution(out, "Conv", layer, tensor, {shape[2], channels / groups}, shape[2], groups, std::move(window)),
      shape};
}

// With 'same' padding the result is the input's size times the stride, as in Keras.
Flow transposed_convolution(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  auto [tensor, shape] = image_input(in);
  const int channels = std::exchange(shape[2], layer.units);
  require_groups(channels, layer.units, layer.groups);
  Integers pads{layer.pad_before[0], layer.pad_before[1], layer.pad_after[0], layer.pad_after[1]};
  Integers extra = integers(layer.output_padding);
  for (int axis = 0; axis < 2; ++axis) {
    if (layer.same_padding) {
      const int64_t excess = reach(layer, axis) - layer.strides[axis];
      pads[axis] = std::max<int64_t>(excess, 0) / 2;
      pads[axis + 2] = std::max<int64_t>(excess, 0) - pads[axis];
      extra[axis] = std::max<int64_t>(-excess, 0);
    }
    if (shape[axis] == Flow::kFree) continue;
    const int64_t size =
        int64_t{shape[axis] - 1} * layer.strides[axis] + reach(layer, axis) + extra[axis] - pads[axis] - pads[axis + 2];
    if (size < 1) fail("SHAPE_MISMATCH", "Its padding leaves nothing of the result's ", kAxisNames[axis], ".");
    shape[axis] = checked_size(size);
  }
  Attributes window{{"kernel_shape", integers(layer.size)},
                    {"strides", integers(layer.strides)},
                    {"pads", pads},
                    {"output_padding", extra}};
  return {write_convolution(out, "ConvTranspose", layer, tensor, {channels, layer.units / layer.groups}, layer.units,
                            layer.groups, std::move(window)),
          shape};
}

Flow pool(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  auto [tensor, shape] = image_input(in);
  for (int axis = 0; axis < 2; ++axis) {
    if (std::max(layer.pad_before[axis], layer.pad_after[axis]) >= layer.size[axis]) {
      fail("INVALID_OPTION", "Its padding must be smaller than its poolSize.");
    }
  }
  Attributes window = slide(layer, shape);
  return {out.main_node(layer.type == "maxPool2d" ? "MaxPool" : "AveragePool", {tensor}, std::move(window)), shape};
}

Flow global_pool(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  const auto& [tensor, shape] = image_input(in);
  const std::string pooled =
      out.main_node(layer.type == "globalMaxPool2d" ? "GlobalMaxPool" : "GlobalAveragePool", {tensor});
  if (layer.keep_dims) return {pooled, {1, 1, shape[2]}};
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
