// A graph that is ready for a back end, with the memory of its values planned by passes/plan_memory.
#pragma once

#include <cstdint>
#include <memory>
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
  // kOutside if `storage` is a constant, a variable or an update's value, or lies in another plan's memory.
  int64_t offset = kOutside;
};

struct Plan;

// The nodes at the positions in [first, end), which run together, for one group of the batch's samples at a time.
struct GroupedRun {
  int first = 0;
  int end = 0;
  int batch = 0;
  int groups = 0;
  // The same nodes for one group.
  std::shared_ptr<const Plan> body;
  // The values behind the body's inputs and outputs. One that is larger than the body's holds a part for each group.
  // Any other output is the sum over all groups. The nodes' remaining values have no memory in the whole plan.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

// Nodes run in order, and none writes over its own inputs, except for an update in place and in a plan for a cache.
// Each update has a value of its own, which a node other than a source or a Reshape computes, so that it can be written
// straight into the variable or into a spare copy of it. No tensor is empty.
struct Plan {
  Graph graph;
  std::vector<ValueLocation> locations;  // by value
  std::vector<bool> in_place;            // by update: whether it may be written over the variable's old values
  std::vector<GroupedRun> runs;          // only from plan_for_cache
  int64_t arena_bytes = 0;
  int64_t peak_live_bytes = 0;  // of the largest set of live tensors: no arena can be smaller
};

}  // namespace convlet
