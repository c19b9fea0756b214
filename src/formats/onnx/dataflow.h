// Follows a model's tensors back to where they come from, without shapes.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

// For each node's output, the node's position.
std::map<std::string, int> find_producers(const Model& model);

// The wanted tensors and all that they are computed from, going no further back than the `given` ones.
std::set<std::string> find_ancestors(const Model& model, const std::vector<std::string>& wanted,
                                     const std::set<std::string>& given = {});

// The tensors whose values decide a shape or an attribute.
std::set<std::string> find_deciding_tensors(const Model& model);

bool produces_any(const Node& node, const std::set<std::string>& tensors);

}  // namespace convlet::onnx
