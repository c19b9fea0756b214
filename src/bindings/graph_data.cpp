#include "bindings/graph_data.h"

#include <utility>

#include "formats/onnx/untie.h"
#include "formats/onnx/wiring.h"
#include "graph/error.h"

namespace convlet::bindings {
namespace {

std::string name_of(const val& item) { return item["name"].as<std::string>(); }
ElementType element_type_of(const val& item) { return onnx::element_type(item["type"].as<int>()); }

onnx::Tensor initializer_from_js(const val& item) {
  onnx::Tensor tensor{name_of(item), element_type_of(item), vector_from_js<int>(item["shape"]),
                      vector_from_js<uint8_t>(bytes_of(item["data"]))};
  check_shape(tensor.shape);
  expect(tensor.bytes.size() == uint64_t{1} * element_count(tensor.shape) * element_size(tensor.type),
         "an initializer's data fill its shape");
  return tensor;
}

void add_ports(std::vector<onnx::ValueInfo>& ports, const val& items) {
  for (const val& item : elements(items)) {
    onnx::ValueInfo port{name_of(item), element_type_of(item)};
    if (const val sizes = item["shape"]; !sizes.isNull()) {
      std::vector<onnx::Dimension>& shape = port.shape.emplace();
      for (const val& size : elements(sizes)) {
        shape.push_back(size.isString() ? onnx::Dimension{.symbol = size.as<std::string>()}
                                        : onnx::Dimension{size.as<int>()});
      }
    }
    ports.push_back(std::move(port));
  }
}

onnx::Model graph_from_js(const val& graph, int opset, int depth) {
  onnx::check_nesting(depth);
  onnx::Model model{.opset = opset, .graph_name = name_of(graph)};
  for (const val& item : elements(graph["nodes"])) model.nodes.push_back(node_from_js(item, opset, depth));
  for (const val& item : elements(graph["initializers"])) model.initializers.push_back(initializer_from_js(item));
  add_ports(model.inputs, graph["inputs"]);
  add_ports(model.outputs, graph["outputs"]);
  onnx::normalize_wiring(model, depth > 0);
  return model;
}

onnx::Attribute attribute_from_js(const val& value, int opset, int depth) {
  if (value.isString()) return value.as<std::string>();
  if (value.isNumber()) return to_integer(value.as<double>(), ElementType::Int64);
  if (const val number = value["float"]; number.isNumber()) return number.as<float>();
  if (const val numbers = value["floats"]; !numbers.isUndefined()) return vector_from_js<float>(numbers);
  if (const val words = value["strings"]; !words.isUndefined()) return strings_from_js(words);
  if (const val tensor = value["tensor"]; !tensor.isUndefined()) return initializer_from_js(tensor);
  if (const val graph = value["graph"]; !graph.isUndefined()) {
    return onnx::Subgraph(std::make_shared<onnx::Model>(graph_from_js(graph, opset, depth + 1)));
  }
  onnx::Integers integers;
  for (const double number : vector_from_js<double>(value)) integers.push_back(to_integer(number, ElementType::Int64));
  return integers;
}

}  // namespace

onnx::Node node_from_js(const val& item, int opset, int depth) {
  onnx::Node node{name_of(item), item["opType"].as<std::string>(), strings_from_js(item["inputs"]),
                  strings_from_js(item["outputs"])};
  for (const val& entry : elements(val::global("Object").call<val>("entries", item["attributes"]))) {
    node.attributes[entry[0].as<std::string>()] = attribute_from_js(entry[1], opset, depth);
  }
  return node;
}

onnx::Model model_from_js(const val& graph) {
  onnx::Model model = graph_from_js(graph, graph["opset"].as<int>(), 0);
  onnx::untie_merged_weights(model);
  return model;
}

}  // namespace convlet::bindings
