// Layers that act on each position's features: dense, normalisation, dropout and the like.
#include <utility>

#include "graph/error.h"
#include "train/layers/family.h"

namespace convlet::layers {
namespace {

constexpr float kNormEpsilon = 1e-5F;

LayerTensor dense(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  Shape shape = in[0].shape;
  const int units = layer.integer("units", 0);
  const bool use_bias = layer.flag("useBias", true);
  const int features = std::exchange(shape.back(), units);
  const std::string kernel = out.kernel(layer, {features, units}, features, units);
  if (rank(shape) == 1 && use_bias) {
    return {out.main_node("Gemm", {in[0].tensor, kernel, out.weights("bias", units, 0)}), shape};
  }
  std::string product = out.main_node("MatMul", {out.to_user_order(in[0]), kernel});
  if (use_bias) product = out.node("Add", {product, out.weights("bias", units, 0)});
  return out.from_user_order(product, shape);
}

// ONNX needs both gamma and beta. One that the layer lacks is made by a node, so that it is not taken for a weight.
std::array<std::string, 2> affine_weights(LayerWriter& out, const LayerSpec& layer, int channels) {
  const auto vector = [&](const char* role, bool is_learnt, float value) {
    if (is_learnt) return out.weights(role, channels, value);
    return out.node("ConstantOfShape", {out.integers(role, {channels})},
                    {{"value", onnx::Tensor::from_floats("", {1}, std::array{value})}});
  };
  return {vector("gamma", layer.flag("scale", true), 1), vector("beta", layer.flag("center", true), 0)};
}

LayerTensor batch_norm(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  auto [tensor, shape] = in[0];
  // ONNX normalises axis 1, where the channels of vectors and images are already.
  const Attributes swap{{"perm", Integers{0, 2, 1}}};
  if (rank(shape) == 2) tensor = out.node("Transpose", {tensor}, swap);
  const int channels = shape.back();
  const auto [gamma, beta] = affine_weights(out, layer, channels);
  tensor = out.main_node(
      "BatchNormalization",
      {tensor, gamma, beta, out.weights("movingMean", channels, 0), out.weights("movingVariance", channels, 1)},
      {{"epsilon", layer.number("epsilon", kNormEpsilon)}, {"momentum", 1 - layer.number("updateRate", 0.1F)}});
  return {rank(shape) == 2 ? out.node("Transpose", {tensor}, swap) : tensor, shape};
}

LayerTensor layer_norm(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  out.require_opset(17, "Layer normalisation");
  const auto [gamma, beta] = affine_weights(out, layer, in[0].shape.back());
  return out.from_user_order(out.main_node("LayerNormalization", {out.to_user_order(in[0]), gamma, beta},
                                           {{"epsilon", layer.number("epsilon", kNormEpsilon)}}),
                             in[0].shape);
}

LayerTensor prelu(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  Shape shape = in[0].shape;
  for (const int axis : layer.integers("sharedAxes")) {
    if (axis > rank(shape)) fail("INVALID_OPTION", "Its sharedAxes must be from 1 to ", rank(shape), ".");
    shape[axis - 1] = 1;
  }
  if (shape[0] == LayerTensor::kFree || (in[0].is_image() && shape[1] == LayerTensor::kFree)) {
    fail("SHAPE_MISMATCH", "It has a slope for each pixel, but its input has no fixed size. Set sharedAxes: [1, 2].");
  }
  std::string alpha = out.floats("alpha", shape, std::vector<float>(element_count(shape)));
  if (in[0].is_image()) alpha = out.node("Transpose", {alpha}, {{"perm", Integers{2, 0, 1}}});
  return {out.main_node("PRelu", {in[0].tensor, alpha}), in[0].shape};
}

LayerTensor rescaling(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  const auto per_channel = [&](const char* role) {
    std::vector<float> values = layer.numbers(role);
    if (values.empty()) values = {0};
    const int count = static_cast<int>(values.size());
    if (count != 1 && count != in[0].shape.back()) {
      fail("SHAPE_MISMATCH", "Its ", role, " has ", count, " numbers, but its input has ", in[0].shape.back(),
           " channels.");
    }
    return out.floats(role, in[0].is_image() ? Shape{count, 1, 1} : Shape{count}, values);
  };
  const std::string scaled = out.main_node("Mul", {in[0].tensor, per_channel("scale")});
  return {out.node("Add", {scaled, per_channel("offset")}), in[0].shape};
}

LayerTensor dropout(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  const float rate = layer.number("rate", 0);
  if (out.opset() < 12) return {out.main_node("Dropout", {in[0].tensor}, {{"ratio", rate}}), in[0].shape};
  return {out.main_node("Dropout", {in[0].tensor, out.floats("rate", {}, {rate})}), in[0].shape};
}

LayerTensor pass_through(LayerWriter& /*out*/, const LayerSpec& /*layer*/, const LayerInputs& in) { return in[0]; }

constexpr auto kFeatureTypes = std::to_array<LayerType>({
    {"dense", dense},
    {"batchNorm", batch_norm},
    {"layerNorm", layer_norm},
    {"prelu", prelu},
    {"rescaling", rescaling},
    {"dropout", dropout},
    {"activation", pass_through},
});

}  // namespace

std::span<const LayerType> feature_types() { return kFeatureTypes; }

}  // namespace convlet::layers
