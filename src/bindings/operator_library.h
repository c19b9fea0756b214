// The engine's side of js/operators/: lowering a node through that library, and the end of a stage of a run.
#pragma once

#include "bindings/convert.h"
#include "runtime/inference.h"

namespace convlet::bindings {

// See StageEnd in js/engine/module.ts.
val stage_end_to_js(const Inference& inference);

}  // namespace convlet::bindings
