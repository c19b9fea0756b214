// What JavaScript is told of any model's graph, whether or not it can run.
#pragma once

#include "bindings/convert.h"
#include "formats/onnx/model.h"

namespace convlet::bindings {

// { inputs, outputs, constantInputs, nodes }, as js/engine/module.ts declares them.
val model_facts(const onnx::Model& model);

}  // namespace convlet::bindings
