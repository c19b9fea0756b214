#include "train/layer_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/error.h"
#include "graph/random.h"

namespace convlet {

void check_free_shape(Shape shape) {
  std::replace(shape.begin(), shape.end(), LayerTensor::kFree, 1);
  check_shape(shape);
}

std::string LayerWriter::add_node(std::string name, const char* op_type, std::vector<std::string> inputs,
                                  Attributes attributes) {
  std::string output = text(layer_, ":", model_.nodes.size() - first_node_);
  model_.nodes.push_back({std::move(name), op_type, std::move(inputs), {output}, std::move(attributes)});
  return output;
}

void LayerWriter::require_opset(int least, const char* feature) const {
  if (opset() >= least) return;
  fail("UNSUPPORTED", feature, " needs ONNX opset ", least, ", and the model has opset ", opset(),
       ". Convert the model to a newer opset first.");
}

std::string LayerWriter::main_node(const char* op_type, std::vector<std::string> inputs, Attributes attributes) {
  return add_node(layer_, op_type, std::move(inputs), std::move(attributes));
}

std::string LayerWriter::main_node(const char* op_type, std::initializer_list<std::string_view> inputs) {
  return main_node(op_type, std::vector<std::string>(inputs.begin(), inputs.end()));
}

std::string LayerWriter::node(const char* op_type, std::initializer_list<std::string_view> inputs) {
  return node(op_type, std::vector<std::string>(inputs.begin(), inputs.end()));
}

std::string LayerWriter::node(const char* op_type, std::vector<std::string> inputs, Attributes attributes) {
  return add_node(text(layer_, ":", op_type, model_.nodes.size() - first_node_), op_type, std::move(inputs),
                  std::move(attributes));
}

std::string LayerWriter::kernel(const LayerSpec& layer, const Shape& shape, double fan_in, double fan_out) {
  check_shape(shape);
  const std::string rule = layer.word("kernelInitializer", "glorotUniform");
  const auto limit = static_cast<float>(std::sqrt(6 / (rule == "glorotUniform" ? fan_in + fan_out : fan_in)));
  std::vector<float> values(element_count(shape));
  for (uint32_t i = 0; i < values.size() && rule != "zeros"; ++i) {
    values[i] = (2 * random_unit(random_key_, i) - 1) * limit;
  }
  return floats("kernel", shape, values);
}

std::string LayerWriter::weights(const char* role, int count, float value) {
  return floats(role, {count}, std::vector<float>(count, value));
}

std::string LayerWriter::floats(const char* role, const Shape& shape, const std::vector<float>& values) {
  return model_.initializers.emplace_back(onnx::Tensor::from_floats(text(layer_, ":", role), shape, values)).name;
}

std::string LayerWriter::integers(const char* role, const Integers& values) {
  const Shape shape{static_cast<int>(values.size())};
  return model_.initializers.emplace_back(onnx::Tensor::from_integers(text(layer_, ":", role), shape, values)).name;
}

std::string LayerWriter::to_user_order(const LayerTensor& value) {
  return value.is_image() ? node("Transpose", {value.tensor}, {{"perm", Integers{0, 2, 3, 1}}}) : value.tensor;
}

LayerTensor LayerWriter::from_user_order(const std::string& tensor, const Shape& shape) {
  LayerTensor value{tensor, shape};
  if (value.is_image()) value.tensor = node("Transpose", {tensor}, {{"perm", Integers{0, 3, 1, 2}}});
  return value;
}

LayerTensor LayerWriter::finish(const LayerTensor& result) {
  if (model_.nodes.size() == first_node_) main_node("Identity", {result.tensor});
  model_.nodes.back().outputs[0] = layer_;
  return {layer_, result.shape};
}

}  // namespace convlet
