// Values that follow from codes element by element, and so are a table of 256 entries. See graph/quantization.h.
#pragma once

#include <vector>

#include "graph/array.h"
#include "graph/quantization.h"

namespace convlet {

// Stands for table[codes].
struct Tabled {
  Value codes;
  std::vector<float> table;

  explicit operator bool() const { return static_cast<bool>(codes); }
};

// Empty unless the value is a Lookup, or a cast of codes to floats.
Tabled as_tabled(const Value& value);

// Writes table[codes], as floats or as codes.
Value look_up(const Value& codes, const std::vector<float>& table, ElementType type = ElementType::Float);

// A Map of single numbers and of tables of the same codes, as one table. Empty for any other Map.
Value map_as_table(const op::Map& map, const std::vector<Value>& inputs, Evaluator evaluate);

// Moves each table of codes into the table or the integer product before it, if nothing else reads that.
Graph merge_tables(const Graph& graph);

// The input at this position of the node that makes a value.
Value input_of(const Value& value, int position = 0);

// Whether a Quantize makes the value.
bool is_quantized(const Value& value);

// Applies a Transpose or a MaxPool to codes, by way of floats: those that they are made from, if there are any.
Value move_before_quantizing(const Op& op, const Value& codes);

// NaN unless the value is a constant of one float.
float known_number(const Value& value);

}  // namespace convlet
