// Writes a network's forward pass into a graph.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/onnx/lower.h"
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
  const std::map<std::string, onnx::Operand>& tensors(const std::vector<std::string>& names);
  Value parameter(int index) { return options_.parameter_value(index); }

  // The Sigmoid, or the Softmax or LogSoftmax over the classes, that the first output ends in; or null.
  // Call this and logits() before tensor() is asked for that output.
  const onnx::Node* closing_activation();
  // The first output without that activation, classes last. Height and width are dropped if both are 1.
  Value logits();
  bool ends_in_sigmoid() const;

  // New running statistics, by parameter.
  const std::map<int, Value>& statistics() const { return lowered_.statistics; }

 private:
  // The first output, classes last, as it would be if `closing`, unless null, gave `result`.
  Value scores(const onnx::Node* closing, const onnx::Operand& result);

  Graph& graph_;
  const onnx::Model& model_;
  onnx::LowerOptions options_;
  onnx::Lowered lowered_;
};

}  // namespace convlet
