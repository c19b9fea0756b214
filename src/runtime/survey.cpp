#include "runtime/survey.h"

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

}  // namespace

Survey survey(const Network& network, const std::vector<Feed>& feeds) {
  Graph graph;
  Forward forward = make_forward(graph, network, feeds);
  std::vector<std::string> outputs;
  for (const onnx::ValueInfo& output : network.model().outputs) outputs.push_back(output.name);
  const auto& tensors = forward.tensors(outputs);

  Survey result;
  for (const auto& [name, operand] : tensors) {
    if (operand.known || operand.value) result.shapes[name] = operand.shape();
  }
  for (const std::string& output : outputs) {
    if (const Value value = tensors.at(output).value) graph.outputs.push_back(value.id);
  }
  graph = remove_unused(graph);
  for (const Node& node : graph.nodes()) result.flops[node.origin.layer] += flop_count(graph, node);
  result.graph = fuse(assign_layouts(graph));
  result.working_bytes = plan_memory(result.graph).arena_size * static_cast<int64_t>(sizeof(float));
  return result;
}

ReceptiveField receptive_field(const Network& network, const Feed& feed, int axis) {
  Graph graph;
  const Value output = make_forward(graph, network, {feed}).tensor(network.model().outputs.at(0).name).value;
  return output ? receptive_field(graph, output.id, axis) : ReceptiveField{};
}

const onnx::Node* closing_activation(const Network& network) {
  constexpr int kUsualSide = 224;
  const onnx::Node* closing = onnx::closing_activation(network.model());
  if (closing == nullptr || closing->op_type == "Sigmoid") return closing;
  std::vector<Feed> feeds;
  for (const onnx::ValueInfo& input : network.model().inputs) {
    if (!input.shape) return closing;
    Shape shape;
    for (const onnx::Dimension& dimension : *input.shape) {
      const int usual = shape.empty() ? 1 : kUsualSide;
      shape.push_back(dimension.size == onnx::Dimension::kFree ? usual : dimension.size);
    }
    feeds.push_back({input.name, input.type, shape});
  }
  try {
    Graph graph;
    return make_forward(graph, network, feeds).closing_activation();
  } catch (const Error&) {
    return closing;
  }
}

Shape logits_shape(const Network& network, const Feed& feed) {
  Graph graph;
  return make_forward(graph, network, {feed}).logits().shape();
}

}  // namespace convlet
