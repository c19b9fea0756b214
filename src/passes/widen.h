// Repeats for a whole batch what a graph computes for one sample. Each primitive has a rule that keeps samples apart,
// so the result is that of one sample after the other, whatever the graph does with its axes.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/builder.h"

namespace convlet {

// The batch's nodes are added to the same graph; the sample's are left unused. Needs a graph that is not yet fused.
class Widener {
 public:
  // Each of `batches` holds `count` samples along its first axis, where a sample may take several rows. `count` is
  // above 1.
  Widener(const std::vector<Value>& batches, int count);

  // Stands for each sample of that batch.
  Value sample(int batch) const { return samples_[batch]; }

  // The sums of these layers, which must cover the first axis, are averaged over the samples: batch norm in training.
  void share_sums(std::set<std::string> layers) { sharing_ = std::move(layers); }

  // All samples' values, joined along their first axis if its size is 1, and otherwise stacked along a new one.
  // A value that does not depend on the sample stays as it is.
  Value widen(Value value);

 private:
  struct Rule;

  Graph& graph_;
  int count_;
  std::vector<Value> samples_;
  std::set<std::string> sharing_;
  int next_node_ = 0;
  // By the sample's value. One of shape [a, b, ...] becomes [count * a, b, ...], and a scalar [count].
  std::map<ValueId, Value> joined_;
  // What follows from shared sums alone, and so is the same for all samples.
  std::map<ValueId, Value> shared_;
};

}  // namespace convlet
