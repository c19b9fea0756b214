#include "runtime/debug_log.h"

#include <algorithm>
#include <array>

#include "graph/error.h"
#include "graph/op_name.h"

namespace convlet {
namespace {

std::string place_of(const Node& node) {
  constexpr std::array<const char*, 3> kPhases{"forward pass", "backward pass", "update"};
  if (std::holds_alternative<op::Input>(node.op)) return "the data";
  return text("the ", kPhases[static_cast<int>(node.origin.phase)], " of \"", node.origin.layer, "\"");
}

}  // namespace

std::string list_nodes(const Graph& graph, std::string_view backend) {
  std::string lines = text("Compiled for ", backend, ":");
  for (const Node& node : graph.nodes()) {
    if (is_source(node.op)) continue;
    lines += text("\n  ", op_name(node.op), " ", graph.shape(node.outputs[0]), " in ", place_of(node));
  }
  return lines;
}

NanFinder::NanFinder(const Graph& graph) {
  for (const Node& node : graph.nodes()) places_.push_back(place_of(node));
}

std::string NanFinder::find(std::span<const float> flags) const {
  const auto first = std::find_if(flags.begin(), flags.end(), [](float flag) { return flag != 0; });
  return first == flags.end() ? "" : text("the first NaN is in ", places_[first - flags.begin()]);
}

}  // namespace convlet
