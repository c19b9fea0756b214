// The activations that a layer can end in.
#include <numbers>

#include "graph/error.h"
#include "train/layers/family.h"

namespace convlet::layers {
namespace {

// ONNX's own Gelu is newer than the opset that models are saved in.
std::string gelu(LayerWriter& out, const std::string& x) {
  out.require_opset(9, "GELU");
  const std::string erf =
      out.node("Erf", {out.node("Div", {x, out.floats("root2", {}, {std::numbers::sqrt2_v<float>})})});
  const std::string half = out.floats("half", {}, {0.5F});
  return out.node("Mul", {x, out.node("Add", {out.node("Mul", {erf, half}), half})});
}

// Before opset 13, Softmax acts on all axes from the one that it names.
std::string softmax(LayerWriter& out, const LayerTensor& value) {
  if (value.is_image() && out.opset() >= 13) return out.node("Softmax", {value.tensor}, {{"axis", int64_t{1}}});
  const std::string shares = out.node("Softmax", {out.to_user_order(value)}, {{"axis", int64_t{rank(value.shape)}}});
  return out.from_user_order(shares, value.shape).tensor;
}

}  // namespace

std::string activate(LayerWriter& out, const LayerSpec& layer, const LayerTensor& value) {
  const std::string& x = value.tensor;
  const std::string name = layer.word("activation", "linear");
  const float negative_slope = layer.number("negativeSlope", 0.01F);
  if (name == "relu") return out.node("Relu", {x});
  if (name == "relu6" && out.opset() < 11) return out.node("Clip", {x}, {{"min", 0.0F}, {"max", 6.0F}});
  if (name == "relu6") return out.node("Clip", {x, out.floats("min", {}, {0}), out.floats("max", {}, {6})});
  if (name == "leakyRelu") return out.node("LeakyRelu", {x}, {{"alpha", negative_slope}});
  if (name == "sigmoid") return out.node("Sigmoid", {x});
  if (name == "tanh") return out.node("Tanh", {x});
  if (name == "silu") return out.node("Mul", {x, out.node("Sigmoid", {x})});
  if (name == "hardSwish" && out.opset() < 14)
    return out.node("Mul", {x, out.node("HardSigmoid", {x}, {{"alpha", 1.0F / 6}})});
  if (name == "hardSwish") return out.node("HardSwish", {x});
  if (name == "hardSigmoid") return out.node("HardSigmoid", {x});
  if (name == "elu") return out.node("Elu", {x});
  if (name == "selu") return out.node("Selu", {x});
  if (name == "softplus") return out.node("Softplus", {x});
  if (name == "softsign") return out.node("Softsign", {x});
  if (name == "mish") return out.node("Mul", {x, out.node("Tanh", {out.node("Softplus", {x})})});
  if (name == "gelu") return gelu(out, x);
  if (name == "softmax") return softmax(out, value);
  expect(name == "linear", "the package names only known activations");
  return x;
}

}  // namespace convlet::layers
