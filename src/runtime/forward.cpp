#include "runtime/forward.h"

#include <utility>

#include "backend/reference/kernels.h"
#include "formats/onnx/structure.h"
#include "graph/error.h"

namespace convlet {

Forward::Forward(Graph& graph, const Network& network, const std::vector<Feed>& feeds,
                 std::function<Value(int)> parameter_value)
    : graph_(graph), model_(network.model()), fixed_batch_(network, feeds) {
  options_.evaluate = reference::evaluate;
  options_.parameters = network.parameters();
  options_.parameter_value = [make = std::move(parameter_value), made = std::map<int, Value>()](int parameter) mutable {
    Value& value = made[parameter];
    if (!value) value = make(parameter);
    return value;
  };
  for (const Feed& feed : feeds) lowered_.tensors[feed.tensor] = add_feed(graph, feed);
  options_.repeats = fixed_batch_.narrow(lowered_.tensors);
}

void Forward::train(std::set<std::string> nodes, Value random_key) {
  fixed_batch_.train(nodes);
  options_.training_nodes = std::move(nodes);
  options_.random_key = random_key;
}

void Forward::lower(const std::vector<std::string>& names) {
  onnx::Lowered more = onnx::lower(graph_, model_, std::move(lowered_.tensors), names, options_);
  lowered_.tensors = std::move(more.tensors);
  lowered_.statistics.insert(more.statistics.begin(), more.statistics.end());
}

onnx::Operand Forward::lowered(const std::string& name) {
  lower({name});
  return lowered_.tensors.at(name);
}

std::map<std::string, onnx::Operand> Forward::tensors(const std::vector<std::string>& names) {
  lower(names);
  for (const std::string& name : names) fixed_batch_.require_rows(name, lowered_.tensors.at(name).value);
  std::map<std::string, onnx::Operand> tensors = lowered_.tensors;
  for (auto& [name, operand] : tensors) operand.value = fixed_batch_.widen(name, operand.value);
  return tensors;
}

onnx::Operand Forward::tensor(const std::string& name) { return tensors({name}).at(name); }

std::map<int, Value> Forward::statistics() {
  std::map<int, Value> statistics = lowered_.statistics;
  for (auto& [parameter, value] : statistics) value = fixed_batch_.widen("", value);
  return statistics;
}

Value Forward::output(const std::string& name) {
  const Value value = fixed_batch_.with_batch_axis(cast(lowered(name).value, ElementType::Float));
  fixed_batch_.require_rows(name, value);
  return fixed_batch_.widen(name, value);
}

Logits Forward::logits(const std::string& name) {
  const onnx::Operand operand = lowered(name);
  Value scores = fixed_batch_.with_batch_axis(real_values(operand.value));
  if (!scores || scores.rank() == 0) {
    fail("UNSUPPORTED", "The output \"", name, "\" holds no class scores: it has the type ", type_name(operand.type),
         " and the shape ", operand.shape(), ".");
  }
  fixed_batch_.require_rows(name, scores);
  if (scores.rank() == 1) scores = reshape(scores, {scores.size(0), 1});
  if (scores.rank() == 4) {
    if (onnx::is_channels_first(model_, name)) scores = transpose(scores, {0, 2, 3, 1});
    if (scores.size(1) * scores.size(2) == 1) scores = reshape(scores, {scores.size(0), scores.size(3)});
  }
  Logits logits = find_logits(scores);
  logits.value = fixed_batch_.widen(name, logits.value);
  return logits;
}

}  // namespace convlet
