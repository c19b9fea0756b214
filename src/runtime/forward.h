// Writes a network's forward pass into a graph. A model whose batch is fixed at 1 is lowered for one sample, as its
// file has it, and then widened to the batch that is fed.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/onnx/lower.h"
#include "passes/widen.h"
#include "runtime/feed.h"
#include "runtime/network.h"

namespace convlet {

class Forward {
 public:
  // `parameter_value` makes a parameter's variable or constant; it is called once for each that is used.
  Forward(Graph& graph, const Network& network, const std::vector<Feed>& feeds,
          std::function<Value(int)> parameter_value);

  // Before any tensor is asked for: these nodes behave as in training.
  void train(std::set<std::string> nodes, Value random_key);

  // Each call lowers only what the earlier ones have not.
  onnx::Operand tensor(const std::string& name);
  std::map<std::string, onnx::Operand> tensors(const std::vector<std::string>& names);
  Value parameter(int index) { return options_.parameter_value(index); }

  // With a batch axis, even if a model for one sample drops it.
  Value first_output();

  // The Sigmoid, or the Softmax or LogSoftmax over the classes, that the first output ends in; or null.
  // Call this and logits() before tensor() is asked for that output.
  const onnx::Node* closing_activation();
  // The first output without that activation, classes last. Height and width are dropped if both are 1.
  Value logits();
  bool ends_in_sigmoid() const;

  // New running statistics, by parameter.
  std::map<int, Value> statistics();

 private:
  Value widen(Value value);

  // These work before widening.
  void lower(const std::vector<std::string>& names);
  onnx::Operand lowered(const std::string& name);
  Value with_batch_axis(Value value) const;
  // The first output, classes last, as it would be if `closing`, unless null, gave `result`.
  Value scores(const onnx::Node* closing, const onnx::Operand& result);

  Graph& graph_;
  const onnx::Model& model_;
  onnx::LowerOptions options_;
  onnx::Lowered lowered_;
  std::optional<Widener> widener_;
};

}  // namespace convlet
