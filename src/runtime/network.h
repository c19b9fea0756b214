// A model apart from any back end: its ONNX graph, and its latest checkpoint in host memory.
#pragma once

#include <span>

#include "backend/memory_account.h"
#include "formats/onnx/model.h"
#include "formats/onnx/parameters.h"
#include "runtime/checkpoint.h"

namespace convlet {

class Network {
 public:
  // Moves the model's weights and training state into the checkpoint. The current MemoryAccount becomes the network's.
  explicit Network(onnx::Model model);

  // What this network and all that runs it have allocated. Null if it was made outside any MemoryScope.
  MemoryAccount* memory() const { return account_.account(); }

  // Its parameters have shapes but no bytes: their values are in the checkpoint.
  const onnx::Model& model() const { return model_; }
  const std::vector<onnx::Parameter>& parameters() const { return parameters_; }

  const Checkpoint& checkpoint() const { return checkpoint_; }
  // The size of the checkpoint's weights and moments.
  int64_t checkpoint_bytes() const;
  void set_checkpoint(Checkpoint checkpoint);
  void set_weights(int parameter, std::vector<float> values);
  // Increases with each change of the checkpoint.
  int version() const { return version_; }

  // Early stopping keeps the weights of the best epoch so far. They are part of the training state.
  void keep_best_weights();
  // Does nothing if none are kept.
  void restore_best_weights();
  void forget_best_weights() { best_weights_.clear(); }
  // Says whether the coming fit will keep any, so that missing_copies() can count them.
  void expect_best_weights(bool expects) { expects_best_weights_ = expects; }

  // How many copies of one of a parameter's tensors the network will hold during training, beyond those that it has.
  int missing_copies(int parameter, int tensor) const;

  // The model with the present weights. It shares them, as tensors with deferred bytes. For `halves_weights`,
  // see formats/onnx/half_weights.h.
  onnx::Model snapshot(bool with_training_state, bool halves_weights = false) const;

 private:
  void take_training_state();

  MemoryCharge account_{0};
  onnx::Model model_;
  std::vector<onnx::Parameter> parameters_;
  Checkpoint checkpoint_;
  std::vector<Floats> best_weights_;  // by parameter, or empty
  bool expects_best_weights_ = false;
  int version_ = 0;
};

}  // namespace convlet
