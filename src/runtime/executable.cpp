#include "runtime/executable.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "graph/error.h"
#include "passes/passes.h"

namespace convlet {

namespace {

// Room for what is compiled while a job runs: its last, smaller batch, and its validation. Compiling a training step
// peaks at about 4 KB for each of its fused nodes, and other graphs take less.
constexpr int64_t kCompileBytesPerNode = 4096;
constexpr int64_t kCompileBytesPerTrainingNode = 8192;

double byte_count(const Graph& graph, const std::vector<ValueId>& values) {
  double bytes = 0;
  for (const ValueId value : values) bytes += static_cast<double>(graph.byte_count(value));
  return bytes;
}

std::vector<Executable::NodeProfile> describe_nodes(const Graph& graph) {
  std::vector<Executable::NodeProfile> nodes;
  for (const Node& node : graph.nodes()) {
    const bool writes = !is_source(node.op) && !std::holds_alternative<op::Reshape>(node.op);
    nodes.push_back({node.origin, flop_count(graph, node), writes ? byte_count(graph, node.outputs) : 0,
                     writes ? byte_count(graph, node.inputs) : 0});
  }
  return nodes;
}

}  // namespace

Executable::Executable(const Graph& graph, Backend& main, Backend& fallback, std::span<Buffer* const> variables,
                       Log log, StepOwner* owner)
    : owner_(owner),
      updates_(graph.updates),
      inputs_(graph.inputs.size()),
      flops_(flop_count(graph)),
      log_(std::move(log)) {
  if (log_ && graph.node_count() > 0) {
    log_(list_nodes(graph, main.name()));
    nan_finder_.emplace(graph);
  }
  compile(nan_finder_ ? watch_for_nan(graph) : graph, main, fallback, variables);
}

void Executable::compile(const Graph& graph, Backend& main, Backend& fallback, std::span<Buffer* const> variables) {
  std::vector<ValueSource> sources(graph.value_count());
  for (int i = 0; i < static_cast<int>(graph.inputs.size()); ++i) sources[graph.inputs[i]].input = i;

  size_t slots = 0;
  double total_work = 0;
  for (const Stage& stage : partition(graph, [&](const Node& node) { return main.supports(graph, node); })) {
    Backend& backend = stage.is_fallback ? fallback : main;
    const Graph fused = fuse_pooled_gradients(stage.graph, [&](const Node& gradient, const Window& pool) {
      return backend.pooled_gradient(stage.graph, gradient, pool);
    });
    const Plan plan = backend.has_cpu_cache() ? plan_for_cache(fused) : plan_memory(fused);
    CompiledStage compiled{&backend, backend.compile(plan, variables), {}, slots};
    compiled.nodes = describe_nodes(plan.graph);
    if (!stage.is_fallback) {
      traffic_.uploaded += byte_count(stage.graph, stage.graph.inputs);
      traffic_.downloaded += byte_count(stage.graph, stage.graph.outputs);
    }
    const double ports = byte_count(stage.graph, stage.graph.inputs) + byte_count(stage.graph, stage.graph.outputs);
    const int64_t bytes_per_node = owner_ != nullptr ? kCompileBytesPerTrainingNode : kCompileBytesPerNode;
    first_run_bytes_ += static_cast<int64_t>(ports) + bytes_per_node * stage.graph.node_count();
    if (owner_ != nullptr && stages_.empty() && !stage.graph.updates.empty()) {
      // A step that has diverged changes no weights, unless it must run on to show where its NaNs began.
      compiled.program->set_update_gate([this](bool are_finite) {
        owner_->on_losses(are_finite);
        return are_finite || nan_finder_.has_value();
      });
    }
    for (const ValueId input : stage.inputs) compiled.inputs.push_back(sources[input]);
    for (const ValueId output : stage.outputs) sources[output].slot = static_cast<int>(slots++);
    compiled.end_slot = slots;
    stages_.push_back(std::move(compiled));

    // Nodes count too, so that the share is 0 only if none fell back.
    const double work = flop_count(stage.graph) + stage.graph.node_count();
    total_work += work;
    if (stage.is_fallback) fallback_share_ += work;
  }
  if (total_work > 0) fallback_share_ /= total_work;

  for (const ValueId output : graph.outputs) {
    const auto* constant = graph.made_by<op::Constant>(output);
    outputs_.push_back(
        {-1, sources[output].slot, constant != nullptr ? constant->values : SharedBytes(), graph.type(output)});
  }
}

bool Executable::ready() {
  const MemoryScope scope(account_);
  return std::all_of(stages_.begin(), stages_.end(), [](CompiledStage& stage) { return stage.program->ready(); });
}

Executable::Run Executable::make_run() const {
  const MemoryScope scope(account_);
  Run run;
  for (const CompiledStage& stage : stages_) {
    while (run.readbacks_.size() < stage.end_slot) run.readbacks_.push_back(stage.backend->make_readback());
  }
  return run;
}

void Executable::start(Run& run, std::span<const Bytes> inputs) {
  const MemoryScope scope(account_);
  first_run_bytes_ = 0;
  std::copy(inputs.begin(), inputs.end(), inputs_.begin());
  run.next_stage_ = 0;
  run.arrived_ = 0;
  if (!stages_.empty()) submit(run);
}

void Executable::submit(Run& run) {
  CompiledStage& stage = stages_[run.next_stage_++];
  for (int i = 0; i < static_cast<int>(stage.inputs.size()); ++i) {
    const ValueSource& source = stage.inputs[i];
    stage.program->input(i).write(source.input < 0 ? run.readbacks_[source.slot]->bytes() : inputs_[source.input]);
  }
  stage.program->run(stage.costs);
  for (size_t slot = stage.first_slot; slot < stage.end_slot; ++slot) {
    stage.program->output(static_cast<int>(slot - stage.first_slot)).read(*run.readbacks_[slot]);
  }
}

bool Executable::poll(Run& run) {
  const MemoryScope scope(account_);
  while (run.next_stage_ > 0) {
    for (; run.arrived_ < stages_[run.next_stage_ - 1].end_slot; ++run.arrived_) {
      if (!run.readbacks_[run.arrived_]->poll()) return false;
    }
    if (run.next_stage_ == stages_.size()) break;
    submit(run);
  }
  if (owner_ != nullptr) owner_->on_losses(has_finite_losses(run));
  if (nan_finder_) {
    nan_report_ = nan_finder_->find(output(run, static_cast<int>(outputs_.size()) - 1));
    if (!nan_report_.empty()) log_(text("In this run ", nan_report_, "."));
  }
  return true;
}

bool Executable::has_finite_losses(const Run& run) const {
  for (int index = 0; index < std::ssize(outputs_); ++index) {
    if (output_type(index).is_one_float() && !std::isfinite(output(run, index)[0])) return false;
  }
  return true;
}

Bytes Executable::output_bytes(const Run& run, int index) const {
  const ValueSource& source = outputs_[index];
  return source.slot < 0 ? source.constant.bytes() : run.readbacks_[source.slot]->bytes();
}

void Executable::start_profile() {
  for (CompiledStage& stage : stages_) stage.costs.assign(stage.nodes.size(), {});
}

std::vector<Executable::NodeProfile> Executable::profile() const {
  std::vector<NodeProfile> nodes;
  for (const CompiledStage& stage : stages_) {
    for (size_t at = 0; at < stage.costs.size(); ++at) nodes.emplace_back(stage.nodes[at]).cost = stage.costs[at];
  }
  std::erase_if(nodes, [](const NodeProfile& node) { return node.bytes == 0 && node.cost.draws == 0; });
  return nodes;
}

int64_t Executable::working_bytes() const {
  int64_t bytes = 0;
  for (const CompiledStage& stage : stages_) bytes = std::max(bytes, stage.program->working_bytes());
  return bytes;
}

int64_t Executable::missing_bytes() const {
  // Stages on one back end share its working memory.
  std::array<int64_t, 2> growth{};
  for (const CompiledStage& stage : stages_) {
    int64_t& most = growth[stage.backend == stages_[0].backend ? 0 : 1];
    most = std::max(most, stage.program->working_bytes() - stage.backend->held_working_bytes());
  }
  return growth[0] + growth[1] + first_run_bytes_ + (owner_ != nullptr ? owner_->missing_state_bytes(updates_) : 0);
}

}  // namespace convlet
