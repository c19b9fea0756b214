// One step as a graph: forward pass and loss, and for training the gradients and the optimiser's update.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/feed.h"
#include "runtime/session.h"
#include "train/losses.h"
#include "train/optimizers.h"

namespace convlet {

struct StepRecipe {
  Feed feed;  // its first axis is replaced by the batch size
  Loss loss;
  // Without one the step only measures, and `live` is as in InferenceRequest.
  std::optional<Optimizer> optimizer;
  bool live = false;
  std::set<std::string> frozen;          // layers
  std::set<std::string> training_nodes;  // see onnx::LowerOptions

  bool operator==(const StepRecipe&) const = default;
};

struct StepGraph {
  // The graph's inputs. Three StepFactors for each cohort follow them.
  enum Input : uint8_t { kSamples, kRandomKey, kTargets, kLossScale, kFirstFactor };
  enum Output : uint8_t { kLoss, kPredictions };

  Graph graph;  // fused
  // The parameters that the step trains, grouped by their age.
  std::vector<std::vector<int>> cohorts;
  // Some of the network's present weights or statistics are compiled in.
  bool holds_weights = false;
};

StepGraph build_step(Session& session, const StepRecipe& recipe, int batch_size);

}  // namespace convlet
