// Losses, as compositions of primitives. A new one is a function in losses.cpp and a row in its table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/builder.h"

namespace convlet {

// One of the losses whose weighted sum a step minimises.
struct Loss {
  std::string type;                  // its name in the package
  std::vector<std::string> outputs;  // the tensors of the model that it reads
  std::vector<int> targets;          // the targets that it reads, by their position in a sample
  float weight = 1;
  // A target with one number for each sample, by which that sample's part of the loss is multiplied.
  std::optional<int> sample_weights;

  float label_smoothing = 0;
  std::vector<float> class_weights;  // may be empty
  // The size of the logits' last axis: the classes that cross-entropy chooses among, or the yes-or-no units of binary
  // cross-entropy.
  int classes = 2;
  // For cross-entropy: whether a target is a probability for each class, and not one index.
  bool soft_targets = false;

  bool is_binary() const { return type == "binaryCrossEntropy"; }
  bool classifies() const { return type == "crossEntropy" || is_binary(); }
  bool operator==(const Loss&) const = default;
};

// What losses are computed from. Each value has the batch as its first axis.
class LossOperands {
 public:
  virtual ~LossOperands() = default;
  virtual Value output(const std::string& tensor) = 0;
  // The output without the softmax or sigmoid that it ends in, with the classes last.
  virtual Value logits(const std::string& tensor) = 0;
  // Fails unless `shape` has as many values as the batch has of this target.
  virtual Value target(int index, const Shape& shape) = 0;
};

struct BatchLoss {
  Value mean;  // one number, without the loss's weight
  // What the mean is taken over. It is a value if it depends on the targets, and else a plain number.
  Term count;
};

BatchLoss write_loss(const Loss& loss, LossOperands& operands);

}  // namespace convlet
