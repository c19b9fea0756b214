// The names and layouts of the training state's tensors are a stored format: see docs/formats.md.
#include "runtime/network.h"

#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include "formats/onnx/half_weights.h"
#include "graph/error.h"

namespace convlet {
namespace {

constexpr const char* kCursorName = "convlet.cursor";
// The cursor is stored as its three counts, and then four sums for each loss, of which there is at least one.
constexpr size_t kCursorCounts = 3;
constexpr size_t kTallySums = 4;

// Tensor 0, the weights, is stored in the training state only if the graph's element type would round it.
std::string state_name(const onnx::Parameter& parameter, int tensor) {
  return tensor == 0 ? text("convlet.exact/", parameter.tensor) : text("convlet.moment", tensor, "/", parameter.tensor);
}

std::string update_count_name(const onnx::Parameter& parameter) { return text("convlet.age/", parameter.tensor); }
std::string best_name(const onnx::Parameter& parameter) { return text("convlet.best/", parameter.tensor); }

Floats share(std::vector<float> values) { return std::make_shared<const std::vector<float>>(std::move(values)); }

onnx::Tensor cursor_tensor(const Cursor& cursor) {
  std::vector<double> numbers{static_cast<double>(cursor.step), static_cast<double>(cursor.epoch),
                              static_cast<double>(cursor.position)};
  for (const auto& [loss, weight, correct, predictions] : cursor.tallies) {
    numbers.insert(numbers.end(), {loss, weight, correct, predictions});
  }
  if (cursor.tallies.empty()) numbers.resize(kCursorCounts + kTallySums);
  onnx::Tensor tensor{kCursorName, ElementType::Double, {static_cast<int>(numbers.size())}, {}};
  tensor.bytes.resize(numbers.size() * sizeof(double));
  std::memcpy(tensor.bytes.data(), numbers.data(), tensor.bytes.size());
  return tensor;
}

// Its bytes are those of `values`, which it shares.
onnx::Tensor state_tensor(std::string name, const Shape& shape, const Floats& values) {
  onnx::Tensor tensor{std::move(name), ElementType::Float, shape};
  tensor.deferred = [values](const onnx::ByteSink& sink) {
    sink({reinterpret_cast<const uint8_t*>(values->data()), values->size() * sizeof(float)});
  };
  return tensor;
}

void require_state(bool fits, const onnx::Tensor& tensor) {
  if (!fits) fail("INVALID_MODEL", "The training state \"", tensor.name, "\" does not fit the model.");
}

Cursor read_cursor(const onnx::Tensor& tensor) {
  std::vector<double> n(tensor.bytes.size() / sizeof(double));
  require_state(
      tensor.type == ElementType::Double && n.size() > kCursorCounts && (n.size() - kCursorCounts) % kTallySums == 0,
      tensor);
  std::memcpy(n.data(), tensor.bytes.data(), n.size() * sizeof(double));
  for (size_t i = 0; i < kCursorCounts; ++i) require_state(n[i] >= 0 && n[i] < 0x1p53, tensor);
  Cursor cursor{std::llround(n[0]), std::llround(n[1]), std::llround(n[2])};
  for (size_t i = kCursorCounts; i < n.size(); i += kTallySums) {
    cursor.tallies.push_back({n[i], n[i + 1], n[i + 2], n[i + 3]});
  }
  return cursor;
}

}  // namespace

Network::Network(onnx::Model model) : model_(std::move(model)), parameters_(onnx::find_parameters(model_)) {
  for (const onnx::Parameter& parameter : parameters_) {
    checkpoint_.parameters.push_back({{share(onnx::take_parameter(model_, parameter))}});
  }
  take_training_state();
}

void Network::take_training_state() {
  std::map<std::string, onnx::Tensor*> stored;
  for (onnx::Tensor& tensor : model_.training_state) stored[tensor.name] = &tensor;
  if (const onnx::Tensor* cursor = stored[kCursorName]) checkpoint_.cursor = read_cursor(*cursor);
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const auto take = [&](const std::string& name) -> Floats {
      onnx::Tensor* tensor = stored[name];
      if (tensor == nullptr) return nullptr;
      require_state(tensor->shape == parameters_[i].shape, *tensor);
      return share(std::exchange(*tensor, {}).floats());
    };
    ParameterState& state = checkpoint_.parameters[i];
    for (int slot = 0; slot < ParameterState::kTensors; ++slot) {
      if (Floats values = take(state_name(parameters_[i], slot))) state.tensors[slot] = std::move(values);
    }
    if (Floats best = take(best_name(parameters_[i]))) {
      best_weights_.resize(parameters_.size());
      best_weights_[i] = std::move(best);
    }
    if (const onnx::Tensor* update_count = stored[update_count_name(parameters_[i])]) {
      require_state(update_count->shape.empty() && update_count->integers()[0] >= 0, *update_count);
      state.update_count = update_count->integers()[0];
    }
  }
  model_.training_state.clear();
}

