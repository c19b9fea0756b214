// The passes, in the order in which they run. Each is a plain function from graph to graph that keeps the order of
// inputs, outputs and updates.
#pragma once

#include <functional>

#include "graph/array.h"
#include "graph/builder.h"
#include "graph/fusion.h"
#include "graph/plan.h"
#include "passes/rewriter.h"

namespace convlet {

// Sinks transposes until they cancel, so that an NCHW model runs channels-last between its borders.
Graph assign_layouts(const Graph& graph);

// Moves constant scales and shifts, such as a batch norm at inference, into the convolution before them.
Graph fold_scales(const Graph& graph);

// Computes what depends on constants alone.
Graph fold_constants(const Graph& graph, Evaluator evaluate);

// Has pools and narrow pointwise convolutions read the parts of a concatenation, so that it is never made.
Graph split_concats(Graph graph);

// Turns the arithmetic around quantised tensors into tables and integer products, or else the quantising into floats.
Graph lower_quantization(Graph graph, Evaluator evaluate, bool multiplies_integers);

// Before differentiation: max pools record their winners, and move ahead of biases and ReLUs.
Graph prepare_pools(const Graph& graph);

// Appends the gradient of the sum of `objective` with respect to each of `sources`. Where the objective does not depend
// on a source, the result is an empty Value. Needs prepare_pools, and a graph that is not yet fused.
std::vector<Value> differentiate(Graph& graph, ValueId objective, const std::vector<ValueId>& sources);

// The first part of `fuse`: drops the copies that element-wise nodes can do without.
Graph bypass_copies(const Graph& graph, bool recomputes_norms);

// Merges chains of element-wise nodes, and moves them into the convolution before or the reduction after them.
// For debugging, nodes of different origins can be kept apart.
Graph fuse(const Graph& graph, const FusionLimits& limits, bool keep_origins_apart = false);

// For debugging. Adds a last output with one number for each node of `graph`, which is not 0 if the node gave a NaN.
Graph watch_for_nan(const Graph& graph);

// A part of a graph that runs on one back end. Values cross between stages through host memory.
struct Stage {
  bool is_fallback = false;
  Graph graph;
  // For each input and output of `graph`, the value of the whole graph that it stands for.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

// Splits a graph into as few stages as its dependencies allow. Variables and updates stay with the main back end.
// Outputs that are constant or empty belong to no stage.
std::vector<Stage> partition(const Graph& graph, const std::function<bool(const Node&)>& is_supported);

// Lets the gradients of a convolution read the winners of the max pool behind it, where the back end's rule says so.
using PooledGradientRule = std::function<PooledGradient(const Node& gradient, const Window& pool)>;
Graph fuse_pooled_gradients(const Graph& graph, const PooledGradientRule& rule);

// Gives each value a place in one arena, shared with values whose lives it does not overlap.
// With `overwrites_inputs`, an element-wise node may be given the memory of an input that it is the last to read. The
// values in `outside` get no place.
Plan plan_memory(const Graph& graph, std::vector<GroupedRun> runs = {}, bool overwrites_inputs = false,
                 std::span<const ValueId> outside = {});

// For a back end on the CPU: plan_memory with inputs overwritten, and with a training step's samples in groups.
Plan plan_for_cache(const Graph& graph);

// A part of plan_memory: gives Plan::in_place, once the values' lifetimes are known.
std::vector<bool> find_updates_in_place(const Plan& plan);

// The passes that come before differentiation.
inline Graph simplify(const Graph& graph, Evaluator evaluate, bool multiplies_integers) {
  return lower_quantization(split_concats(fold_constants(
                                fold_scales(fold_constants(assign_layouts(remove_unused(graph)), evaluate)), evaluate)),
                            evaluate, multiplies_integers);
}

}  // namespace convlet
