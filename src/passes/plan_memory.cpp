// Places the largest tensors first, each in the lowest gap among those that are alive at the same time.
#include <algorithm>
#include <numeric>
#include <utility>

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

// By value. One that is not in the arena has the size 0.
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
  return blocks;
}

// All that a run reads or leaves is alive throughout it, and the rest of its values need no block.
void span_run(const Plan& plan, const GroupedRun& run, std::vector<Block>& blocks) {
  for (const ValueId input : run.inputs) {
    Block& block = blocks[plan.locations[input].storage];
    block.last = std::max(block.last, run.end - 1);
  }
  for (int at = run.first; at < run.end; ++at) {
    for (const ValueId output : plan.graph.nodes()[at].outputs) {
      blocks[output].first = run.first;
      if (std::ranges::count(run.outputs, output) == 0) blocks[output].size = 0;
    }
  }
}

// Joins the block of a Map's only result to that of an input of the same size which ends there. Writing over what has
// just been read spares the cache one stream.
void overwrite_inputs(const Plan& plan, std::vector<Block>& blocks, std::vector<ValueId>& hosts) {
  const Graph& graph = plan.graph;
  for (int at = 0; at < graph.node_count(); ++at) {
    const Node& node = graph.nodes()[at];
    const ValueId result = node.outputs[0];
    const auto holds_node = [at](const GroupedRun& run) { return run.first <= at && at < run.end; };
    if (!std::holds_alternative<op::Map>(node.op) || node.outputs.size() > 1 ||
        std::ranges::any_of(plan.runs, holds_node))
      continue;
    for (const ValueId input : node.inputs) {
      const ValueId storage = plan.locations[input].storage;
      Block& host = blocks[hosts[storage]];
      if (blocks[result].size == 0 || host.size == 0 || host.last != at || is_source(graph.producer(storage).op) ||
          graph.element_type(result) != ElementType::Float || graph.byte_count(input) != graph.byte_count(result)) {
        continue;
      }
      host.last = blocks[result].last;
      blocks[result].size = 0;
      hosts[result] = host.value;
    }
  }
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

Plan plan_memory(const Graph& graph, std::vector<GroupedRun> runs, bool overwrites_inputs,
                 std::span<const ValueId> outside) {
  Plan plan{.graph = graph, .runs = std::move(runs)};
  give_updates_their_own_values(plan.graph);
  plan.locations = find_lifetimes(plan.graph);
  plan.in_place = find_updates_in_place(plan);
  std::vector<Block> blocks = find_blocks(plan.graph, plan.locations);
  for (const ValueId value : outside) blocks[value].size = 0;
  for (const GroupedRun& run : plan.runs) span_run(plan, run, blocks);
  std::vector<ValueId> hosts(plan.graph.value_count());  // by value: whose block it lies in
  std::iota(hosts.begin(), hosts.end(), 0);
  if (overwrites_inputs) overwrite_inputs(plan, blocks, hosts);
  std::erase_if(blocks, [](const Block& block) { return block.size == 0; });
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
  for (ValueLocation& location : plan.locations) location.offset = plan.locations[hosts[location.storage]].offset;
  return plan;
}

}  // namespace convlet
