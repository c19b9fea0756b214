#include "train/step_graph.h"

#include <map>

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

Graph build_loss(Session& session, const StepRecipe& recipe, int batch_size, bool& holds_weights) {
  Graph graph;
  Feed feed = recipe.feed;
  feed.shape[0] = batch_size;
  // What does not change is a constant, so a frozen backbone is folded as for inference.
  Forward forward(graph, session.network(), {feed}, [&](int index) {
    const onnx::Parameter& parameter = session.network().parameters()[index];
    const bool changes = recipe.live || session.is_debugging() || trains(recipe, parameter) ||
                         recipe.training_nodes.contains(parameter.layer);
    holds_weights = holds_weights || !changes;
    return changes ? session.variable(graph, index) : session.constant(graph, index);
  });
  const Value key = input(graph, {2});
  forward.train(recipe.training_nodes, key);
  const Value scores = recipe.loss.classifies() ? forward.logits() : forward.first_output();
  if (!scores || scores.rank() == 0 || scores.size(0) != batch_size) {
    fail("UNSUPPORTED", "The model's first output must have one row of numbers for each sample.");
  }

  graph.origin = {"loss"};
  const Value targets = input(graph, target_shape(recipe.loss, scores.shape()));
  const Value scale = input(graph, {});
  graph.outputs = {loss_value(recipe.loss, scores, targets, scale).id};
  if (recipe.loss.classifies()) graph.outputs.push_back(negated_predictions(recipe.loss, scores).id);
  for (const auto& [parameter, value] : forward.statistics()) {
    graph.updates.push_back({Session::variable_index(parameter), value.id});
  }
  return simplify(graph, reference::evaluate);
}

std::vector<std::vector<int>> add_update(Graph& graph, Session& session, const StepRecipe& recipe,
                                         const Optimizer& optimizer) {
  const std::vector<onnx::Parameter>& parameters = session.network().parameters();
  std::vector<int> trained;
  std::vector<ValueId> weights;
  for (const Node& node : graph.nodes()) {
    const auto* variable = std::get_if<op::Variable>(&node.op);
    if (variable == nullptr || !trains(recipe, parameters[variable->index / ParameterState::kTensors])) continue;
    trained.push_back(variable->index / ParameterState::kTensors);
    weights.push_back(node.outputs[0]);
  }
  std::vector<Value> gradients = differentiate(graph, graph.outputs[StepGraph::kLoss], weights);
  graph.origin = {"optimizer", Phase::Update};
  clip_gradients(optimizer, gradients);

  std::vector<std::vector<int>> cohorts;
  std::vector<StepFactors<Value>> factors;
  std::map<int64_t, size_t> cohort_of_age;
  for (size_t i = 0; i < trained.size(); ++i) {
    if (!gradients[i]) continue;
    const int parameter = trained[i];
    const auto [entry, is_new] = cohort_of_age.try_emplace(session.age(parameter), cohorts.size());
    if (is_new) {
      cohorts.emplace_back();
      factors.push_back({input(graph, {}), input(graph, {}), input(graph, {})});
    }
    cohorts[entry->second].push_back(parameter);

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
  if (cohorts.empty()) {
    fail("INVALID_OPTION",
         "The model has nothing to train: all its layers are frozen or have no weights. Thaw some with "
         "setTrainable.");
  }
  return cohorts;
}

}  // namespace

StepGraph build_step(Session& session, const StepRecipe& recipe, int batch_size) {
  StepGraph step;
  step.graph = build_loss(session, recipe, batch_size, step.holds_weights);
  if (recipe.optimizer) {
    step.graph = prepare_pools(step.graph);
    step.cohorts = add_update(step.graph, session, recipe, *recipe.optimizer);
    step.graph = fold_constants(remove_unused(step.graph), reference::evaluate);
  }
  step.graph = fuse(step.graph, session.is_debugging());
  return step;
}

}  // namespace convlet
