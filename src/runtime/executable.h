// A graph compiled for a main back end. Nodes that it does not support run on a second back end, the fallback.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "backend/memory_account.h"
#include "runtime/debug_log.h"

namespace convlet {

// Holds the variables of a training step: a graph with updates, whose losses are outputs of one float.
class StepOwner {
 public:
  virtual ~StepOwner() = default;
  // Called at least once for each run. On a back end that shares its variables, the first call precedes the updates.
  virtual void on_losses(bool are_finite) = 0;
  // What updating these variables and taking snapshots of them have yet to allocate.
  virtual int64_t missing_state_bytes(std::span<const Update> updates) const = 0;
};

// Its runs are charged to the MemoryAccount that was current when it was compiled.
class Executable {
 public:
  // Receives the outputs of one run. A slot is an output of a stage, counted through all stages. Reusing a Run
  // allocates nothing.
  class Run {
    friend Executable;
    std::vector<std::unique_ptr<Readback>> readbacks_;  // by slot
    size_t next_stage_ = 0;
    size_t arrived_ = 0;  // the number of slots whose values have arrived
  };

  struct NodeProfile {
    Origin origin;
    double flops = 0;
    double bytes = 0;       // of its outputs
    double read_bytes = 0;  // of its inputs
    NodeCost cost;
  };

  // Bytes to and from the main back end in one run.
  struct Traffic {
    double uploaded = 0;
    double downloaded = 0;
  };

  // `graph` is fused. The back ends and variables must outlive this; the variables live on `main`.
  // With a `log`, every node's result is checked for NaN. Only a training step has an `owner`.
  Executable(const Graph& graph, Backend& main, Backend& fallback, std::span<Buffer* const> variables, Log log = {},
             StepOwner* owner = nullptr);

  // False while shaders compile.
  bool ready();

  Run make_run() const;

  // Starts a run. If is_split(), the inputs must stay valid, and no other run may start, until poll() is true.
  void start(Run& run, std::span<const Bytes> inputs);
  bool poll(Run& run);
  Bytes output_bytes(const Run& run, int index) const;
  // For an output of floats.
  std::span<const float> output(const Run& run, int index) const { return view_as<float>(output_bytes(run, index)); }

  bool is_split() const { return stages_.size() > 1; }
  const ValueType& output_type(int index) const { return outputs_[index].type; }
  MemoryAccount* memory() const { return account_; }
  double flops() const { return flops_; }
  // The share of the work that runs on the fallback. Work counts FLOPs, plus one for each node.
  double fallback_share() const { return fallback_share_; }
  int64_t working_bytes() const;
  // What running it has yet to allocate, so that a job can be refused before it starts.
  int64_t missing_bytes() const;

  // Later runs time each node. The profile has the sums over them.
  void start_profile();
  std::vector<NodeProfile> profile() const;
  Traffic traffic() const { return traffic_; }
  // With a log: where the latest finished run first gave a NaN, or nothing.
  const std::string& nan_report() const { return nan_report_; }

 private:
  // Where a stage's input or the graph's output comes from.
  struct ValueSource {
    int input = -1;  // the index of an input of the whole graph, or -1
    int slot = -1;   // otherwise a slot, or -1 for a constant or an empty tensor
    SharedBytes constant;
    ValueType type;
  };

  struct CompiledStage {
    Backend* backend = nullptr;
    std::unique_ptr<Program> program;
    std::vector<ValueSource> inputs;
    size_t first_slot = 0;
    size_t end_slot = 0;
    std::vector<NodeProfile> nodes;
    std::vector<NodeCost> costs;  // empty unless profiling
  };

  void compile(const Graph& graph, Backend& main, Backend& fallback, std::span<Buffer* const> variables);
  void submit(Run& run);
  bool has_finite_losses(const Run& run) const;

  MemoryAccount* account_ = MemoryAccount::current();
  StepOwner* owner_;
  std::vector<Update> updates_;
  int64_t first_run_bytes_ = 0;  // what the first run allocates apart from working memory; 0 after it
  std::vector<CompiledStage> stages_;
  std::vector<ValueSource> outputs_;
  std::vector<Bytes> inputs_;
  double flops_ = 0;
  double fallback_share_ = 0;
  Traffic traffic_;
  Log log_;
  std::optional<NanFinder> nan_finder_;
  std::string nan_report_;
};

}  // namespace convlet
