// What training and evaluation report: mean losses, accuracies and confusion matrices.
#pragma once

#include <span>
#include <vector>

#include "runtime/checkpoint.h"
#include "runtime/executable.h"
#include "train/batch.h"
#include "train/losses.h"

namespace convlet {

// Where a step's graph gives the figures of one loss, as positions among its outputs.
struct MetricOutputs {
  int mean = 0;
  int count = -1;  // if there is none, the count is `fixed_count`
  double fixed_count = 0;
  int predictions = -1;  // only for a loss that classifies, and not if an earlier one has the same answers
};

// Appends to the graph's outputs what Metrics needs of the loss at `index`.
MetricOutputs add_metric_outputs(std::span<const Loss> losses, size_t index, const BatchLoss& computed,
                                 LossOperands& operands);

class Metrics {
 public:
  Metrics(std::vector<Loss> losses, bool with_confusion);

  // A step that has finished.
  struct FinishedStep {
    const Executable& executable;
    const Executable::Run& run;
    std::span<const MetricOutputs> outputs;  // by loss
    const Batch& batch;
  };

  // The weighted sum of the step's losses.
  float total_loss(const FinishedStep& step) const;
  // Adds the step to `tallies`, which get one entry for each loss, and to the confusion matrices.
  void add(const FinishedStep& step, std::vector<LossTally>& tallies);

  // Counts by true class, then predicted class. Binary cross-entropy has a 2x2 table for each unit. Empty for a loss
  // that does not classify, or has too many classes.
  const std::vector<double>& confusion(int loss) const;

 private:
  std::vector<Loss> losses_;
  std::vector<std::vector<double>> confusions_;
};

}  // namespace convlet
