#include "bindings/model_facts.h"

#include "formats/onnx/lower.h"

namespace convlet::bindings {
namespace {

val describe_ports(const std::vector<onnx::ValueInfo>& ports) {
  val list = val::array();
  for (const onnx::ValueInfo& port : ports) {
    val shape = port.shape ? val::array() : val::null();
    for (const onnx::Dimension& dimension : port.shape.value_or(std::vector<onnx::Dimension>())) {
      shape.call<void>("push", dimension.size == onnx::Dimension::kFree ? val::null() : val(dimension.size));
    }
    val item = val::object();
    item.set("name", port.name);
    item.set("type", static_cast<int>(port.type));
    item.set("typeName", type_name(port.type));
    item.set("shape", shape);
    list.call<void>("push", item);
  }
  return list;
}

}  // namespace

val model_facts(const onnx::Model& model) {
  val nodes = val::array();
  for (const onnx::Node& node : model.nodes) {
    val item = val::object();
    item.set("name", node.name);
    item.set("opType", node.op_type);
    item.set("inputs", array_to_js(node.inputs));
    item.set("outputs", array_to_js(node.outputs));
    nodes.call<void>("push", item);
  }
  val facts = val::object();
  facts.set("inputs", describe_ports(model.inputs));
  facts.set("outputs", describe_ports(model.outputs));
  facts.set("constantInputs", array_to_js(onnx::constant_inputs(model)));
  facts.set("nodes", nodes);
  return facts;
}

}  // namespace convlet::bindings
