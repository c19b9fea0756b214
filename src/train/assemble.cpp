#include "train/assemble.h"

#include <algorithm>
#include <utility>

#include "formats/onnx/dataflow.h"
#include "formats/onnx/structure.h"
#include "graph/error.h"
#include "train/layers.h"
#include "train/streams.h"

namespace convlet {
namespace {

onnx::ValueInfo batched(const std::string& name, const Shape& shape) {
  std::vector<onnx::Dimension> dimensions{{onnx::Dimension::kFree, "batch"}};
  for (const int size : shape)
    dimensions.push_back({size, size == LayerTensor::kFree ? text(name, "_", dimensions.size()) : ""});
  return {name, ElementType::Float, dimensions};
}

// Whether a layer of this name would clash with a node or tensor.
bool is_taken(const onnx::Model& model, const std::string& name) {
  const auto clashes = [&](const std::string& other) { return other == name || other.starts_with(name + ":"); };
  const auto is_named = [&](const auto& item) { return clashes(item.name); };
  return std::any_of(model.inputs.begin(), model.inputs.end(), is_named) ||
         std::any_of(model.initializers.begin(), model.initializers.end(), is_named) ||
         std::any_of(model.nodes.begin(), model.nodes.end(), [&](const onnx::Node& node) {
           return is_named(node) || std::any_of(node.outputs.begin(), node.outputs.end(), clashes);
         });
}

std::string free_name(const onnx::Model& model, std::string name) {
  while (is_taken(model, name)) name += '_';
  return name;
}

// Renames an inner tensor that has the name which the model's output needs.
void vacate_output_name(onnx::Model& model) {
  if (!onnx::Producers(model).has("output")) return;
  const std::string other = free_name(model, "output_inner");
  for (onnx::Node& node : model.nodes) {
    std::replace(node.inputs.begin(), node.inputs.end(), std::string("output"), other);
    std::replace(node.outputs.begin(), node.outputs.end(), std::string("output"), other);
  }
}

// `values` holds the tensors that the layers may read, by the names that they use.
void append_layers(onnx::Model& model, std::map<std::string, LayerTensor> values, const std::vector<LayerSpec>& layers,
                   uint32_t seed) {
  for (int index = 0; index < std::ssize(layers); ++index) {
    const LayerSpec& layer = layers[index];
    try {
      if (is_taken(model, layer.name)) fail("INVALID_OPTION", "The model has a layer or tensor of that name already.");
      std::vector<LayerTensor> inputs;
      inputs.reserve(layer.inputs.size());
      for (const std::string& name : layer.inputs) inputs.push_back(values.at(name));
      LayerWriter writer(model, layer.name, stream_key(seed, Stream::Weights, index));
      values[layer.name] = write_layer(writer, layer, inputs);
    } catch (const Error& error) {
      throw Error(error.code(), text("Layer ", index, " (", layer.type, " \"", layer.name, "\"): ", error.message()));
    }
  }
  const LayerTensor& last = values.at(layers.back().name);
  LayerWriter writer(model, free_name(model, "output"), 0);
  LayerTensor output = writer.finish({writer.to_user_order(last), last.shape});
  // The output is named "output", unless an input or a weight of the backbone has that name.
  const auto is_named = [](const auto& item) { return item.name == "output"; };
  if (output.tensor != "output" && std::none_of(model.inputs.begin(), model.inputs.end(), is_named) &&
      std::none_of(model.initializers.begin(), model.initializers.end(), is_named)) {
    vacate_output_name(model);
    output.tensor = model.nodes.back().outputs[0] = "output";
  }
  model.outputs = {batched(output.tensor, output.shape)};
}

// Gives a tensor of the backbone the type and the order of axes that layers take.
LayerTensor adapt_for_head(onnx::Model& backbone, const std::string& tensor, const Shape& shape) {
  if (rank(shape) < 2 || rank(shape) > 4 || shape[0] != 1) {
    fail("SHAPE_MISMATCH", "For one sample \"", tensor, "\" has the shape ", shape,
         ". A head needs a tensor with the batch first and one to three more axes.");
  }
  const bool is_planar = rank(shape) == 4 && onnx::is_channels_first(backbone, tensor);
  LayerWriter writer(backbone, free_name(backbone, "head_input"), 0);
  // The backbone may be in half precision; new layers never are.
  const std::string floats = writer.main_node("Cast", {tensor}, {{"to", int64_t{1}}});
  const Shape sample(shape.begin() + 1, shape.end());
  return is_planar ? LayerTensor{floats, permuted(sample, {1, 2, 0})} : writer.from_user_order(floats, sample);
}

}  // namespace

onnx::Model assemble(const Shape& input, const std::vector<LayerSpec>& layers, uint32_t seed) {
  check_free_shape(input);
  onnx::Model model;
  model.inputs = {batched("input", input)};
  const LayerTensor value = LayerWriter(model, "input", 0).from_user_order("input", input);
  append_layers(model, {{"input", value}}, layers, seed);
  return model;
}

onnx::Model assemble_head(onnx::Model backbone, const std::vector<HeadInput>& inputs,
                          const std::vector<LayerSpec>& layers, uint32_t seed) {
  std::map<std::string, LayerTensor> values;
  for (size_t i = 0; i < inputs.size(); ++i) {
    values[inputs[i].name] = adapt_for_head(backbone, backbone.outputs.at(i).name, inputs[i].shape);
  }
  vacate_output_name(backbone);
  append_layers(backbone, std::move(values), layers, seed);
  return backbone;
}

}  // namespace convlet
