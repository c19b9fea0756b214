#include "runtime/forward_analysis.h"

#include <algorithm>

#include "backend/reference/kernels.h"
#include "backend/reference/reference_backend.h"
#include "formats/onnx/dataflow.h"
#include "formats/onnx/structure.h"
#include "graph/error.h"
#include "passes/passes.h"
#include "passes/rewriter.h"
#include "runtime/forward.h"

namespace convlet {
namespace {

// Parameters are variables here, so that nothing is computed with their values.
Forward make_forward(Graph& graph, const Network& network, const std::vector<Feed>& feeds) {
  return {graph, network, feeds, [&](int index) { return variable(graph, network.parameters()[index].shape, index); }};
}

// A cheap test that spares most models the lowering which would tell for certain.
bool may_spell_out_activation(const onnx::Model& model, const onnx::Node& closing) {
  return onnx::is_one_of(closing, {"Div", "Mul", "Sub", "Exp", "Log", "Reciprocal"}) &&
         std::ranges::any_of(model.nodes, [](const onnx::Node& node) {
           return onnx::is_one_of(node, {"Exp", "Softmax", "ReduceLogSumExp"});
         });
}

}  // namespace

ForwardAnalysis analyze_forward(const Network& network, const std::vector<Feed>& feeds) {
  Graph graph;
  Forward forward = make_forward(graph, network, feeds);
  std::vector<std::string> outputs;
  for (const onnx::ValueInfo& output : network.model().outputs) outputs.push_back(output.name);
  ForwardAnalysis result;
  const StageEnd end = forward.lower_stage(outputs);
  for (const onnx::Node* node : end.blocked) result.blocked.push_back(node->name);
  outputs = end.carried;
  const auto& tensors = forward.tensors(outputs);
  for (const auto& [name, operand] : tensors) {
    if (operand.known || operand.value) result.shapes[name] = operand.shape();
  }
  for (const std::string& output : outputs) {
    if (const Value value = tensors.at(output).value) graph.outputs.push_back(value.id);
  }
  graph = remove_unused(graph);
  for (const Node& node : graph.nodes()) result.flops[node.origin.layer] += flop_count(graph, node);
  result.graph = fuse(lower_quantization(assign_layouts(graph), reference::evaluate, false), reference::kFusionLimits);
  result.working_bytes = plan_memory(result.graph).arena_bytes;
  return result;
}

ReceptiveField receptive_field(const Network& network, const Feed& feed, int axis) {
  Graph graph;
  const Value output = make_forward(graph, network, {feed}).tensor(network.model().outputs.at(0).name).value;
  return output ? receptive_field(graph, output.id, axis) : ReceptiveField{};
}

ClosingActivation closing_activation(const Network& network, const std::string& output) {
  constexpr int kUsualSide = 224;
  const onnx::Node* closing = onnx::closing_node(network.model(), output);
  if (closing == nullptr) return ClosingActivation::None;
  if (onnx::is_one_of(*closing, {"Sigmoid", "QLinearSigmoid"})) return ClosingActivation::Sigmoid;
  const bool is_softmax = onnx::is_one_of(*closing, {"Softmax", "LogSoftmax", "QLinearSoftmax"});
  if (!is_softmax && !may_spell_out_activation(network.model(), *closing)) return ClosingActivation::None;

  const ClosingActivation by_name = is_softmax ? ClosingActivation::Softmax : ClosingActivation::None;
  std::vector<Feed> feeds;
  for (const onnx::ValueInfo& input : network.model().inputs) {
    if (!input.shape) return by_name;
    Shape shape;
    for (const onnx::Dimension& dimension : *input.shape) {
      const int usual = shape.empty() ? 1 : kUsualSide;
      shape.push_back(dimension.size == onnx::Dimension::kFree ? usual : dimension.size);
    }
    feeds.push_back({input.name, input.type, shape});
  }
  try {
    Graph graph;
    return make_forward(graph, network, feeds).logits(output).activation;
  } catch (const Error&) {
    return by_name;
  }
}

Shape logits_shape(const Network& network, const Feed& feed) {
  Graph graph;
  return make_forward(graph, network, {feed}).logits(network.model().outputs.at(0).name).value.shape();
}

}  // namespace convlet
