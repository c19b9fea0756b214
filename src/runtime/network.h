// A model apart from any back end: its ONNX graph, and the newest checkpoint that is safe in host memory.
#pragma once

#include <span>

#include "formats/onnx/model.h"
#include "formats/onnx/parameters.h"
#include "runtime/checkpoint.h"

namespace convlet {

class Network {
 public:
  // Takes the checkpoint from the model's weights and training state.
  explicit Network(onnx::Model model);

  // Its weights are those that it was made with; the checkpoint has the present ones.
  const onnx::Model& model() const { return model_; }
  const std::vector<onnx::Parameter>& parameters() const { return parameters_; }

  const Checkpoint& checkpoint() const { return checkpoint_; }
  void set_checkpoint(Checkpoint checkpoint);
  void set_weights(int parameter, std::vector<float> values);
  // Grows with each change of the checkpoint.
  int version() const { return version_; }

  // Early stopping keeps the weights of the best epoch so far. They are part of the training state.
  void keep_best_weights();
  // Does nothing if none are kept.
  void restore_best_weights();
  void forget_best_weights() { best_weights_.clear(); }

  // The model with the present weights.
  onnx::Model snapshot(bool with_training_state) const;

 private:
  void take_training_state();

  onnx::Model model_;
  std::vector<onnx::Parameter> parameters_;
  Checkpoint checkpoint_;
  std::vector<Floats> best_weights_;  // by parameter, or empty
  int version_ = 0;
};

}  // namespace convlet
