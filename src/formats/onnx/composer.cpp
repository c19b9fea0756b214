#include "formats/onnx/composer.h"

#include <utility>

#include "formats/onnx/fold.h"

namespace convlet::onnx {

Composer::Composer(NodeContext& node) : node_(node) {
  for (int i = 0; i < node.input_count(); ++i) {
    if (!node.has_input(i)) continue;
    Operand& input = scope_.tensors[text(i)] = node.operand(i);
    input.type = computed_type(input.type);
  }
}

void Composer::add(const Node& node) { lower_composed(node_.graph, node, scope_, node_.evaluate); }

void Composer::add_subgraph(const std::string& attribute, const Strings& inputs, const Strings& outputs) {
  const Node& source = node_.source();
  const Model& subgraph = **source.attribute<Subgraph>(attribute.c_str());
  std::map<std::string, Operand> given;
  for (size_t i = source.own_input_count(); i < source.inputs.size(); ++i) {
    given[source.inputs[i]] = node_.operand(static_cast<int>(i));
  }
  // The node's other subgraph may capture a name that this one defines.
  for (const Node& node : subgraph.nodes) {
    for (const std::string& name : node.outputs) given.erase(name);
  }
  // All iterations of a loop share one copy of its stored tensors.
  for (const Tensor& tensor : subgraph.initializers) {
    Operand& stored = scope_.tensors[text(attribute, "/", tensor.name)];
    if (!stored.known) stored = {.type = tensor.type, .known = std::make_shared<const Tensor>(tensor)};
    materialize(node_.graph, stored);
    given[tensor.name] = stored;
  }
  for (size_t i = 0; i < inputs.size(); ++i) given[subgraph.inputs.at(i).name] = operand(inputs[i]);
  Strings wanted;
  for (const ValueInfo& output : subgraph.outputs) wanted.push_back(output.name);
  Lowered lowered =
      lower(node_.graph, subgraph, std::move(given), wanted, {.evaluate = node_.evaluate, .level = Level::Subgraph});
  for (size_t i = 0; i < outputs.size(); ++i) scope_.tensors[outputs[i]] = lowered.tensors[wanted.at(i)];
}

}  // namespace convlet::onnx
