// An ONNX graph that JavaScript gives as plain data: GraphData in js/engine/module.ts.
#pragma once

#include "bindings/convert.h"
#include "formats/onnx/model.h"

namespace convlet::bindings {

// Checks and orders the graph as reading a file does.
onnx::Model model_from_js(const val& graph);

// `opset` and `depth` are those of the graph that it lies in.
onnx::Node node_from_js(const val& item, int opset, int depth);

}  // namespace convlet::bindings
