// The tensors that a model stores: its initializers, and the values of its Constant nodes.
#pragma once

#include <map>
#include <string>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// The place of each, by the name that nodes read: the index of an initializer, or the number of initializers plus the
// index of a Constant node.
std::map<std::string, size_t> find_stored_places(const Model& model);

const Tensor& stored_at(const Model& model, size_t place);
Tensor& stored_at(Model& model, size_t place);

}  // namespace convlet::onnx
