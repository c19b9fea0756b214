// Turns ONNX nodes into primitives, for given input shapes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "formats/onnx/model.h"
#include "formats/onnx/parameters.h"
#include "graph/array.h"
#include "graph/builder.h"
#include "graph/error.h"

namespace convlet::onnx {

// An ONNX tensor during lowering: known now, or computed by the graph.
struct Operand {
  ElementType type = ElementType::Float;
  Value value;  // of computed_type(type); it may be empty if `known` is set
  std::shared_ptr<const Tensor> known;
  Value as_floats;  // of integers: a faster way to them for a Cast to floats, if there is one

  Shape shape() const { return known ? known->shape : value.shape(); }
};

// A node needs the values of a tensor that is computed only when the model runs. Such a node is blocked: it can be
// lowered only in a later stage, when the nodes before it have run.
struct NeedsValues : Error {
  explicit NeedsValues(std::string_view message) : Error("UNSUPPORTED", message) {}
};

// Whose nodes are lowered. Those within another node take its origin.
enum class Level : uint8_t { Top, Subgraph, Composition };

struct LowerOptions {
  Evaluator evaluate = nullptr;
  std::span<const Parameter> parameters;
  // Gives a parameter's value in the engine's layout, as a variable or a constant. Called once for each one used.
  std::function<Value(int parameter)> parameter_value;
  // The names of the BatchNormalization and Dropout nodes that behave as in training.
  std::set<std::string> training_nodes;
  // The input of op::Random; needed if a Dropout trains.
  Value random_key;
  // For how many samples the graph will be repeated. A batch norm that trains takes its statistics over them all.
  int repeats = 1;
  Level level = Level::Top;
  // Whether to leave out the nodes that are blocked and all that follows from them, rather than fail.
  bool skips_blocked = false;
};

struct Lowered {
  // Every tensor that was given or lowered on the way to the wanted ones.
  std::map<std::string, Operand> tensors;
  // New running statistics, by parameter.
  std::map<int, Value> statistics;
  // The nodes that were left out: those that are blocked, and those that read what was left out.
  std::vector<const Node*> blocked;
  std::vector<const Node*> waiting;
};

// Lowers the nodes that lead from `given`, which may name inner tensors too, to `wanted`. A wanted tensor
// has its `value`, unless it was left out. Each primitive's origin is the name of its ONNX node, and errors name that
// node.
Lowered lower(Graph& graph, const Model& model, std::map<std::string, Operand> given,
              const std::vector<std::string>& wanted, const LowerOptions& options);

// Adds the outputs of a node that a Composer has written to `scope`, which holds its inputs.
void lower_composed(Graph& graph, const Node& node, Lowered& scope, Evaluator evaluate);

// The small inputs that should be given as `known`, because their values decide a shape or an attribute.
std::set<std::string> constant_inputs(const Model& model);

}  // namespace convlet::onnx
