// Places the largest tensors first, each in the lowest gap among those that are alive at the same time.
#include <algorithm>

#include "graph/heap_sort.h"
#include "graph/rounding.h"
#include "passes/passes.h"

namespace convlet {
namespace {

constexpr int64_t kAlignment = 64;  // bytes in a cache line

struct Block {
  ValueId value = 0;
  int first = 0;
  int last = 0;
  int64_t size = 0;
  int64_t offset = 0;
};

// Copies the values that a back end could not write straight into a variable.
void give_updates_their_own_values(Graph& graph) {
  std::vector<bool> taken(graph.value_count());
  for (const ValueId output : graph.outputs) taken[output] = true;
  for (Update& update : graph.updates) {
    const ValueId value = update.value;
    if (taken[value] || is_source(graph.producer(value).op) || graph.made_by<op::Reshape>(value) != nullptr) {
      graph.origin = graph.producer(value).origin;
      update.value = graph.add(op::Map{graph.shape(value), Expression::identity()}, {value});
    }
    taken[value] = true;
  }
}

std::vector<ValueLocation> find_lifetimes(const Graph& graph) {
  std::vector<ValueLocation> locations(graph.value_count());
  for (int at = 0; at < graph.node_count(); ++at) {
    const Node& node = graph.nodes()[at];
    for (const ValueId input : node.inputs) locations[input].last_use = at;
    const bool aliases = std::holds_alternative<op::Reshape>(node.op);
    for (const ValueId output : node.outputs) {
      locations[output] = {aliases ? locations[node.inputs[0]].storage : output, at};
    }
  }
  for (const ValueId root : graph.roots()) locations[root].last_use = graph.node_count();
  return locations;
}

std::vector<Block> find_blocks(const Graph& graph, const std::vector<ValueLocation>& locations) {
  std::vector<Block> blocks(graph.value_count());
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    const bool is_input = graph.made_by<op::Input>(value) != nullptr;
    if (locations[value].storage == value && (is_input || !is_source(graph.producer(value).op))) {
      const int64_t size = round_up(graph.byte_count(value), kAlignment);
      blocks[value] = {value, is_input ? 0 : graph.producer_index(value), 0, size};
    }
    Block& block = blocks[locations[value].storage];
    block.last = std::max(block.last, locations[value].last_use);
  }
  for (const Update& update : graph.updates) blocks[update.value].size = 0;
  std::erase_if(blocks, [](const Block& block) { return block.size == 0; });
  return blocks;
}

int64_t peak_live_bytes(const std::vector<Block>& blocks, int node_count) {
  std::vector<int64_t> changes(node_count + 2);
  for (const Block& block : blocks) {
    changes[block.first] += block.size;
    changes[block.last + 1] -= block.size;
  }
  int64_t live = 0;
  int64_t peak = 0;
  for (const int64_t change : changes) peak = std::max(peak, live += change);
  return peak;
}

}  // namespace

Plan plan_memory(const Graph& graph) {
  Plan plan{graph};
  give_updates_their_own_values(plan.graph);
  plan.locations = find_lifetimes(plan.graph);
  plan.in_place = find_updates_in_place(plan);
  std::vector<Block> blocks = find_blocks(plan.graph, plan.locations);
  plan.peak_live_bytes = peak_live_bytes(blocks, plan.graph.node_count());

  heap_sort(blocks,
            [](const Block& a, const Block& b) { return a.size != b.size ? a.size > b.size : a.value < b.value; });
  std::vector<Block> placed;  // by offset
  for (Block block : blocks) {
    for (const Block& other : placed) {
      if (other.last < block.first || block.last < other.first) continue;
      if (block.offset + block.size <= other.offset) break;
      block.offset = std::max(block.offset, other.offset + other.size);
    }
    const auto after = [&](const Block& other) { return other.offset > block.offset; };
    placed.insert(std::find_if(placed.begin(), placed.end(), after), block);
    plan.locations[block.value].offset = block.offset;
    plan.arena_bytes = std::max(plan.arena_bytes, block.offset + block.size);
  }
  for (ValueLocation& location : plan.locations) location.offset = plan.locations[location.storage].offset;
  return plan;
}

}  // namespace convlet
