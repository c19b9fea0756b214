// Losses as graphs, and the bookkeeping on their targets.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/builder.h"

namespace convlet {

struct Loss {
  enum class Kind : uint8_t { CrossEntropy, BinaryCrossEntropy, MeanSquared, MeanAbsolute };

  Kind kind = Kind::CrossEntropy;
  float label_smoothing = 0;
  std::vector<float> class_weights;  // may be empty
  // The size of the scores' last axis: the classes that cross-entropy chooses among, or the yes-or-no units of binary
  // cross-entropy.
  int classes = 2;
  // For cross-entropy: whether a target is a probability for each class, and not one index.
  bool soft_targets = false;

  bool classifies() const { return kind == Kind::CrossEntropy || kind == Kind::BinaryCrossEntropy; }
  // How many target values belong to one prediction.
  int targets_per_prediction() const { return kind == Kind::CrossEntropy && soft_targets ? classes : 1; }
  bool operator==(const Loss&) const = default;
};

// The shape of the targets for `scores`, which are logits with the classes last, or a regression's output.
Shape target_shape(const Loss& loss, Shape scores);

// The sum of the loss over a batch, times `scale`. Divided by batch_weight, the sum is PyTorch's mean.
Value loss_value(const Loss& loss, Value scores, Value targets, Value scale);
double batch_weight(const Loss& loss, std::span<const float> targets);

// Minus the class of each prediction, the first among equals. To negate it in the graph would cost a GPU a draw.
Value negated_predictions(const Loss& loss, Value logits);
int true_class(const Loss& loss, std::span<const float> targets, int prediction);

}  // namespace convlet
