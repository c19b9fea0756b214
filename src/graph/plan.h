// A graph that is ready for a back end, with the memory of its values planned by passes/plan_memory.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace convlet {

struct ValueLocation {
  static constexpr int64_t kOutside = -1;

  // The value whose memory this one shares: itself, unless it is a Reshape.
  ValueId storage = 0;
  // The position of the last node that reads this value, not counting reads through a Reshape. It is the producer's
  // position if no node reads it, and the node count for a root. Back ends on which a Reshape copies use it to recycle
  // memory.
  int last_use = 0;
  // In bytes from the start of the arena, a multiple of 64. Inputs live from before the first node.
  // kOutside if `storage` is a constant, a variable or an update's value.
  int64_t offset = kOutside;
};

// Nodes run in order, and none writes over its own inputs, except for an update in place. Each update has a value of
// its own, which a node other than a source or a Reshape computes, so that it can be written straight into the variable
// or into a spare copy of it. No tensor is empty.
struct Plan {
  Graph graph;
  std::vector<ValueLocation> locations;  // by value
  std::vector<bool> in_place;            // by update: whether it may be written over the variable's old values
  int64_t arena_bytes = 0;
  int64_t peak_live_bytes = 0;  // of the largest set of live tensors: no arena can be smaller
};

}  // namespace convlet
