// Losses, as compositions of primitives. A new one is a function, and a row in the table of losses.cpp.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "train/class_scores.h"

namespace convlet {

// An operation or a tensor by its name, or without a name a number.
struct FormulaWord {
  std::string name;
  double number = 0;

  bool operator==(const FormulaWord&) const = default;
};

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
  // For a choice among classes: whether a target is a probability for each class, and not one index.
  bool soft_targets = false;
  // Targets of this value count in no figure. Among probabilities of classes, a row of zeros stands for it.
  std::optional<int> ignore_index;
  // "classes" or "tags", for a loss that can be of either. Focal and Dice are of classes if it is empty.
  std::string target_kind;
  float gamma = 0;  // of the focal loss
  float delta = 1;  // of the Huber loss
  // A custom loss: its words, each operation before its operands, and whether its output is NCHW.
  std::vector<FormulaWord> formula;
  bool is_planar = false;
  // For detection: the stride, rows and columns of each grid, and the boxes that a sample's target has room for.
  std::vector<int> grids;
  int most_boxes = 0;

  bool is_binary() const { return type == "binaryCrossEntropy" || target_kind == "tags"; }
  bool classifies() const {
    return type == "crossEntropy" || type == "focal" || type == "dice" || target_kind == "classes" || is_binary();
  }
  bool operator==(const Loss&) const = default;
};

// What losses are computed from. Each value has the batch as its first axis.
class LossOperands {
 public:
  virtual ~LossOperands() = default;
  virtual Value output(const std::string& tensor) = 0;
  // The output without the softmax or sigmoid that it ends in, with the classes last.
  virtual Value logits(const std::string& tensor) = 0;
  // The same for a choice among classes. An output's losses and its predictions share one.
  virtual const ClassScores& class_scores(const std::string& tensor) = 0;
  // Fails unless `shape` has as many values as the batch has of this target.
  virtual Value target(int index, const Shape& shape) = 0;
};

// The loss is the sum of `values`, whose first axis is the batch, divided by `count`.
struct Summands {
  Value values;
  Term count;
};

Value total(Value values);
Summands averaged(Value values);
// Multiplies each sample's values by its weight, if the loss has sample weights.
Value weigh_samples(const Loss& loss, LossOperands& operands, Value values);

struct BatchLoss {
  Value mean;  // one number, without the loss's weight
  // What the mean is taken over. It is a value if it depends on the targets, and else a plain number.
  Term count;
};

BatchLoss write_loss(const Loss& loss, LossOperands& operands);

}  // namespace convlet
