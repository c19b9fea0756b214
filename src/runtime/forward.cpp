#include "runtime/forward.h"

#include <utility>

#include "backend/reference/kernels.h"
#include "formats/onnx/structure.h"
#include "graph/error.h"

namespace convlet {

Forward::Forward(Graph& graph, const Network& network, const std::vector<Feed>& feeds,
                 std::function<Value(int)> parameter_value)
    : graph_(graph), model_(network.model()) {
  options_.evaluate = reference::evaluate;
  options_.parameters = network.parameters();
  options_.parameter_value = [make = std::move(parameter_value), made = std::map<int, Value>()](int parameter) mutable {
    Value& value = made[parameter];
    if (!value) value = make(parameter);
    return value;
  };
  for (const Feed& feed : feeds) lowered_.tensors[feed.tensor] = add_feed(graph, feed);
  if (feeds.size() == 1 && !feeds[0].shape.empty()) options_.batch = feeds[0].shape[0];
}

void Forward::train(std::set<std::string> nodes, Value random_key) {
  options_.training_nodes = std::move(nodes);
  options_.random_key = random_key;
}

const std::map<std::string, onnx::Operand>& Forward::tensors(const std::vector<std::string>& names) {
  onnx::Lowered more = onnx::lower(graph_, model_, std::move(lowered_.tensors), names, options_);
  lowered_.tensors = std::move(more.tensors);
  lowered_.statistics.insert(more.statistics.begin(), more.statistics.end());
  return lowered_.tensors;
}

onnx::Operand Forward::tensor(const std::string& name) { return tensors({name}).at(name); }

Value Forward::logits() {
  const std::string& output = model_.outputs.at(0).name;
  const onnx::Node* closing = onnx::closing_activation(model_);
  std::map<std::string, onnx::Operand> before_bypass;
  if (closing != nullptr) {
    const onnx::Operand raw = tensor(closing->inputs[0]);
    before_bypass = lowered_.tensors;
    lowered_.tensors[closing->outputs[0]] = raw;
  }
  const onnx::Operand operand = tensor(output);
  if (closing != nullptr) lowered_.tensors = std::move(before_bypass);
  if (!onnx::is_floating(operand.type) || operand.shape().empty()) {
    fail("UNSUPPORTED", "The output \"", output, "\" holds no class scores: it has the type ",
         onnx::type_name(operand.type), " and the shape ", operand.shape(), ".");
  }
  Value scores = operand.value;
  if (scores.rank() == 1) return reshape(scores, {scores.size(0), 1});
  if (scores.rank() != 4) return scores;
  if (onnx::is_channels_first(model_, output)) scores = transpose(scores, {0, 2, 3, 1});
  return scores.size(1) * scores.size(2) == 1 ? reshape(scores, {scores.size(0), scores.size(3)}) : scores;
}

bool Forward::ends_in_sigmoid() const {
  const onnx::Node* closing = onnx::closing_activation(model_);
  return closing != nullptr && closing->op_type == "Sigmoid";
}

}  // namespace convlet
