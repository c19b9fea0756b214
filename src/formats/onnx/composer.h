// Writes a node as other ONNX nodes, each of which is lowered at once, so that the writer can go by its shapes and
// values.
#pragma once

#include "formats/onnx/node_context.h"

namespace convlet::onnx {

// Tensors have names of the writer's choice. The node's own inputs are "0", "1" and so on, and are float32 if they are
// of any floating-point type, so that no step rounds to half floats.
class Composer {
 public:
  explicit Composer(NodeContext& node);

  const Operand& operand(const std::string& name) const { return scope_.tensors.at(name); }

  // The node has the meaning of the newest opset.
  void add(const Node& node);
  // Adds the nodes of the subgraph in this attribute.
  void add_subgraph(const std::string& attribute, const Strings& inputs, const Strings& outputs);

 private:
  NodeContext& node_;
  Lowered scope_;
};

}  // namespace convlet::onnx
