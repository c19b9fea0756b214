#include "formats/onnx/inspect.h"

#include <map>
#include <utility>

#include "formats/onnx/operator.h"
#include "graph/error.h"

namespace convlet::onnx {

namespace {

void add_type(Inspection& inspection, const char* role, const std::string& name, ElementType type) {
  inspection.types.insert(type_name(type));
  if (element_size(type) > 0) return;
  const std::string fault =
      type == ElementType::Undefined ? "is not a tensor" : text("has the unsupported type ", type_name(type));
  inspection.obstacles.push_back({{}, {}, text("the ", role, " \"", name, "\" ", fault)});
}

void inspect_graph(const Model& model, Inspection& inspection) {
  for (const Tensor& tensor : model.initializers) {
    add_type(inspection, "initializer", tensor.name, tensor.type);
    inspection.stored_bytes += static_cast<int64_t>(tensor.bytes.size());
  }
  for (const Node& node : model.nodes) {
    inspection.operators.push_back(node.op_type);
    if (std::string reason = find_obstacle(node, model.opset); !reason.empty()) {
      inspection.obstacles.push_back({node.name, node.op_type, std::move(reason)});
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* subgraph = std::get_if<Subgraph>(&attribute)) inspect_graph(**subgraph, inspection);
      if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
        inspection.types.insert(type_name(tensor->type));
        inspection.stored_bytes += static_cast<int64_t>(tensor->bytes.size());
      }
    }
  }
}

}  // namespace

Inspection inspect(const Model& model) {
  Inspection inspection;
  if (model.opset < 1 || model.opset > kNewestOpset) {
    inspection.obstacles.push_back({{},
                                    {},
                                    text("opset ", model.opset, " is not supported, only ", kOldestFullOpset, " to ",
                                         kNewestOpset, " (onnx.version_converter converts between them)")});
  }
  for (const ValueInfo& input : model.inputs) add_type(inspection, "input", input.name, input.type);
  for (const ValueInfo& output : model.outputs) add_type(inspection, "output", output.name, output.type);
  inspect_graph(model, inspection);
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
