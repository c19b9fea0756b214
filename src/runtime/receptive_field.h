// The receptive field of an image-to-image graph along one axis, which tells how the graph can be run in tiles.
#pragma once

#include "graph/graph.h"

namespace convlet {

struct ReceptiveField {
  // No output depends on an input that lies further than this from its own position. It is the axis's size less one if
  // outputs can depend on all inputs.
  int reach = 0;
  // The graph treats two tiles alike only if they start a multiple of this apart.
  int stride = 1;
};

// `axis` is that of the graph's first input, and of `output`.
ReceptiveField receptive_field(const Graph& graph, ValueId output, int axis);

}  // namespace convlet
