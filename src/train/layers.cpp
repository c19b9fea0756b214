#include "train/layers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/error.h"

namespace convlet {
namespace {

using Inputs = std::vector<Flow>;

constexpr std::array<const char*, 2> kAxisNames{"height", "width"};

Integers integers(const Pair& pair) { return {pair[0], pair[1]}; }

std::string layer_of(const Flow& flow) { return flow.tensor.substr(0, flow.tensor.find(':')); }

int checked_size(int64_t size) {
  if (size > kMaxElements) fail("LIMIT_EXCEEDED", "A size of ", size, " passes the limit of ", kMaxElements, ".");
  return static_cast<int>(size);
}

const Flow& image_input(const Inputs& in) {
  if (!in[0].is_image()) {
    fail("SHAPE_MISMATCH", "It needs an image of [height, width, channels], but its input has the shape ", in[0].shape,
         ". Move it before the layer that flattens, or add a reshape layer.");
  }
  return in[0];
}

int fixed_element_count(const Flow& flow) {
  if (std::find(flow.shape.begin(), flow.shape.end(), Flow::kFree) != flow.shape.end()) {
    fail("SHAPE_MISMATCH",
         "It needs to know its input's size. Give the model's input a height and width, or use a "
         "global pool.");
  }
  return element_count(flow.shape);
}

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

Flow dense(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  Shape shape = in[0].shape;
  const int features = std::exchange(shape.back(), layer.units);
  const std::string kernel = out.glorot("kernel", {features, layer.units}, static_cast<double>(features) + layer.units);
  if (rank(shape) == 1 && layer.use_bias) {
    return {out.main_node("Gemm", {in[0].tensor, kernel, out.weights("bias", layer.units, 0)}), shape};
  }
  std::string product = out.main_node("MatMul", {out.to_user_order(in[0]), kernel});
  if (layer.use_bias) product = out.node("Add", {product, out.weights("bias", layer.units, 0)});
  return out.from_user_order(product, shape);
}

Flow batch_norm(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  auto [tensor, shape] = in[0];
  // ONNX normalises axis 1, where the channels of vectors and images are already.
  const Attributes swap{{"perm", Integers{0, 2, 1}}};
  if (rank(shape) == 2) tensor = out.node("Transpose", {tensor}, swap);
  const int channels = shape.back();
  tensor = out.main_node("BatchNormalization",
                         {tensor, out.weights("gamma", channels, 1), out.weights("beta", channels, 0),
                          out.weights("movingMean", channels, 0), out.weights("movingVariance", channels, 1)},
                         {{"epsilon", layer.epsilon}, {"momentum", 1 - layer.rate}});
  return {rank(shape) == 2 ? out.node("Transpose", {tensor}, swap) : tensor, shape};
}

Flow dropout(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  return {out.main_node("Dropout", {in[0].tensor, out.floats("rate", {}, {layer.rate})}), in[0].shape};
}

Flow flatten(LayerWriter& out, const LayerSpec& /*layer*/, const Inputs& in) {
  const int count = fixed_element_count(in[0]);
  return {out.main_node("Flatten", {out.to_user_order(in[0])}), {count}};
}

Flow reshape(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  const int count = fixed_element_count(in[0]);
  Shape shape = layer.target_shape;
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    check_shape(shape);
    *open = count / element_count(shape);
  }
  check_shape(shape);
  if (element_count(shape) != count) {
    fail("SHAPE_MISMATCH", "Its input of shape ", in[0].shape, " has ", count,
         " values, which do not fill the targetShape ", layer.target_shape, ".");
  }
  Integers target{0};
  target.insert(target.end(), shape.begin(), shape.end());
  return out.from_user_order(out.main_node("Reshape", {out.to_user_order(in[0]), out.integers("shape", target)}),
                             shape);
}

Flow up_sampling(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  auto [tensor, shape] = image_input(in);
  std::vector<float> scales{1, 1};
  for (int axis = 0; axis < 2; ++axis) {
    scales.push_back(static_cast<float>(layer.size[axis]));
    if (shape[axis] != Flow::kFree) shape[axis] = checked_size(int64_t{shape[axis]} * layer.size[axis]);
  }
  Attributes attributes{{"mode", std::string(layer.bilinear ? "linear" : "nearest")}};
  if (!layer.bilinear) {
    attributes["coordinate_transformation_mode"] = std::string("asymmetric");
    attributes["nearest_mode"] = std::string("floor");
  }
  return {out.main_node("Resize", {tensor, "", out.floats("scales", {4}, scales)}, std::move(attributes)), shape};
}

// The shape that all inputs share. Along `joined` their sizes add up; with `stretch`, a size of 1 fits any other.
Shape common_shape(const Inputs& in, int joined, bool stretch) {
  Shape shape = in[0].shape;
  for (size_t i = 1; i < in.size(); ++i) {
    const Shape& other = in[i].shape;
    bool fits = rank(other) == rank(shape);
    for (int axis = 0; fits && axis < rank(shape); ++axis) {
      const bool is_free = shape[axis] == Flow::kFree || other[axis] == Flow::kFree;
      if (axis == joined) {
        shape[axis] = is_free ? Flow::kFree : checked_size(int64_t{shape[axis]} + other[axis]);
      } else if (stretch && shape[axis] == 1) {
        shape[axis] = other[axis];
      } else {
        fits = is_free || shape[axis] == other[axis] || (stretch && other[axis] == 1);
      }
    }
    if (!fits) {
      fail("SHAPE_MISMATCH", "Its inputs \"", layer_of(in[0]), "\" of shape ", in[0].shape, " and \"", layer_of(in[i]),
           "\" of shape ", other, " do not fit together. Give them the same ",
           joined < 0 ? "shape." : "size on the other axes.");
    }
  }
  return shape;
}

Flow merge(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  const char* op_type = layer.type == "add" ? "Add" : "Mul";
  Flow result{out.main_node(op_type, {in[0].tensor, in[1].tensor}), common_shape(in, -1, true)};
  for (size_t i = 2; i < in.size(); ++i) result.tensor = out.node(op_type, {result.tensor, in[i].tensor});
  return result;
}

Flow concatenate(LayerWriter& out, const LayerSpec& layer, const Inputs& in) {
  const int axes = rank(in[0].shape);
  const int axis = layer.axis < 0 ? layer.axis + axes : layer.axis - 1;
  if (axis < 0 || axis >= axes) {
    fail("INVALID_OPTION", "Its axis is ", layer.axis, ", but must be from 1 to ", axes, ", or from ", -axes,
         " to -1.");
  }
  std::vector<std::string> tensors;
  for (const Flow& flow : in) tensors.push_back(flow.tensor);
  const int64_t onnx_axis = in[0].is_image() ? (axis + 1) % 3 + 1 : axis + 1;
  return {out.main_node("Concat", std::move(tensors), {{"axis", onnx_axis}}), common_shape(in, axis, false)};
}

Flow pass_through(LayerWriter& /*out*/, const LayerSpec& /*layer*/, const Inputs& in) { return in[0]; }

std::string activate(LayerWriter& out, const LayerSpec& layer, const Flow& flow) {
  const std::string& x = flow.tensor;
  const std::string& name = layer.activation;
  if (name == "relu") return out.node("Relu", {x});
  if (name == "relu6") return out.node("Clip", {x, out.floats("min", {}, {0}), out.floats("max", {}, {6})});
  if (name == "leakyRelu") return out.node("LeakyRelu", {x}, {{"alpha", layer.negative_slope}});
  if (name == "sigmoid") return out.node("Sigmoid", {x});
  if (name == "tanh") return out.node("Tanh", {x});
  if (name == "silu") return out.node("Mul", {x, out.node("Sigmoid", {x})});
  if (name == "hardSwish") return out.node("HardSwish", {x});
  if (name == "softmax") return out.node("Softmax", {x}, {{"axis", int64_t{flow.is_image() ? 1 : -1}}});
  expect(name == "linear", "the package names only known activations");
  return x;
}

using Translation = Flow (*)(LayerWriter&, const LayerSpec&, const Inputs&);

constexpr auto kTranslations = std::to_array<std::pair<std::string_view, Translation>>({
    {"conv2d", convolution},
    {"depthwiseConv2d", convolution},
    {"conv2dTranspose", transposed_convolution},
    {"maxPool2d", pool},
    {"averagePool2d", pool},
    {"globalAveragePool2d", global_pool},
    {"globalMaxPool2d", global_pool},
    {"dense", dense},
    {"batchNorm", batch_norm},
    {"activation", pass_through},
    {"dropout", dropout},
    {"flatten", flatten},
    {"reshape", reshape},
    {"upSampling2d", up_sampling},
    {"add", merge},
    {"multiply", merge},
    {"concatenate", concatenate},
});

}  // namespace

Flow write_layer(LayerWriter& out, const LayerSpec& layer, const std::vector<Flow>& inputs) {
  const auto entry = std::find_if(kTranslations.begin(), kTranslations.end(),
                                  [&](const auto& row) { return row.first == layer.type; });
  expect(entry != kTranslations.end(), "the package names only known layers");
  Flow flow = entry->second(out, layer, inputs);
  flow.tensor = activate(out, layer, flow);
  Shape smallest = flow.shape;
  std::replace(smallest.begin(), smallest.end(), Flow::kFree, 1);
  check_shape(smallest);
  return out.finish(flow);
}

}  // namespace convlet
