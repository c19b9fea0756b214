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
      replaced_(state_),
      version_(network.version()),
      variables_(state_.parameters.size() * ParameterState::kTensors) {}

const Shape& Session::shape_of(int variable) const {
  return network_.parameters()[variable / ParameterState::kTensors].shape;
}

Floats& Session::host_copy(int variable) {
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
  if (buffer == nullptr) return;
  if (const Floats& values = host_copy(variable)) {
    buffer->write(std::as_bytes(std::span(*values)));
  } else {
    buffer->write(std::vector<std::byte>(element_count(shape_of(variable)) * sizeof(float)));
  }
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
    if (!variables_[update.variable].readback) variables_[update.variable].readback = main_->make_readback();
  }
  std::vector<Buffer*> buffers;
  buffers.reserve(variables_.size());
  for (const Variable& variable : variables_) buffers.push_back(variable.buffer.get());
  return std::make_unique<Executable>(graph, *main_, fallback_ ? *fallback_ : *main_, buffers, log_);
}

void Session::reset_optimizer() {
  for (int parameter = 0; parameter < std::ssize(state_.parameters); ++parameter) {
    age(parameter) = 0;
    for (int tensor = 1; tensor < ParameterState::kTensors; ++tensor) {
      host_copy(variable_index(parameter, tensor)) = nullptr;
      upload(variable_index(parameter, tensor));
    }
  }
}

void Session::reload() {
  state_ = network_.checkpoint();
  replaced_ = state_;
  version_ = network_.version();
  for (int variable = 0; variable < std::ssize(variables_); ++variable) upload(variable);
}

void Session::begin_commit() {
  for (Variable& variable : variables_) {
    if (variable.readback) variable.buffer->read(*variable.readback);
  }
}

bool Session::poll_commit() {
  const auto has_arrived = [](Variable& variable) { return !variable.readback || variable.readback->poll(); };
  if (!std::all_of(variables_.begin(), variables_.end(), has_arrived)) return false;

  Checkpoint next = state_;
  for (int variable = 0; variable < std::ssize(variables_); ++variable) {
    if (!variables_[variable].readback) continue;
    const int parameter = variable / ParameterState::kTensors;
    const std::span<const float> values = view_as<float>(variables_[variable].readback->bytes());
    if (!std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); })) {
      fail("DIVERGED", "the weights of layer \"", network_.parameters()[parameter].layer, "\" are no longer finite");
    }
    next.parameters[parameter].tensors[variable % ParameterState::kTensors] =
        std::make_shared<const std::vector<float>>(values.begin(), values.end());
  }
  state_ = std::move(next);
  replaced_ = network_.checkpoint();
  network_.set_checkpoint(state_);
  version_ = network_.version();
  return true;
}

void Session::undo_commit() {
  network_.set_checkpoint(replaced_);
  reload();
}

void Session::release_working_memory() {
  leftover_ = nullptr;
  main_->release_working_memory();
  if (fallback_) fallback_->release_working_memory();
}

int64_t Session::variable_bytes() const {
  int64_t count = 0;
  for (int variable = 0; variable < std::ssize(variables_); ++variable) {
    if (variables_[variable].buffer) count += element_count(shape_of(variable));
  }
  // An updated variable has a spare copy.
  return 2 * count * static_cast<int64_t>(sizeof(float));
}

}  // namespace convlet
