// Tells whether a model can run, from its graph alone.
#pragma once

#include <cstdint>

#include <set>
#include <string>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

struct Obstacle {
  std::string node;  // this and `op_type` are empty if the fault lies with no node
  std::string op_type;
  std::string reason;
};

struct Inspection {
  std::vector<Obstacle> obstacles;
  Strings operators;            // of each node, also in subgraphs
  std::set<std::string> types;  // of inputs, outputs and stored tensors
  int64_t stored_bytes = 0;
};

// Obstacles that depend on shapes or on computed types are found later, when the model is lowered.
Inspection inspect(const Model& model);

// Fails with UNSUPPORTED and a message that lists every obstacle.
void require_supported(const Model& model);

}  // namespace convlet::onnx
