// Appends one layer's ONNX nodes and weights to a model.
//
// The node that holds a layer's weights has the layer's name, and so has the tensor that leaves the layer; its other
// nodes and tensors are named "layer:suffix". Images are NCHW between layers, as ONNX wants them.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/model.h"
#include "train/layer_spec.h"

namespace convlet {

// A tensor between layers.
struct LayerTensor {
  static constexpr int kFree = onnx::Dimension::kFree;

  std::string tensor;
  Shape shape;  // as the user sees it: channels last, without the batch

  bool is_image() const { return shape.size() == 3; }
};

// Refuses a shape that is past the limits even if its free sizes are 1.
void check_free_shape(Shape shape);

using Attributes = std::map<std::string, onnx::Attribute>;
using onnx::Integers;

class LayerWriter {
 public:
  LayerWriter(onnx::Model& model, std::string layer, uint32_t random_key)
      : model_(model), layer_(std::move(layer)), random_key_(random_key), first_node_(model.nodes.size()) {}

  // A new head is written in its backbone's opset, which may be as old as 7.
  int opset() const { return model_.opset; }
  void require_opset(int least, const char* feature) const;

  // Both return the tensor that the node makes.
  std::string main_node(const char* op_type, std::vector<std::string> inputs, Attributes attributes = {});
  std::string node(const char* op_type, std::vector<std::string> inputs, Attributes attributes = {});
  // The same without attributes. A call copies no string and makes no map, so it takes far less code.
  std::string main_node(const char* op_type, std::initializer_list<std::string_view> inputs);
  std::string node(const char* op_type, std::initializer_list<std::string_view> inputs);

  // These return the initializer's name. A kernel's values are drawn as the layer's kernelInitializer says.
  std::string kernel(const LayerSpec& layer, const Shape& shape, double fan_in, double fan_out);
  std::string weights(const char* role, int count, float value);
  std::string floats(const char* role, const Shape& shape, const std::vector<float>& values);
  std::string integers(const char* role, const Integers& values);

  // Between an image's NCHW tensor and the user's order of axes; other tensors pass unchanged.
  std::string to_user_order(const LayerTensor& value);
  LayerTensor from_user_order(const std::string& tensor, const Shape& shape);

  // Gives the result the layer's name.
  LayerTensor finish(const LayerTensor& result);

 private:
  std::string add_node(std::string name, const char* op_type, std::vector<std::string> inputs, Attributes attributes);

  onnx::Model& model_;
  std::string layer_;
  uint32_t random_key_;
  size_t first_node_;
};

}  // namespace convlet
