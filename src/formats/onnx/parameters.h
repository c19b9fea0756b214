// Finds the weights of a model, and moves them between the file's layout and the engine's.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/model.h"
#include "graph/ops.h"

namespace convlet::onnx {

struct Parameter {
  std::string tensor;  // an initializer, or the output of a Constant node
  size_t place = 0;    // where it is stored; see stored.h
  std::string layer;   // the name of the node that it belongs to; for a bias in a separate Add, of the node before it
  // "kernel", "recurrentKernel", "bias", "gamma", "beta", "alpha", "movingMean" or "movingVariance"; for the operand of
  // other arithmetic, "scale", "offset" or "weight". It is unique within the layer, with a number if need be.
  std::string role;
  // In the engine's layout, which is Keras's: a filter is [height, width, in, out], a dense kernel [in, out].
  Shape shape;
  // Axis i of the engine's layout is axis permutation[i] of the file's.
  std::vector<int> permutation;

  bool is_statistic() const { return role == "movingMean" || role == "movingVariance"; }
};

// The role that a stored tensor would have as this input of the node; empty if it would have none.
std::string_view parameter_role(const Node& node, int input);

// In the order of the nodes. A tensor that several nodes share appears once.
std::vector<Parameter> find_parameters(const Model& model);

// A stored floating-point tensor that is no parameter.
struct StoredConstant {
  std::string tensor;
  std::string layer;  // the first node that reads it
  Shape shape;
};

std::vector<StoredConstant> find_constants(const Model& model, std::span<const Parameter> parameters);

// For these, `model` is the one in which the parameter was found, or a copy of it.

// Gives the values in the engine's layout, and leaves the model's tensor without bytes.
std::vector<float> take_parameter(Model& model, const Parameter& parameter);
// Gives that tensor deferred bytes, which are made from `values`.
void put_parameter(Model& model, const Parameter& parameter, const Floats& values);
// Whether the tensor's element type holds these values without rounding.
bool stores_exactly(const Model& model, const Parameter& parameter, std::span<const float> values);
// Makes the deferred bytes of the model's stored tensors.
void resolve_deferred_bytes(Model& model);

}  // namespace convlet::onnx
