// Finds the logits behind a model's class scores, so that neither a loss nor `classify` normalises them a second time.
// It looks at primitives, where a Softmax operator and one that is spelt out with Exp, ReduceSum and Div are alike.
#pragma once

#include <cstdint>

#include "graph/builder.h"

namespace convlet {

// A log-softmax counts as a softmax.
enum class ClosingActivation : uint8_t { None, Softmax, Sigmoid };

struct Logits {
  Value value;  // has the shape of the scores
  ClosingActivation activation = ClosingActivation::None;
};

// `scores` has the classes last, in a graph that is not yet fused. Unless they are a sigmoid, or a softmax over the
// classes, perhaps reshaped and transposed, they are their own logits.
Logits find_logits(Value scores);

// Floats as they are; for the integers that end a quantised model, the floats that they were made from; else empty.
Value real_values(Value value);

}  // namespace convlet
