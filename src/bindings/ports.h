// A model's inputs and outputs as `Port` in js/engine/module.ts.
#pragma once

#include "bindings/convert.h"
#include "formats/onnx/model.h"

namespace convlet::bindings {

val describe_ports(const std::vector<onnx::ValueInfo>& ports);

}  // namespace convlet::bindings
