// The table of supported operators. Each file in operators/ holds one family's lowerings and rows. Rare operators are
// in js/operators/, which adds its rows when it is loaded.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

class NodeContext;

// Before this opset, some operators broadcast by other rules, and some trained by default. Older files run only if all
// their nodes still mean the same.
inline constexpr int kOldestFullOpset = 7;
inline constexpr int kNewestOpset = 27;

// How an operator uses an input.
enum class Use : char {
  Value = 'v',  // computes with its elements
  Moved = 'm',  // only copies its elements, so a weight stays a weight on its way through
  Known = 'k',  // needs its elements while lowering
  Host = 'h',   // may need its elements on the host, but they are data: other values need no other graph
  Shape = 's',  // needs only its shape and type
};

struct Operator {
  std::string_view name;  // outside ONNX's own domain, as in "com.microsoft.FusedConv"
  void (*lower)(NodeContext& node);
  // A letter of `Use` for each input. A final '+' repeats the one before it.
  std::string_view inputs = "v";
  // Those of all versions, separated by spaces. "mode=a|b" also limits the values.
  std::string_view attributes;
  // Any other reason, seen without shapes, why a node cannot run; empty if there is none.
  std::string (*obstacle)(const Node& node) = nullptr;
  // Set only where older versions differ with no attribute to show it.
  int oldest_opset = 1;
  // It is written as other operators, through a Composer.
  bool is_composed = false;

  Use use(size_t input) const;
};

// The rows of the operator library. It is empty until that is loaded.
std::vector<Operator>& library_operators();

// Every family's rows.
std::vector<const Operator*> all_operators();

// Null if the node's operator is not supported.
const Operator* find_operator(const Node& node);

// Why the node cannot run, as far as that shows without shapes; empty if it can.
std::string find_obstacle(const Node& node, int opset);

std::span<const Operator> activation_operators();
std::span<const Operator> arithmetic_operators();
std::span<const Operator> constant_operators();
std::span<const Operator> convolution_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> layout_operators();
std::span<const Operator> matrix_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> pooling_operators();
// Only a Composer can name these.
std::span<const Operator> primitive_operators();
std::span<const Operator> quantized_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> resize_operators();

}  // namespace convlet::onnx
