// One step as a graph: forward pass and losses, and for training the gradients and the optimiser's update.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/feed.h"
#include "runtime/session.h"
#include "train/losses.h"
#include "train/metrics.h"
#include "train/optimizers.h"

namespace convlet {

struct StepRecipe {
  std::vector<Feed> feeds;        // each one's first axis is replaced by the batch size
  std::vector<int> target_sizes;  // the values that one sample has of each target
  std::vector<Loss> losses;
  // Without one the step only measures, and `live` is as in InferenceRequest.
  std::optional<Optimizer> optimizer;
  bool live = false;
  std::set<std::string> frozen;          // layers
  std::set<std::string> training_nodes;  // see onnx::LowerOptions

  bool operator==(const StepRecipe&) const = default;
};

// Parameters that share their StepFactors, because they have had the same number of updates and have the same rate.
struct ParameterGroup {
  std::vector<int> parameters;
  double rate_multiple = 1;
};

// What the inputs and outputs of a step's graph stand for. Its inputs are, in this order: the feeds, the key for
// dropout, the targets, and three StepFactors for each group.
struct StepSignature {
  std::vector<int> targets;            // those that a loss reads, in the order of the inputs
  std::vector<ParameterGroup> groups;  // all that the step trains
  std::vector<MetricOutputs> metrics;  // by loss
};

struct StepGraph {
  Graph graph;  // fused
  StepSignature signature;
  // Some of the network's present weights or statistics are compiled in.
  bool holds_weights = false;
};

StepGraph build_step(Session& session, const StepRecipe& recipe, int batch_size);

}  // namespace convlet
