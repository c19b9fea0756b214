// Writes a network's forward pass into a graph. A model whose file fixes the batch is lowered for that batch, and then
// widened to the one that is fed.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/onnx/lower.h"
#include "runtime/feed.h"
#include "runtime/fixed_batch.h"
#include "runtime/logits.h"
#include "runtime/network.h"
#include "runtime/run_stage.h"

namespace convlet {

class Forward {
 public:
  // `parameter_value` makes a parameter's variable or constant; it is called once for each that is used.
  Forward(Graph& graph, const Network& network, const std::vector<Feed>& feeds,
          std::function<Value(int)> parameter_value, const std::optional<StageStart>& start = {});

  // Makes these nodes behave as in training. Call it before any tensor is asked for.
  void train(std::set<std::string> nodes, Value random_key);

  // Lowers all that leads to these tensors and is not blocked. The other methods fail on a node that is.
  StageEnd lower_stage(const std::vector<std::string>& names);

  // Each call lowers only what the earlier ones have not.
  onnx::Operand tensor(const std::string& name);
  std::map<std::string, onnx::Operand> tensors(const std::vector<std::string>& names);
  Value parameter(int index) { return options_.parameter_value(index); }

  // As floats. It has a batch axis, even if a model for one sample drops it.
  Value output(const std::string& name);
  // With the classes last. Height and width are dropped if both are 1.
  Logits logits(const std::string& name);

  // New running statistics, by parameter.
  std::map<int, Value> statistics();

 private:
  // These give tensors for the file's own batch, not yet widened.
  void lower(const std::vector<std::string>& names);
  onnx::Operand lowered(const std::string& name);

  Graph& graph_;
  const onnx::Model& model_;
  const onnx::Model* scope_ = &model_;  // or the subgraph of this stage
  std::set<std::string> fed_;
  std::set<std::string> inherited_;
  onnx::LowerOptions options_;
  onnx::Lowered lowered_;
  FixedBatch fixed_batch_;
};

}  // namespace convlet
