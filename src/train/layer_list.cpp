#include "train/layer_list.h"

namespace convlet {

std::vector<ListedLayer> list_layers(const onnx::Model& model, const std::map<std::string, std::string>& built,
                                     bool is_imported) {
  std::vector<ListedLayer> layers;
  std::map<std::string, size_t> positions;
  for (const onnx::Node& node : model.nodes) {
    const auto owner = built.find(node.name.substr(0, node.name.find(':')));
    const bool is_built = owner != built.end();
    if (node.outputs.empty() || (!is_built && (!is_imported || node.op_type == "Constant"))) continue;
    const std::string& name = is_built ? owner->first : node.name;
    const auto [position, is_new] = positions.try_emplace(name, layers.size());
    if (is_new) layers.push_back({name, is_built ? owner->second : node.op_type, is_built});
    layers[position->second].nodes.push_back(node.name);
    layers[position->second].tensor = node.outputs[0];
  }
  return layers;
}

}  // namespace convlet
