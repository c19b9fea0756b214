#include "runtime/session.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/error.h"

namespace convlet {

Session::Session(Network& network, std::unique_ptr<Backend> main, std::unique_ptr<Backend> fallback)
    : network_(network),
      main_(std::move(main)),
      fallback_(std::move(fallback)),
      state_(network.checkpoint()),
      version_(network.version()),
      variables_(state_.parameters.size() * ParameterState::kTensors) {}

const Shape& Session::shape_of(int variable) const {
  return network_.parameters()[variable / ParameterState::kTensors].shape;
}

int64_t Session::bytes_of(int variable) const {
  return element_count(shape_of(variable)) * static_cast<int64_t>(sizeof(float));
}

Floats& Session::checkpoint_tensor(int variable) {
  return state_.parameters[variable / ParameterState::kTensors].tensors[variable % ParameterState::kTensors];
}

Value Session::variable(Graph& graph, int parameter, int tensor) const {
  return convlet::variable(graph, network_.parameters()[parameter].shape, variable_index(parameter, tensor));
}

Value Session::constant(Graph& graph, int parameter) const {
  return emit(graph, op::Constant{network_.parameters()[parameter].shape, state_.parameters[parameter].tensors[0]}, {});
}

void Session::upload(int variable) {
  Buffer* buffer = variables_[variable].buffer.get();
  if (buffer != nullptr) buffer->assign(checkpoint_tensor(variable), element_count(shape_of(variable)));
}

void Session::set_values(int variable, std::vector<float> values) {
  checkpoint_tensor(variable) = std::make_shared<const std::vector<float>>(std::move(values));
  upload(variable);
}

std::unique_ptr<Executable> Session::compile(const Graph& graph) {
  const auto require = [&](int variable) {
    if (variables_[variable].buffer) return;
    variables_[variable].buffer = main_->allocate(shape_of(variable));
    upload(variable);
  };
  for (const Node& node : graph.nodes()) {
    if (const auto* variable = std::get_if<op::Variable>(&node.op)) require(variable->index);
  }
  for (const Update& update : graph.updates) {
    require(update.variable);
    variables_[update.variable].is_updated = true;
  }
  std::vector<Buffer*> buffers;
  buffers.reserve(variables_.size());
  for (const VariableEntry& variable : variables_) buffers.push_back(variable.buffer.get());
  StepOwner* owner = graph.updates.empty() ? nullptr : this;
  return std::make_unique<Executable>(graph, *main_, fallback_ ? *fallback_ : *main_, buffers, log_, owner);
}

void Session::reset_optimizer() {
  for (int parameter = 0; parameter < std::ssize(state_.parameters); ++parameter) {
    update_count(parameter) = 0;
    for (int tensor = 1; tensor < ParameterState::kTensors; ++tensor) {
      checkpoint_tensor(variable_index(parameter, tensor)) = nullptr;
      upload(variable_index(parameter, tensor));
    }
  }
}

void Session::reload() {
  state_ = network_.checkpoint();
  replaced_.reset();
  has_stepped_ = false;
  version_ = network_.version();
  for (int variable = 0; variable < std::ssize(variables_); ++variable) upload(variable);
}

void Session::begin_commit() {
  const MemoryScope scope(network_.memory());
  for (VariableEntry& variable : variables_) {
    if (!variable.is_updated || !has_stepped_) continue;
    variable.readback = main_->make_readback();
    variable.buffer->read(*variable.readback);
  }
}

bool Session::poll_read() {
  const MemoryScope scope(network_.memory());
  const auto has_arrived = [](VariableEntry& variable) { return !variable.readback || variable.readback->poll(); };
  if (!std::all_of(variables_.begin(), variables_.end(), has_arrived)) return false;

  Checkpoint next = state_;
  for (int variable = 0; variable < std::ssize(variables_); ++variable) {
    if (!variables_[variable].readback) continue;
    const int parameter = variable / ParameterState::kTensors;
    Floats values = std::exchange(variables_[variable].readback, nullptr)->take();
    if (!std::all_of(values->begin(), values->end(), [](float value) { return std::isfinite(value); })) {
      fail("DIVERGED", "the weights of layer \"", network_.parameters()[parameter].layer, "\" are no longer finite");
    }
    next.parameters[parameter].tensors[variable % ParameterState::kTensors] = std::move(values);
  }
  state_ = std::move(next);
  return true;
}

bool Session::poll_commit() {
  if (!poll_read()) return false;
  const MemoryScope scope(network_.memory());
  // Without a step since the previous commit the weights are unchanged, so the checkpoint to go back to stays too.
  if (std::exchange(has_stepped_, false)) replaced_ = network_.checkpoint();
  network_.set_checkpoint(state_);
  version_ = network_.version();
  return true;
}

void Session::on_losses(bool are_finite) {
  has_stepped_ = true;
  if (replaced_ && !are_finite) network_.set_checkpoint(std::move(*replaced_));
  replaced_.reset();
}

int64_t Session::missing_state_bytes(std::span<const Update> updates) const {
  int64_t bytes = 0;
  for (const auto& [variable, value] : updates) {
    const int copies =
        network_.missing_copies(variable / ParameterState::kTensors, variable % ParameterState::kTensors);
    bytes += copies * bytes_of(variable);
    bytes += variables_[variable].buffer->missing_bytes();
  }
  return bytes;
}

void Session::release_working_memory() {
  cached_steps_ = nullptr;
  main_->release_working_memory();
  if (fallback_) fallback_->release_working_memory();
}

int64_t Session::held_working_bytes() const {
  return main_->held_working_bytes() + (fallback_ ? fallback_->held_working_bytes() : 0);
}

int64_t Session::variable_bytes() const {
  int64_t bytes = 0;
  for (int variable = 0; variable < std::ssize(variables_); ++variable) {
    if (variables_[variable].buffer) bytes += 2 * bytes_of(variable);
  }
  return bytes;
}

}  // namespace convlet
