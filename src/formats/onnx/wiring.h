// Gives a graph that was just read the invariants that model.h promises.
#pragma once

#include "formats/onnx/model.h"

namespace convlet::onnx {

// Drops inputs that have an initializer, names the nodes and sorts them, producers first. Refuses a graph in which a
// tensor has no source or two, or which has a cycle. In a subgraph, a tensor without a source is captured. A second
// call changes nothing.
void normalize_wiring(Model& model, bool is_subgraph = false);

}  // namespace convlet::onnx
