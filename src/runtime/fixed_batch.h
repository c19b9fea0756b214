// Runs any number of samples through a model whose file fixes the batch size. Such a file may have that size baked into
// a reshape, so lowering it for another one could mix samples. It is lowered for its own batch, and repeated for as
// many of those as the samples fill. The last is filled up with copies of the last sample.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "passes/widen.h"
#include "runtime/feed.h"
#include "runtime/network.h"

namespace convlet {

// Changes nothing where the batch is free, or the feeds have the file's own.
class FixedBatch {
 public:
  FixedBatch(const Network& network, const std::vector<Feed>& feeds);

  // Replaces the fed tensors with ones of the file's batch size. Returns how many times the graph will be repeated.
  int narrow(std::map<std::string, onnx::Operand>& fed);
  bool is_narrowed() const { return fed_batch_ > 0; }
  // These nodes will behave as in training. Fails if a batch norm would count the copies that fill up a batch.
  void train(const std::set<std::string>& nodes);

  // Restores the batch axis where a model for one sample has dropped it.
  Value with_batch_axis(Value value) const;
  // Fails if the samples cannot be told apart in this tensor.
  void require_rows(const std::string& tensor, Value value) const;
  // The tensor for all the samples that were fed, from its value for the file's batch.
  Value widen(const std::string& tensor, Value value);

 private:
  bool has_rows(Value value) const { return value.rank() > 0 && value.size(0) == file_batch_; }

  const onnx::Model& model_;
  int file_batch_ = 0;  // 0 if it is free
  int fed_batch_ = 0;   // 0 if nothing is narrowed
  // For a file's batch above 1: the tensors that depend on the samples.
  std::set<std::string> varying_;
  std::optional<Widener> widener_;
};

}  // namespace convlet
