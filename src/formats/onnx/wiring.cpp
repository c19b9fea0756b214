#include "formats/onnx/wiring.h"

#include <set>
#include <utility>

#include "graph/error.h"

namespace convlet::onnx {
namespace {

constexpr int kNoNode = -1;
// The search for weights goes through a subgraph once for each tensor that it captures.
constexpr size_t kMaxCaptures = 2048;

void name_nodes(std::vector<Node>& nodes) {
  // Names from the file come first, so that a made-up one never takes their place.
  std::map<std::string, int> owners;
  for (int i = 0; i < static_cast<int>(nodes.size()); ++i) {
    if (!nodes[i].name.empty()) owners.try_emplace(nodes[i].name, i);
  }
  for (int i = 0; i < static_cast<int>(nodes.size()); ++i) {
    std::string& name = nodes[i].name;
    if (name.empty()) name = text(nodes[i].op_type, "_", i);
    while (owners.try_emplace(name, i).first->second != i) name += text("_", i);
  }
}

void add_captured_inputs(Node& node) {
  const size_t count = node.own_input_count();
  node.inputs.resize(count);
  std::set<std::string> added;
  for (const auto& [key, attribute] : node.attributes) {
    const auto* subgraph = std::get_if<Subgraph>(&attribute);
    if (subgraph == nullptr) continue;
    for (const std::string& name : (*subgraph)->captures) {
      if (added.insert(name).second) node.inputs.push_back(name);
    }
  }
  node.captured = node.inputs.size() - count;
  if (node.captured > kMaxCaptures) {
    fail("LIMIT_EXCEEDED", "Node \"", node.name, "\" reads more than ", kMaxCaptures,
         " tensors through its subgraphs.");
  }
}

void find_captures(Model& model, std::map<std::string, int>& sources) {
  model.captures.clear();
  const auto capture = [&](const std::string& name) {
    if (!name.empty() && sources.try_emplace(name, kNoNode).second) model.captures.push_back(name);
  };
  for (const Node& node : model.nodes) {
    for (const std::string& name : node.inputs) capture(name);
  }
  for (const ValueInfo& output : model.outputs) capture(output.name);
}

// For each tensor, the position of its node, or kNoNode for inputs and initializers.
std::map<std::string, int> find_sources(Model& model) {
  std::map<std::string, int> sources;
  const auto define = [&](const std::string& name, int node) {
    if (!sources.try_emplace(name, node).second) fail("INVALID_MODEL", "The tensor \"", name, "\" is defined twice.");
  };
  for (const Tensor& tensor : model.initializers) define(tensor.name, kNoNode);
  std::erase_if(model.inputs, [&](const ValueInfo& input) { return sources.contains(input.name); });
  for (const ValueInfo& input : model.inputs) define(input.name, kNoNode);
  for (int i = 0; i < static_cast<int>(model.nodes.size()); ++i) {
    for (const std::string& name : model.nodes[i].outputs) {
      if (!name.empty()) define(name, i);
    }
  }
  return sources;
}

// A depth-first search with a stack of its own, since a chain of nodes can be longer than the call stack allows.
void sort_nodes(std::vector<Node>& nodes, const std::map<std::string, int>& sources) {
  enum class State : uint8_t { Waiting, Open, Placed };
  std::vector<State> states(nodes.size());
  std::vector<int> next_input(nodes.size());
  std::vector<Node> sorted;
  for (int root = 0; root < static_cast<int>(nodes.size()); ++root) {
    if (states[root] == State::Placed) continue;
    for (std::vector<int> path{root}; !path.empty();) {
      const int at = path.back();
      Node& node = nodes[at];
      states[at] = State::Open;
      if (next_input[at] == static_cast<int>(node.inputs.size())) {
        states[at] = State::Placed;
        sorted.push_back(std::move(node));
        path.pop_back();
        continue;
      }
      const std::string& name = node.inputs[next_input[at]++];
      if (name.empty()) continue;
      const auto source = sources.find(name);
      if (source == sources.end()) {
        fail("INVALID_MODEL", "Node \"", node.name, "\" reads the tensor \"", name, "\", which nothing defines.");
      }
      if (source->second == kNoNode || states[source->second] == State::Placed) continue;
      if (states[source->second] == State::Open) {
        fail("INVALID_MODEL", "The graph has a cycle: node \"", node.name, "\" depends on its own output.");
      }
      path.push_back(source->second);
    }
  }
  nodes = std::move(sorted);
}

}  // namespace

void normalize_wiring(Model& model, bool is_subgraph) {
  name_nodes(model.nodes);
  for (Node& node : model.nodes) add_captured_inputs(node);
  std::map<std::string, int> sources = find_sources(model);
  if (is_subgraph) find_captures(model, sources);
  sort_nodes(model.nodes, sources);
  if (model.outputs.empty()) fail("INVALID_MODEL", "The graph has no outputs.");
  for (const ValueInfo& output : model.outputs) {
    if (!sources.contains(output.name)) fail("INVALID_MODEL", "Nothing defines the output \"", output.name, "\".");
  }
}

}  // namespace convlet::onnx
