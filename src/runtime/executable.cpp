#include "runtime/executable.h"

#include <algorithm>
#include <utility>

#include "passes/passes.h"

namespace convlet {

Executable::Executable(const Graph& graph, Backend& main, Backend& fallback, std::span<Buffer* const> variables)
    : inputs_(graph.inputs.size()), flops_(flop_count(graph)) {
  std::vector<Source> sources(graph.value_count());
  for (int i = 0; i < static_cast<int>(graph.inputs.size()); ++i) sources[graph.inputs[i]].input = i;

  size_t slots = 0;
  double total_work = 0;
  for (const Stage& stage : partition(graph, [&](const Node& node) { return main.supports(graph, node); })) {
    Backend& backend = stage.is_fallback ? fallback : main;
    CompiledStage compiled{&backend, backend.compile(plan_memory(stage.graph), variables), {}, slots};
    for (const ValueId input : stage.inputs) compiled.inputs.push_back(sources[input]);
    for (const ValueId output : stage.outputs) sources[output].slot = static_cast<int>(slots++);
    compiled.end_slot = slots;
    stages_.push_back(std::move(compiled));

    const double work = flops_ > 0 ? flop_count(stage.graph) : stage.graph.node_count();
    total_work += work;
    if (stage.is_fallback) fallback_share_ += work;
  }
  if (total_work > 0) fallback_share_ /= total_work;

  for (const ValueId output : graph.outputs) {
    const auto* constant = graph.made_by<op::Constant>(output);
    outputs_.push_back(
        {-1, sources[output].slot, constant != nullptr ? constant->values : nullptr, graph.shape(output)});
  }
}

bool Executable::ready() {
  return std::all_of(stages_.begin(), stages_.end(), [](CompiledStage& stage) { return stage.program->ready(); });
}

Executable::Run Executable::make_run() const {
  Run run;
  for (const CompiledStage& stage : stages_) {
    while (run.readbacks_.size() < stage.end_slot) run.readbacks_.push_back(stage.backend->make_readback());
  }
  return run;
}

void Executable::start(Run& run, std::span<const InputData> inputs) {
  std::copy(inputs.begin(), inputs.end(), inputs_.begin());
  run.next_stage_ = 0;
  run.arrived_ = 0;
  if (!stages_.empty()) submit(run);
}

void Executable::submit(Run& run) {
  const CompiledStage& stage = stages_[run.next_stage_++];
  for (int i = 0; i < static_cast<int>(stage.inputs.size()); ++i) {
    const Source& source = stage.inputs[i];
    Buffer& buffer = stage.program->input(i);
    if (source.input < 0) {
      buffer.write(run.readbacks_[source.slot]->values());
    } else if (inputs_[source.input].bytes.empty()) {
      buffer.write(inputs_[source.input].floats);
    } else {
      buffer.write_bytes(inputs_[source.input].bytes);
    }
  }
  stage.program->run();
  for (size_t slot = stage.first_slot; slot < stage.end_slot; ++slot) {
    stage.program->output(static_cast<int>(slot - stage.first_slot)).read(*run.readbacks_[slot]);
  }
}

bool Executable::poll(Run& run) {
  while (run.next_stage_ > 0) {
    for (; run.arrived_ < stages_[run.next_stage_ - 1].end_slot; ++run.arrived_) {
      if (!run.readbacks_[run.arrived_]->poll()) return false;
    }
    if (run.next_stage_ == stages_.size()) break;
    submit(run);
  }
  return true;
}

std::span<const float> Executable::output(const Run& run, int index) const {
  const Source& source = outputs_[index];
  if (source.constant) return *source.constant;
  return source.slot < 0 ? std::span<const float>() : run.readbacks_[source.slot]->values();
}

int64_t Executable::working_bytes() const {
  int64_t bytes = 0;
  for (const CompiledStage& stage : stages_) bytes = std::max(bytes, stage.program->working_bytes());
  return bytes;
}

}  // namespace convlet
