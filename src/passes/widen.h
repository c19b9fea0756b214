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

  // The placeholder for one sample of `batches[batch]`, on which the caller builds the graph.
  Value sample(int batch) const { return samples_[batch]; }

  // For batch norm in training: these layers' sums, which must cover the first axis, are averaged over the samples.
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
  // The batch's value for each of the sample's. The shape [a, b, ...] becomes [count * a, b, ...], and a scalar
  // [count].
  std::map<ValueId, Value> joined_;
  // The values that depend only on shared sums, and so are the same for all samples.
  std::map<ValueId, Value> shared_;
};

}  // namespace convlet
