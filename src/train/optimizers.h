// Optimisers as graphs, with PyTorch's arithmetic.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/builder.h"

namespace convlet {

struct Optimizer {
  enum class Kind : uint8_t { Sgd, Adam, AdamW, RmsProp };

  Kind kind = Kind::Adam;
  double learning_rate = 0;
  double momentum = 0;  // also Adam's beta1
  double decay = 0;     // of the mean square: Adam's beta2, RMSProp's rho
  double epsilon = 0;
  double weight_decay = 0;
  bool nesterov = false;
  double clip_value = 0;  // zero clips nothing
  double clip_norm = 0;
  // These layers learn at a multiple of the rate, as PyTorch's parameter groups do.
  std::map<std::string, double> layer_rates;
  // This layer's rate is multiplied by a factor for each of its outputs, which lie along the last axis of its weights.
  std::string scaled_layer;
  std::vector<float> rate_factors;

  bool operator==(const Optimizer&) const = default;
};

// The numbers that change from step to step. They are inputs of the graph, so a schedule compiles nothing.
template <class T>
struct StepFactors {
  T rate;        // with Adam's first bias correction
  T correction;  // Adam's second, on the root of the mean square
  T shrink;      // AdamW's factor on the weights
};

// `update_count` is the number of updates that these parameters have had before this one.
StepFactors<float> step_factors(const Optimizer& optimizer, double rate, int64_t update_count);

// Empty gradients stay empty.
void clip_gradients(const Optimizer& optimizer, std::vector<Value>& gradients);

// The new weights and the two new moments; a moment that this optimiser does not keep is empty.
// `moment(i)` gives an old moment, 1 for the mean and 2 for the mean square.
std::array<Value, 3> optimize(const Optimizer& optimizer, Value weights, Value gradient,
                              const std::function<Value(int)>& moment, const StepFactors<Value>& factors);

}  // namespace convlet
