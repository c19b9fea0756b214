// What a lowering function sees of its node: inputs, attributes, and a place for outputs.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "formats/onnx/lower.h"
#include "formats/onnx/operator.h"

namespace convlet::onnx {

// Larger tensors are left to the graph even if all that they depend on is known.
inline constexpr int kMaxFoldedElements = 1 << 20;

class NodeContext {
 public:
  // An omitted input has the type Undefined.
  NodeContext(Graph& graph, const Node& node, int opset, std::vector<Operand> inputs);

  Graph& graph;
  const int opset;

  // Set only for a node that behaves as in training.
  struct Training {
    Value random_key;
    uint32_t stream = 0;
    int repeats = 1;                  // see LowerOptions
    std::map<int, Value> statistics;  // new values for the node's inputs, by their position
  };
  Training* training = nullptr;
  // These are for a composed operator. With the first of a graph, the count of the nodes that are written starts anew.
  Evaluator evaluate = nullptr;
  bool is_first_composed = false;

  const Node& source() const { return node_; }

  // Calls the lowering, and refuses the node if that left an attribute unread. Returns the outputs.
  std::vector<Operand> lower(const Operator& op);

  // The first output of a standard operator, with this node's attributes, on other operands of floats.
  Value lower_as(const char* op_type, const Value& first, const Value& second);

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has_input(int index) const;
  const Operand& operand(int index) const;
  // Booleans come as a mask of floats, so that operators on them fuse and run on any back end.
  Value input(int index) const;
  Shape shape(int index) const { return operand(index).shape(); }
  ElementType type(int index) const { return operand(index).type; }
  // Throws NeedsValues if the input is computed.
  const Tensor& known(int index) const;
  // The only element of a known input.
  double known_number(int index) const;
  // An input of one element, with rank 0.
  Value scalar_input(int index) const;

  bool has(const char* name) const;
  // Without a default, the attribute is required.
  int64_t integer(const char* name);
  int64_t integer(const char* name, int64_t fallback);
  bool flag(const char* name, bool fallback = false) { return integer(name, fallback ? 1 : 0) != 0; }
  float number(const char* name, float fallback);
  std::string word(const char* name, const char* fallback);
  const Tensor& tensor(const char* name);
  // Lists are empty by default. Those that were attributes in early opsets and became inputs are read from either.
  Integers integers(const char* name, int input = -1);
  std::vector<float> numbers(const char* name, int input = -1);
  // The attribute "axis", counted from the first of `rank` axes.
  int axis(int rank, int fallback);
  // Marks an attribute as read, where it cannot change the result. Each call says why.
  void dismiss(const char* name) { find(name); }

  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool has_output(int index) const { return index < output_count() && !node_.outputs[index].empty(); }
  // Each call gives the next output, by default with the type of input 0. For booleans, it takes a mask.
  void output(const Value& value);
  void output(Value value, ElementType type);
  void output(Tensor tensor);
  void output_integers(const Value& value, const Value& as_floats);
  void output(const Operand& operand) { outputs_.push_back(operand); }

 private:
  const Attribute* find(const char* name);
  template <class T>
  const T* typed(const char* name, bool required = false);

  const Node& node_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::vector<const Attribute*> read_;
};

// `subject` says what is not known, as the start of a sentence.
[[noreturn]] void throw_needs_values(const std::string& subject);

// Unless `holds`, refuses a node that breaks ONNX's rules.
void require(bool holds, const char* rule);

// A negative axis counts from the end.
int checked_axis(int64_t axis, int rank);
// The same for a list without repeats.
std::vector<int> checked_axes(std::span<const int64_t> axes, int rank);
// Refuses a size that is negative or past the limit.
int checked_size(int64_t size);
Shape checked_shape(std::span<const int64_t> sizes);

// [n, c, ...] to [n, ..., c], and back.
Value channels_last(const Value& x);
Value channels_first(const Value& x);

}  // namespace convlet::onnx