int64_t Network::checkpoint_bytes() const {
  int64_t count = 0;
  for (const ParameterState& state : checkpoint_.parameters) {
    for (const Floats& values : state.tensors) count += values ? std::ssize(*values) : 0;
  }
  return count * static_cast<int64_t>(sizeof(float));
}

void Network::set_checkpoint(Checkpoint checkpoint) {
  checkpoint_ = std::move(checkpoint);
  ++version_;
}

void Network::set_weights(int parameter, std::vector<float> values) {
  expect(std::ssize(values) == element_count(parameters_.at(parameter).shape), "weights have their parameter's size");
  checkpoint_.parameters[parameter].tensors[0] = share(std::move(values));
  ++version_;
}

void Network::keep_best_weights() {
  best_weights_.clear();
  for (const ParameterState& state : checkpoint_.parameters) best_weights_.push_back(state.tensors[0]);
}

void Network::restore_best_weights() {
  for (size_t i = 0; i < best_weights_.size(); ++i) {
    if (best_weights_[i]) checkpoint_.parameters[i].tensors[0] = best_weights_[i];
  }
  if (!best_weights_.empty()) ++version_;
}

int Network::missing_copies(int parameter, int tensor) const {
  const Floats& values = checkpoint_.parameters[parameter].tensors[tensor];
  if (tensor > 0) return values ? 0 : 1;
  const bool has_own_best = parameter < std::ssize(best_weights_) && best_weights_[parameter] != values;
  return expects_best_weights_ && !has_own_best ? 1 : 0;
}

onnx::Model Network::snapshot(bool with_training_state, bool halves_weights) const {
  onnx::Model model = model_;
  std::vector<const onnx::Parameter*> halved;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const onnx::Parameter& parameter = parameters_[i];
    const auto& [tensors, update_count] = checkpoint_.parameters[i];
    if (halves_weights && onnx::halve_parameter(model, parameter, *tensors[0])) halved.push_back(&parameter);
    onnx::put_parameter(model, parameter, tensors[0]);
    if (!with_training_state) continue;
    const auto store = [&](std::string name, const Floats& values) {
      if (values) model.training_state.push_back(state_tensor(std::move(name), parameter.shape, values));
    };
    const bool is_exact = onnx::stores_exactly(model, parameter, *tensors[0]);
    for (int slot = is_exact ? 1 : 0; slot < ParameterState::kTensors; ++slot) {
      store(state_name(parameter, slot), tensors[slot]);
    }
    if (i < best_weights_.size()) store(best_name(parameter), best_weights_[i]);
    if (update_count > 0)
      model.training_state.push_back(onnx::Tensor::from_integers(update_count_name(parameter), {}, {&update_count, 1}));
  }
  if (with_training_state) model.training_state.push_back(cursor_tensor(checkpoint_.cursor));
  onnx::cast_halved_parameters(model, halved);
  return model;
}

}  // namespace convlet
