// A run whose shapes or path depend on its data goes in stages. Each is an Inference that computes as much as can be
// lowered. js/operators/stages.ts then settles the nodes that were blocked, and feeds the next.
#pragma once

#include <string>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet {

// Where a stage after the first begins. Its feeds name tensors of that graph.
struct StageStart {
  // The way to a subgraph: a node's name and its attribute for each level. Empty for the model's own graph.
  onnx::Strings path;
  // The tensors that a subgraph captures but is not fed, because the model's own graph has them without any input.
  onnx::Strings inherited;
};

struct StageEnd {
  // The nodes that need the values of their inputs. Empty if the stage reaches all that is wanted.
  std::vector<const onnx::Node*> blocked;
  // The tensors that those nodes and the later stages need from this one. The last stage has those that are wanted.
  onnx::Strings carried;
};

}  // namespace convlet
