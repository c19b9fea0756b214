// A network's working state on one back end. It starts from the network's checkpoint, and changes nothing outside
// itself until it commits, which makes its variables the new checkpoint. So timing is done in a session that never
// commits, a change of back end is a commit and a new session, and a lost GPU or a NaN leaves the checkpoint intact.
//
// Weights can be finite and still give no finite loss. So the checkpoint that a commit replaces is kept until the next
// step's loss is known, and is restored if that is not finite.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/backend.h"
#include "graph/builder.h"
#include "runtime/executable.h"
#include "runtime/network.h"

namespace convlet {

class Session final : private StepOwner {
 public:
  // The steps that a trainer has compiled here, kept for the next trainer. Only Trainer derives from it.
  struct CachedSteps {
    virtual ~CachedSteps() = default;
  };

  // Without a fallback, `main` must support every node. The network must outlive the session, and the session all
  // that is compiled on it.
  Session(Network& network, std::unique_ptr<Backend> main, std::unique_ptr<Backend> fallback);

  // What is compiled from now on reports to the log, and looks for NaN.
  void debug(Log log) { log_ = std::move(log); }

  // While debugging, layers are not fused or folded together, so that a NaN can be traced to one of them.
  bool is_debugging() const { return static_cast<bool>(log_); }

  const Network& network() const { return network_; }
  Backend& backend() { return *main_; }

  // One of a parameter's tensors as a variable of `graph`.
  Value variable(Graph& graph, int parameter, int tensor = 0) const;
  // A parameter's weights as a constant, as of the latest commit or reload.
  Value constant(Graph& graph, int parameter) const;
  static int variable_index(int parameter, int tensor = 0) { return parameter * ParameterState::kTensors + tensor; }

  // Any node may end up on the fallback, so these are the stricter limits of the two back ends.
  FusionLimits fusion_limits() const {
    return stricter(main_->fusion_limits(), (fallback_ ? fallback_ : main_)->fusion_limits());
  }
  bool multiplies_integers() const { return main_->multiplies_integers(); }
  // `graph` is fused. If it has updates, it is a training step: see StepOwner.
  std::unique_ptr<Executable> compile(const Graph& graph);

  // A variable as of the latest commit, read or reload. A moment that is all zeros may be null.
  const Floats& values(int variable) { return checkpoint_tensor(variable); }
  void set_values(int variable, std::vector<float> values);
  // Whether a compiled step changes it.
  bool is_updated(int variable) const { return variables_[variable].is_updated; }

  Cursor& cursor() { return state_.cursor; }
  int64_t& update_count(int parameter) { return state_.parameters[parameter].update_count; }
  void reset_optimizer();

  // Whether the network's checkpoint has changed since this session last saw it.
  bool is_stale() const { return version_ != network_.version(); }
  // Drops what has not been committed, and takes the network's checkpoint.
  void reload();

  // Reads the variables back and makes them the network's checkpoint. No step may run until the poll is true. Fails
  // with DIVERGED, and commits nothing, if a value is not finite.
  void begin_commit();
  bool poll_commit();
  // In place of poll_commit(): the values stay in this session, and the network is unchanged.
  bool poll_read();
  // For the end of a job: frees the checkpoint that the latest commit replaced, so that no later job's loss undoes this
  // job's work.
  void confirm_commit() { replaced_.reset(); }

  // Null if there are none. release_working_memory() frees them too.
  std::unique_ptr<CachedSteps>& cached_steps() { return cached_steps_; }

  void release_working_memory();
  int64_t held_working_bytes() const;
  // The size of the variables that compiled graphs use, plus that of one checkpoint of them.
  int64_t variable_bytes() const;

 private:
  struct VariableEntry {
    std::unique_ptr<Buffer> buffer;      // null until a compiled graph uses the variable
    std::unique_ptr<Readback> readback;  // null except during a commit
    bool is_updated = false;
  };

  void on_losses(bool are_finite) override;
  int64_t missing_state_bytes(std::span<const Update> updates) const override;

  const Shape& shape_of(int variable) const;
  int64_t bytes_of(int variable) const;
  Floats& checkpoint_tensor(int variable);
  void upload(int variable);

  Network& network_;
  std::unique_ptr<Backend> main_;
  std::unique_ptr<Backend> fallback_;
  Checkpoint state_;
  std::optional<Checkpoint> replaced_;  // by the latest commit
  bool has_stepped_ = false;            // since the latest commit or reload
  int version_;
  Log log_;
  std::vector<VariableEntry> variables_;
  std::unique_ptr<CachedSteps> cached_steps_;
};

}  // namespace convlet
