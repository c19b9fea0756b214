#include "bindings/ports.h"

namespace convlet::bindings {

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
    item.set("typeName", onnx::type_name(port.type));
    item.set("shape", shape);
    list.call<void>("push", item);
  }
  return list;
}

}  // namespace convlet::bindings
