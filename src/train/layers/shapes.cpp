// Layers that move values about, and so change the shape.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/error.h"
#include "train/layers/family.h"

namespace convlet::layers {
namespace {

int fixed_element_count(const LayerTensor& value) {
  if (std::find(value.shape.begin(), value.shape.end(), LayerTensor::kFree) != value.shape.end()) {
    fail("SHAPE_MISMATCH",
         "It needs to know its input's size. Give the model's input a height and width, or use a "
         "global pool.");
  }
  return element_count(value.shape);
}

LayerTensor flatten(LayerWriter& out, const LayerSpec& /*layer*/, const LayerInputs& in) {
  const int count = fixed_element_count(in[0]);
  return {out.main_node("Flatten", {out.to_user_order(in[0])}), {count}};
}

LayerTensor reshape(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  const int count = fixed_element_count(in[0]);
  const Shape stated = layer.integers("targetShape");
  Shape shape = stated;
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    check_shape(shape);
    *open = count / element_count(shape);
  }
  check_shape(shape);
  if (element_count(shape) != count) {
    fail("SHAPE_MISMATCH", "Its input of shape ", in[0].shape, " has ", count,
         " values, which do not fill the targetShape ", stated, ".");
  }
  Integers target{0};
  target.insert(target.end(), shape.begin(), shape.end());
  return out.from_user_order(out.main_node("Reshape", {out.to_user_order(in[0]), out.integers("shape", target)}),
                             shape);
}

LayerTensor permute(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  const std::vector<int> dims = layer.integers("dims");
  if (rank(dims) != rank(in[0].shape)) {
    fail("SHAPE_MISMATCH", "Its dims ", dims, " do not name each axis of its input of shape ", in[0].shape, ".");
  }
  Integers order{0};
  Shape shape;
  for (const int axis : dims) {
    order.push_back(axis);
    shape.push_back(in[0].shape[axis - 1]);
  }
  if (shape.back() == LayerTensor::kFree) {
    fail("SHAPE_MISMATCH",
         "It moves an axis of no fixed size to the channels. Give the model's input a height and width.");
  }
  return out.from_user_order(out.main_node("Transpose", {out.to_user_order(in[0])}, {{"perm", order}}), shape);
}

// `scales` are those of the four NCHW axes.
std::string write_resize(LayerWriter& out, const LayerSpec& layer, const std::string& tensor,
                         const std::vector<float>& scales, const char* usual_interpolation) {
  const bool bilinear = layer.word("interpolation", usual_interpolation) == "bilinear";
  const bool half_pixel = layer.flag("halfPixelCenters", true);
  Attributes attributes{{"mode", std::string(bilinear ? "linear" : "nearest")}};
  if (bilinear && half_pixel) out.require_opset(11, "Bilinear upsampling");
  if (std::min(scales[2], scales[3]) < 1) out.require_opset(10, "Shrinking");
  if (out.opset() < 9) {
    attributes["scales"] = scales;
    return out.main_node("Upsample", {tensor}, std::move(attributes));
  }
  const std::string factors = out.floats("scales", {4}, scales);
  if (out.opset() < 11)
    return out.main_node(out.opset() == 9 ? "Upsample" : "Resize", {tensor, factors}, std::move(attributes));
  const std::string region = out.opset() < 13 ? out.floats("roi", {0}, {}) : "";
  if (!bilinear) attributes["nearest_mode"] = std::string("floor");
  if (!bilinear || !half_pixel) attributes["coordinate_transformation_mode"] = std::string("asymmetric");
  return out.main_node("Resize", {tensor, region, factors}, std::move(attributes));
}

LayerTensor up_sampling(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = image_input(in);
  const Pair size = layer.pair("size", {2, 2});
  std::vector<float> scales{1, 1};
  for (int axis = 0; axis < 2; ++axis) {
    scales.push_back(static_cast<float>(size[axis]));
    if (shape[axis] != LayerTensor::kFree) shape[axis] = checked_size(int64_t{shape[axis]} * size[axis]);
  }
  return {write_resize(out, layer, tensor, scales, "nearest"), shape};
}

// Written with scales, since ONNX's sizes would fix the batch too.
LayerTensor resizing(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = image_input(in);
  fixed_element_count(in[0]);
  std::vector<float> scales{1, 1};
  for (int axis = 0; axis < 2; ++axis) {
    const int size = layer.integer(kAxisNames[axis], 0);
    const double exact = static_cast<double>(size) / std::exchange(shape[axis], size);
    // ONNX rounds the scaled size down, so the scale is rounded up.
    const auto scale = static_cast<float>(exact);
    scales.push_back(scale < exact ? std::nextafter(scale, 2 * scale) : scale);
  }
  return {write_resize(out, layer, tensor, scales, "bilinear"), shape};
}

// The channels of a block are ordered as in TensorFlow: row, column, then channel.
LayerTensor depth_to_space(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = image_input(in);
  const int block = layer.integer("blockSize", 1);
  if (shape[2] % (block * block) != 0) {
    fail("SHAPE_MISMATCH", "Its input's ", shape[2], " channels are no multiple of ", block * block,
         ", the square of its blockSize.");
  }
  shape[2] /= block * block;
  for (int axis = 0; axis < 2; ++axis) {
    if (shape[axis] != LayerTensor::kFree) shape[axis] = checked_size(int64_t{shape[axis]} * block);
  }
  return {out.main_node("DepthToSpace", {tensor}, {{"blocksize", int64_t{block}}}), shape};
}

LayerTensor zero_padding(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = image_input(in);
  const auto [before, after] = layer.margins("padding");
  Integers pads(8);
  for (int axis = 0; axis < 2; ++axis) {
    pads[axis + 2] = before[axis];
    pads[axis + 6] = after[axis];
    if (shape[axis] != LayerTensor::kFree) shape[axis] = checked_size(shape[axis] + pads[axis + 2] + pads[axis + 6]);
  }
  if (out.opset() < 11) return {out.main_node("Pad", {tensor}, {{"pads", pads}}), shape};
  return {out.main_node("Pad", {tensor, out.integers("pads", pads)}), shape};
}

LayerTensor cropping(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = image_input(in);
  out.require_opset(10, "Cropping");
  const auto [before, after] = layer.margins("cropping");
  Integers ends;
  for (int axis = 0; axis < 2; ++axis) {
    ends.push_back(after[axis] > 0 ? -after[axis] : std::numeric_limits<int>::max());
    if (shape[axis] == LayerTensor::kFree) continue;
    const int left = shape[axis] - before[axis] - after[axis];
    if (left < 1)
      fail("SHAPE_MISMATCH", "It leaves nothing of its input's ", kAxisNames[axis], " of ", shape[axis], ".");
    shape[axis] = left;
  }
  return {out.main_node("Slice", {tensor, out.integers("starts", {before[0], before[1]}), out.integers("ends", ends),
                                  out.integers("axes", {2, 3})}),
          shape};
}

constexpr auto kShapeTypes = std::to_array<LayerType>({
    {"flatten", flatten},
    {"reshape", reshape},
    {"permute", permute},
    {"upSampling2d", up_sampling},
    {"resizing", resizing},
    {"depthToSpace", depth_to_space},
    {"zeroPadding2d", zero_padding},
    {"cropping2d", cropping},
});

}  // namespace

std::span<const LayerType> shape_types() { return kShapeTypes; }

}  // namespace convlet::layers
