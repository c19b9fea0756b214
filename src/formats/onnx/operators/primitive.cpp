// The primitives that no operator of the engine's own stands for, as rows for the operator library to compose from.
#include <array>

#include "formats/onnx/node_context.h"

namespace convlet::onnx {
namespace {

void lower_top_positions(NodeContext& node) {
  const op::TopK search{checked_size(node.integer("count")), node.flag("smallest")};
  node.output(emit(node.graph, search, {node.input(0)}), ElementType::Int32);
}

void lower_scatter_rows(NodeContext& node) {
  const std::string reduction = node.word("reduction", "none");
  op::Scatter scatter;
  if (reduction == "add") scatter.combine = Scalar::Add;
  if (reduction == "mul") scatter.combine = Scalar::Mul;
  if (reduction == "min") scatter.combine = Scalar::Min;
  if (reduction == "max") scatter.combine = Scalar::Max;
  node.output(emit(node.graph, scatter, {node.input(0), node.input(1), node.input(2)}));
}

constexpr auto kPrimitiveRows = std::to_array<Operator>({
    {"scatterRows", lower_scatter_rows, "vvv"},
    {"topPositions", lower_top_positions},
});

}  // namespace

std::span<const Operator> primitive_operators() { return kPrimitiveRows; }

}  // namespace convlet::onnx
