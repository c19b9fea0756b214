#include "train/step_graph.h"

#include <map>
#include <utility>

#include "backend/reference/kernels.h"
#include "graph/error.h"
#include "passes/passes.h"
#include "passes/rewriter.h"
#include "runtime/forward.h"

namespace convlet {
namespace {

bool trains(const StepRecipe& recipe, const onnx::Parameter& parameter) {
  return recipe.optimizer && !parameter.is_statistic() && !recipe.frozen.contains(parameter.layer);
}

// Adds each output and target to the graph when a loss first asks for it. So a target's input has the very shape that
// the loss needs, which spares a GPU the draw that a reshape would take.
class StepOperands final : public LossOperands {
 public:
  StepOperands(StepGraph& step, Forward& forward, const StepRecipe& recipe, int batch_size)
      : step_(step), forward_(forward), recipe_(recipe), batch_size_(batch_size) {}

  Value output(const std::string& tensor) override { return with_rows(forward_.output(tensor), tensor); }

  Value logits(const std::string& tensor) override {
    Value& logits = logits_[tensor];
    if (!logits) logits = with_rows(forward_.logits(tensor).value, tensor);
    return logits;
  }

  const ClassScores& class_scores(const std::string& tensor) override {
    return class_scores_.try_emplace(tensor, logits(tensor)).first->second;
  }

  Value target(int index, const Shape& shape) override {
    const int size = element_count(shape, 1, rank(shape));
    if (size != recipe_.target_sizes.at(index)) {
      fail("SHAPE_MISMATCH", "Target ", index, " has ", recipe_.target_sizes[index],
           " values for each sample, but its loss needs ", size, ".");
    }
    Value& target = targets_[index];
    if (!target) {
      target = input(step_.graph, shape);
      step_.signature.targets.push_back(index);
    }
    return reshape(target, shape);
  }

 private:
  Value with_rows(Value value, const std::string& tensor) const {
    if (!value || value.rank() == 0 || value.size(0) != batch_size_) {
      fail("UNSUPPORTED", "The model's output \"", tensor, "\" must have one row of numbers for each sample.");
    }
    step_.graph.origin = {"loss"};
    return value;
  }

  StepGraph& step_;
  Forward& forward_;
  const StepRecipe& recipe_;
  int batch_size_;
  std::map<std::string, Value> logits_;
  std::map<std::string, ClassScores> class_scores_;
  std::map<int, Value> targets_;
};

void add_losses(StepGraph& step, Session& session, const StepRecipe& recipe, int batch_size) {
  Graph& graph = step.graph;
  std::vector<Feed> feeds = recipe.feeds;
  for (Feed& feed : feeds) feed.shape.at(0) = batch_size;
  // What does not change is a constant, so a frozen backbone is folded as for inference.
  Forward forward(graph, session.network(), feeds, [&](int index) {
    const onnx::Parameter& parameter = session.network().parameters()[index];
    const bool changes = recipe.live || session.is_debugging() || trains(recipe, parameter) ||
                         recipe.training_nodes.contains(parameter.layer);
    step.holds_weights = step.holds_weights || !changes;
    return changes ? session.variable(graph, index) : session.constant(graph, index);
  });
  forward.train(recipe.training_nodes, input(graph, {}, ElementType::Uint32));

  StepOperands operands(step, forward, recipe, batch_size);
  for (size_t i = 0; i < recipe.losses.size(); ++i) {
    const BatchLoss computed = write_loss(recipe.losses[i], operands);
    step.signature.metrics.push_back(add_metric_outputs(recipe.losses, i, computed, operands));
  }
  for (const auto& [parameter, value] : forward.statistics()) {
    graph.updates.push_back({Session::variable_index(parameter), value.id});
  }
}

// Only its gradient is used: the sum that is reported is taken on the host.
Value weighted_sum(StepGraph& step, const std::vector<Loss>& losses) {
  step.graph.origin = {"loss"};
  Value total;
  for (size_t i = 0; i < losses.size(); ++i) {
    Value part{&step.graph, step.graph.outputs[step.signature.metrics[i].mean]};
    if (losses[i].weight != 1) part = part * losses[i].weight;
    total = total ? total + part : part;
  }
  return total;
}

void add_update(StepGraph& step, Session& session, const StepRecipe& recipe, const Optimizer& optimizer) {
  Graph& graph = step.graph;
  const std::vector<onnx::Parameter>& parameters = session.network().parameters();
  std::vector<int> trained;
  std::vector<ValueId> weights;
  for (const Node& node : graph.nodes()) {
    const auto* variable = std::get_if<op::Variable>(&node.op);
    if (variable == nullptr || !trains(recipe, parameters[variable->index / ParameterState::kTensors])) continue;
    trained.push_back(variable->index / ParameterState::kTensors);
    weights.push_back(node.outputs[0]);
  }
  std::vector<Value> gradients = differentiate(graph, weighted_sum(step, recipe.losses).id, weights);
  graph.origin = {"optimizer", Phase::Update};
  clip_gradients(optimizer, gradients);

  std::vector<ParameterGroup>& groups = step.signature.groups;
  std::vector<StepFactors<Value>> factors;
  std::map<std::pair<int64_t, double>, size_t> group_by_count_and_rate;
  for (size_t i = 0; i < trained.size(); ++i) {
    if (!gradients[i]) continue;
    const int parameter = trained[i];
    const auto own_rate = optimizer.layer_rates.find(parameters[parameter].layer);
    const double multiple = own_rate == optimizer.layer_rates.end() ? 1 : own_rate->second;
    const auto [entry, is_new] =
        group_by_count_and_rate.try_emplace({session.update_count(parameter), multiple}, groups.size());
    if (is_new) {
      groups.push_back({.rate_multiple = multiple});
      factors.push_back({input(graph, {}), input(graph, {}), input(graph, {})});
    }
    groups[entry->second].parameters.push_back(parameter);

    graph.origin = {parameters[parameter].layer, Phase::Update};
    const auto moment = [&](int tensor) { return session.variable(graph, parameter, tensor); };
    StepFactors<Value> own = factors[entry->second];
    if (parameters[parameter].layer == optimizer.scaled_layer && !optimizer.rate_factors.empty()) {
      own.rate = own.rate * constant(graph, {static_cast<int>(optimizer.rate_factors.size())}, optimizer.rate_factors);
    }
    const auto next = optimize(optimizer, {&graph, weights[i]}, gradients[i], moment, own);
    for (int tensor = 0; tensor < ParameterState::kTensors; ++tensor) {
      if (next[tensor]) graph.updates.push_back({Session::variable_index(parameter, tensor), next[tensor].id});
    }
  }
  if (groups.empty()) {
    fail("INVALID_OPTION",
         "The model has nothing to train: all its layers are frozen or have no weights, or the loss has no "
         "gradient. Thaw layers with setTrainable.");
  }
}

}  // namespace

StepGraph build_step(Session& session, const StepRecipe& recipe, int batch_size) {
  StepGraph step;
  add_losses(step, session, recipe, batch_size);
  step.graph = simplify(step.graph, reference::evaluate, session.multiplies_integers());
  if (recipe.optimizer) {
    step.graph = prepare_pools(step.graph);
    add_update(step, session, recipe, *recipe.optimizer);
    step.graph = fold_constants(remove_unused(step.graph), reference::evaluate);
  }
  step.graph = fuse(step.graph, session.fusion_limits(), session.is_debugging());
  return step;
}

}  // namespace convlet
