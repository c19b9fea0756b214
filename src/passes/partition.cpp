// Stages alternate: even ones run on the main back end, odd ones on the fallback. Each node takes the earliest stage of
// its kind that follows its inputs, which gives the fewest stages.
#include <algorithm>
#include <map>
#include <utility>

#include "passes/passes.h"

namespace convlet {
namespace {

// Inputs and constants are available in every stage.
bool is_everywhere(const Graph& graph, ValueId value) {
  return graph.made_by<op::Input>(value) != nullptr || graph.made_by<op::Constant>(value) != nullptr;
}

class Partitioner {
 public:
  Partitioner(const Graph& graph, std::vector<int> stage_of, int count)
      : graph_(graph), stage_of_(std::move(stage_of)), stages_(count), locals_(count) {}

  std::vector<Stage> run() {
    for (int at = 0; at < graph_.node_count(); ++at) {
      if (!is_source(graph_.nodes()[at].op)) place(graph_.nodes()[at], stage_of_[at]);
    }
    for (const ValueId output : graph_.outputs) {
      if (graph_.made_by<op::Constant>(output) == nullptr && element_count(graph_.shape(output)) > 0) publish(output);
    }
    const int last = static_cast<int>(stages_.size()) - 1;
    for (const Update& update : graph_.updates) {
      stages_[last].graph.updates.push_back({update.variable, local(update.value, last)});
    }
    for (int stage = 0; stage <= last; ++stage) stages_[stage].is_fallback = stage % 2 == 1;
    std::erase_if(stages_, [](const Stage& stage) { return stage.graph.roots().empty(); });
    return std::move(stages_);
  }

 private:
  void place(const Node& node, int stage) {
    std::vector<ValueId> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) inputs.push_back(local(input, stage));
    stages_[stage].graph.origin = node.origin;
    ValueId next = stages_[stage].graph.add(node.op, std::move(inputs));
    for (const ValueId output : node.outputs) locals_[stage][output] = next++;
  }

  // A value's id within a stage, which takes it as an input if it comes from elsewhere.
  ValueId local(ValueId value, int stage) {
    if (const auto found = locals_[stage].find(value); found != locals_[stage].end()) return found->second;
    const Node& producer = graph_.producer(value);
    if (is_everywhere(graph_, value) || (is_source(producer.op) && stage % 2 == 0)) {
      place(producer, stage);
      if (std::holds_alternative<op::Input>(producer.op)) stages_[stage].inputs.push_back(value);
    } else {
      publish(value);
      locals_[stage][value] = stages_[stage].graph.add(op::Input{graph_.shape(value), graph_.element_type(value)}, {});
      stages_[stage].inputs.push_back(value);
    }
    return locals_[stage][value];
  }

  void publish(ValueId value) {
    const int home = stage_of_[graph_.producer_index(value)];
    Stage& stage = stages_[home];
    if (std::find(stage.outputs.begin(), stage.outputs.end(), value) != stage.outputs.end()) return;
    stage.graph.outputs.push_back(local(value, home));
    stage.outputs.push_back(value);
  }

  const Graph& graph_;
  std::vector<int> stage_of_;  // by node
  std::vector<Stage> stages_;
  std::vector<std::map<ValueId, ValueId>> locals_;
};

}  // namespace

std::vector<Stage> partition(const Graph& graph, const std::function<bool(const Node&)>& is_supported) {
  std::vector<bool> holdable(graph.node_count());
  std::vector<int> stage_of(graph.node_count());
  int last = 0;
  for (int at = 0; at < graph.node_count(); ++at) {
    const Node& node = graph.nodes()[at];
    if (element_count(graph.shape(node.outputs[0])) == 0) continue;
    bool supported = is_supported(node);
    holdable[at] = supported || !is_source(node.op);
    int stage = 0;
    for (const ValueId input : node.inputs) {
      supported = supported && holdable[graph.producer_index(input)];
      if (!is_everywhere(graph, input)) stage = std::max(stage, stage_of[graph.producer_index(input)]);
    }
    stage_of[at] = stage + (stage % 2 == (supported ? 0 : 1) ? 0 : 1);
    if (!is_source(node.op) || !supported) last = std::max(last, stage_of[at]);
  }
  // Updates need a last stage on the main back end.
  return Partitioner(graph, std::move(stage_of), last + last % 2 + 1).run();
}

}  // namespace convlet
