// The tensors that a model stores: its initializers, and the values of its Constant nodes.
#pragma once

#include <map>
#include <string>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// By the name that nodes read. A place counts through the initializers, followed by the nodes.
std::map<std::string, size_t> find_stored_places(const Model& model);

const Tensor& stored_at(const Model& model, size_t place);

}  // namespace convlet::onnx
