// Gives a graph that was just read the invariants that model.h promises.
#pragma once

#include "formats/onnx/model.h"

namespace convlet::onnx {

// Drops inputs that have an initializer, names the nodes and sorts them, producers first. Refuses a graph in which a
// tensor has no source or two, or which has a cycle. A second call changes nothing.
void normalize_wiring(Model& model);

}  // namespace convlet::onnx
