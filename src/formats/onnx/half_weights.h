// Stores a model's weights as float16, each behind a Cast to float32, so that the graph computes as before. Opening the
// file takes the casts out again. The names that this gives are a stored format: see docs/formats.md.
#pragma once

#include <span>

#include "formats/onnx/parameters.h"

namespace convlet::onnx {

// Gives a float32 parameter's tensor the type float16, unless that would harm `values`. Call it before put_parameter,
// and then call cast_halved_parameters with those for which it returned true.
bool halve_parameter(Model& model, const Parameter& parameter, std::span<const float> values);

// Renames each tensor, and adds the Cast that gives its old name and type. Places in the model are no longer valid.
void cast_halved_parameters(Model& model, std::span<const Parameter* const> halved);

// Undoes both, but for the rounding.
void widen_halved_parameters(Model& model);

}  // namespace convlet::onnx
