// Layers that join several inputs.
#include <utility>

#include "graph/error.h"
#include "train/layers/family.h"

namespace convlet::layers {
namespace {

std::string layer_of(const LayerTensor& value) { return value.tensor.substr(0, value.tensor.find(':')); }

// The shape that all inputs share. Along `joined` their sizes add up; with `stretch`, a size of 1 fits any other.
Shape common_shape(const LayerInputs& in, int joined, bool stretch) {
  Shape shape = in[0].shape;
  for (size_t i = 1; i < in.size(); ++i) {
    const Shape& other = in[i].shape;
    bool fits = rank(other) == rank(shape);
    for (int axis = 0; fits && axis < rank(shape); ++axis) {
      const bool is_free = shape[axis] == LayerTensor::kFree || other[axis] == LayerTensor::kFree;
      if (axis == joined) {
        shape[axis] = is_free ? LayerTensor::kFree : checked_size(int64_t{shape[axis]} + other[axis]);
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

LayerTensor combine(LayerWriter& out, const char* op_type, const LayerInputs& in) {
  LayerTensor result{out.main_node(op_type, {in[0].tensor, in[1].tensor}), common_shape(in, -1, true)};
  for (size_t i = 2; i < in.size(); ++i) result.tensor = out.node(op_type, {result.tensor, in[i].tensor});
  return result;
}

LayerTensor average(LayerWriter& out, const LayerSpec& /*layer*/, const LayerInputs& in) {
  const LayerTensor sum = combine(out, "Add", in);
  return {out.node("Div", {sum.tensor, out.floats("count", {}, {static_cast<float>(in.size())})}), sum.shape};
}

LayerTensor concatenate(LayerWriter& out, const LayerSpec& layer, const LayerInputs& in) {
  const int axes = rank(in[0].shape);
  const int stated = layer.integer("axis", -1);
  const int axis = stated < 0 ? stated + axes : stated - 1;
  if (axis < 0 || axis >= axes) {
    fail("INVALID_OPTION", "Its axis is ", stated, ", but must be from 1 to ", axes, ", or from ", -axes, " to -1.");
  }
  std::vector<std::string> tensors;
  for (const LayerTensor& value : in) tensors.push_back(value.tensor);
  const int64_t onnx_axis = in[0].is_image() ? (axis + 1) % 3 + 1 : axis + 1;
  return {out.main_node("Concat", std::move(tensors), {{"axis", onnx_axis}}), common_shape(in, axis, false)};
}

constexpr auto kMergeTypes = std::to_array<LayerType>({
    {"add", [](LayerWriter& out, const LayerSpec&, const LayerInputs& in) { return combine(out, "Add", in); }},
    {"subtract", [](LayerWriter& out, const LayerSpec&, const LayerInputs& in) { return combine(out, "Sub", in); }},
    {"multiply", [](LayerWriter& out, const LayerSpec&, const LayerInputs& in) { return combine(out, "Mul", in); }},
    {"maximum", [](LayerWriter& out, const LayerSpec&, const LayerInputs& in) { return combine(out, "Max", in); }},
    {"minimum", [](LayerWriter& out, const LayerSpec&, const LayerInputs& in) { return combine(out, "Min", in); }},
    {"average", average},
    {"concatenate", concatenate},
});

}  // namespace

std::span<const LayerType> merge_types() { return kMergeTypes; }

}  // namespace convlet::layers
