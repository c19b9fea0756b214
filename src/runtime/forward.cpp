#include "runtime/forward.h"

#include <algorithm>
#include <utility>

#include "backend/reference/kernels.h"
#include "formats/onnx/dataflow.h"
#include "formats/onnx/structure.h"
#include "graph/error.h"

namespace convlet {

Forward::Forward(Graph& graph, const Network& network, const std::vector<Feed>& feeds,
                 std::function<Value(int)> parameter_value, const std::optional<StageStart>& start)
    : graph_(graph), model_(network.model()), fixed_batch_(network, start ? std::vector<Feed>() : feeds) {
  options_.evaluate = reference::evaluate;
  options_.parameters = network.parameters();
  options_.parameter_value = [make = std::move(parameter_value), made = std::map<int, Value>()](int parameter) mutable {
    Value& value = made[parameter];
    if (!value) value = make(parameter);
    return value;
  };
  if (start && !start->path.empty()) {
    onnx::Lowered outer = onnx::lower(graph, model_, {}, start->inherited, options_);
    for (const std::string& name : start->inherited) {
      lowered_.tensors[name] = outer.tensors[name];
      inherited_.insert(name);
    }
    for (size_t i = 0; i < start->path.size(); i += 2) {
      const auto node = std::ranges::find(scope_->nodes, start->path[i], &onnx::Node::name);
      scope_ = node->attribute<onnx::Subgraph>(start->path[i + 1].c_str())->get();
    }
    options_.parameters = {};
  }
  for (const Feed& feed : feeds) {
    lowered_.tensors[feed.tensor] = add_feed(graph, feed);
    fed_.insert(feed.tensor);
  }
  options_.repeats = fixed_batch_.narrow(lowered_.tensors);
}

void Forward::train(std::set<std::string> nodes, Value random_key) {
  fixed_batch_.train(nodes);
  options_.training_nodes = std::move(nodes);
  options_.random_key = random_key;
}

void Forward::lower(const std::vector<std::string>& names) {
  onnx::Lowered more = onnx::lower(graph_, *scope_, std::move(lowered_.tensors), names, options_);
  more.statistics.insert(lowered_.statistics.begin(), lowered_.statistics.end());
  lowered_ = std::move(more);
}

StageEnd Forward::lower_stage(const std::vector<std::string>& names) {
  options_.skips_blocked = true;
  lower(names);
  options_.skips_blocked = false;
  if (lowered_.blocked.empty()) return {{}, names};
  StageEnd end{lowered_.blocked};
  if (fixed_batch_.is_narrowed()) {
    fail("UNSUPPORTED", "The model's batch is fixed, and what follows its node \"", end.blocked[0]->name,
         "\" depends on the data, so it takes no other batch. Use the file's own as the batchSize.");
  }
  // What does not follow from the feeds is not carried, since a later stage can compute it again.
  std::set<std::string> varying = fed_;
  for (const onnx::Node& node : scope_->nodes) {
    if (onnx::reads_any(node, varying)) onnx::add_outputs(node, varying);
  }
  std::set<std::string> carried;
  const auto carry = [&](const std::string& name, bool always) {
    if (lowered_.tensors.contains(name) && (always || varying.contains(name)) && carried.insert(name).second) {
      end.carried.push_back(name);
    }
  };
  for (const onnx::Node* node : lowered_.blocked) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      carry(node->inputs[i],
            i < node->own_input_count() || (scope_ != &model_ && !inherited_.contains(node->inputs[i])));
    }
  }
  for (const onnx::Node* node : lowered_.waiting) {
    for (const std::string& name : node->inputs) carry(name, false);
  }
  for (const std::string& name : names) carry(name, false);
  return end;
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
