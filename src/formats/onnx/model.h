// An ONNX model in memory. Every Convlet model is one of these, whether it was read from a file or built from layers,
// so what is saved is exactly what runs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/element_type.h"
#include "graph/shape.h"

namespace convlet::onnx {

// From a number of TensorProto.DataType. Undefined for a number that is no type.
ElementType element_type(int64_t number);
// The type of the graph's value for a tensor of this type: every floating-point type is computed as Float.
inline ElementType computed_type(ElementType type) { return is_floating(type) ? ElementType::Float : type; }

using Integers = std::vector<int64_t>;
using Strings = std::vector<std::string>;

// How deep subgraphs and calls of functions may lie within each other.
inline constexpr int kMaxNesting = 32;
// Refuses a graph that lies deeper than that.
void check_nesting(int depth);

// The fields of a protobuf message that only describe it, such as its doc string, as the file encodes them. Convlet
// writes them back unread.
using Annotations = std::string;

// Takes bytes piece by piece.
using ByteSink = std::function<void(std::span<const uint8_t>)>;

struct Tensor {
  std::string name;
  ElementType type = ElementType::Float;
  Shape shape;
  std::vector<uint8_t> bytes;  // little-endian, as in raw_data
  Annotations annotations;
  // In a model that is being saved, this can stand in for `bytes`: it makes them when they are needed.
  std::function<void(const ByteSink&)> deferred;

  // These two also work where the bytes are deferred.
  size_t byte_count() const;
  void stream(const ByteSink& sink) const { deferred ? deferred(sink) : sink(bytes); }

  // These convert between `type` and the numbers given or asked for.
  static Tensor from_floats(std::string name, Shape shape, std::span<const float> values,
                            ElementType type = ElementType::Float);
  static Tensor from_integers(std::string name, Shape shape, std::span<const int64_t> values,
                              ElementType type = ElementType::Int64);
  static Tensor from_doubles(std::string name, Shape shape, std::span<const double> values, ElementType type);
  std::vector<float> floats() const;
  std::vector<double> doubles() const;
  Integers integers() const;
};

// An attribute of a kind that no supported operator has, such as a sparse tensor.
struct OtherAttribute {};

struct Model;
// A branch of an If, or the body of a Loop or a Scan. Of the model's fields it has the opset and those of the graph.
using Subgraph = std::shared_ptr<const Model>;

using Attribute =
    std::variant<OtherAttribute, int64_t, float, std::string, Integers, std::vector<float>, Tensor, Strings, Subgraph>;

struct Node {
  std::string name;  // unique and not empty: the reader makes it so
  std::string op_type;
  std::vector<std::string> inputs;  // an empty name is an omitted optional input
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
  std::string domain;
  Annotations annotations;
  // The last this many inputs are not in the file. They are the tensors that the node's subgraphs read from outside,
  // so whatever follows inputs sees those too.
  size_t captured = 0;

  size_t own_input_count() const { return inputs.size() - captured; }

  // Null if it is missing, or of another type.
  template <class T>
  const T* attribute(const char* key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }
};

struct Dimension {
  static constexpr int kFree = -1;
  int size = kFree;
  std::string symbol;
  Annotations annotations;
};

struct ValueInfo {
  std::string name;
  ElementType type = ElementType::Float;
  std::optional<std::vector<Dimension>> shape;
  Annotations annotations;
  Annotations type_annotations;
};

struct Model {
  int64_t ir_version = 8;
  int opset = 17;
  std::map<std::string, int> domains;  // the versions of the other sets of operators that it imports
  std::string graph_name = "convlet";
  std::vector<Node> nodes;  // producers first
  std::vector<Tensor> initializers;
  std::vector<ValueInfo> inputs;  // without those that have an initializer
  std::vector<ValueInfo> outputs;
  std::map<std::string, std::string> metadata;
  // Stored in training_info, where other runtimes ignore it.
  std::vector<Tensor> training_state;
  int64_t model_version = 0;
  Annotations annotations;
  Annotations graph_annotations;
  Strings captures;  // for a subgraph: the tensors that it reads from the graphs around it
};

}  // namespace convlet::onnx
