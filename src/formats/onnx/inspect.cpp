#include "formats/onnx/inspect.h"

#include <map>
#include <utility>

#include "formats/onnx/operator.h"
#include "graph/error.h"

namespace convlet::onnx {

Inspection inspect(const Model& model) {
  Inspection inspection;
  const auto add_obstacle = [&](std::string reason) { inspection.obstacles.push_back({{}, {}, std::move(reason)}); };
  const auto add_type = [&](const char* role, const std::string& name, ElementType type) {
    inspection.types.insert(type_name(type));
    if (element_size(type) > 0) return;
    add_obstacle(
        text("the ", role, " \"", name, "\" ",
             type == ElementType::Undefined ? "is not a tensor" : text("has the unsupported type ", type_name(type))));
  };

  if (model.opset < 1 || model.opset > kNewestOpset) {
    add_obstacle(text("opset ", model.opset, " is not supported, only ", kOldestFullOpset, " to ", kNewestOpset,
                      " (onnx.version_converter converts between them)"));
  }
  for (const ValueInfo& input : model.inputs) add_type("input", input.name, input.type);
  for (const ValueInfo& output : model.outputs) add_type("output", output.name, output.type);
  for (const Tensor& tensor : model.initializers) {
    add_type("initializer", tensor.name, tensor.type);
    inspection.stored_bytes += static_cast<int64_t>(tensor.bytes.size());
  }
  for (const Node& node : model.nodes) {
    if (std::string reason = find_obstacle(node, model.opset); !reason.empty()) {
      inspection.obstacles.push_back({node.name, node.op_type, std::move(reason)});
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
        inspection.types.insert(type_name(tensor->type));
        inspection.stored_bytes += static_cast<int64_t>(tensor->bytes.size());
      }
    }
  }
  return inspection;
}

void require_supported(const Model& model) {
  // Nodes that fail for the same reason share a line.
  std::map<std::string, std::string> nodes_by_reason;
  for (const Obstacle& obstacle : inspect(model).obstacles) {
    std::string& nodes =
        nodes_by_reason[obstacle.node.empty() ? obstacle.reason : text(obstacle.op_type, ": ", obstacle.reason)];
    if (!obstacle.node.empty()) nodes += text(nodes.empty() ? " (in \"" : ", \"", obstacle.node, "\"");
  }
  if (nodes_by_reason.empty()) return;
  std::string lines;
  for (const auto& [reason, nodes] : nodes_by_reason) lines += text("\n- ", reason, nodes, nodes.empty() ? "" : ")");
  fail("UNSUPPORTED", "This model cannot run:", lines,
       "\nExport it again without these. Convlet's docs/operators.md lists what is supported.");
}

}  // namespace convlet::onnx
