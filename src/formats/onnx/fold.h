// Computes nodes whose inputs are all known, which is how shape arithmetic disappears from the graph.
#pragma once

#include <optional>
#include <vector>

#include "formats/onnx/lower.h"
#include "formats/onnx/operator.h"

namespace convlet::onnx {

// The node's outputs, all known; or nothing, if an input is not known or the work is better left to a back end.
std::optional<std::vector<Operand>> fold(const Operator& op, const Node& node, int opset, std::vector<Operand> inputs,
                                         Evaluator evaluate);

// Gives a known operand its `value`, as a constant of the graph.
void materialize(Graph& graph, Operand& operand);

}  // namespace convlet::onnx
