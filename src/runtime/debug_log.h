// The debug option: says what a graph runs, and which node first gives a NaN.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace convlet {

using Log = std::function<void(const std::string&)>;

// One line for each node that computes.
std::string list_nodes(const Graph& graph, std::string_view backend);

class NanFinder {
 public:
  explicit NanFinder(const Graph& graph);

  // `flags` is the output that watch_for_nan added. Empty if no node gave a NaN.
  std::string find(std::span<const float> flags) const;

 private:
  std::vector<std::string> places_;  // by node
};

}  // namespace convlet
