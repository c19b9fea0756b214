// The primitives: all that a back end implements. backend/reference/kernels.cpp defines each one in plain loops.
//
// Images are [n, h, w, c]. Map and Reduce compute in the one type that their inputs share, the primitives that only
// move elements take any type, and Cast changes it. The others take floats, unless they say otherwise.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "graph/element_type.h"
#include "graph/expression.h"
#include "graph/shape.h"

namespace convlet {

// All that a graph knows of a value before it runs.
struct ValueType {
  Shape shape;
  ElementType element = ElementType::Float;

  int64_t byte_count() const { return int64_t{element_count(shape)} * element_size(element); }
  bool is_one_float() const { return element == ElementType::Float && element_count(shape) == 1; }
};

// A window that slides along one axis: tap t of output o reads position o * stride + t * dilation - pad, and taps
// outside [0, input) are skipped. `output` is free, which covers any trailing padding and either rounding.
struct WindowAxis {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int pad = 0;  // never negative
  int input = 1;
  int output = 1;

  // The distance from the first tap of one window to just past the last tap of `outputs` neighbouring ones.
  int64_t span(int outputs = 1) const { return int64_t{outputs - 1} * stride + int64_t{size - 1} * dilation + 1; }
  bool is_padded() const { return pad > 0 || span(output) - pad > input; }
  bool is_pointwise() const { return size == 1 && stride == 1 && pad == 0 && input == output; }
  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  WindowAxis y;
  WindowAxis x;

  // Whether some tap falls outside the image.
  bool is_padded() const { return y.is_padded() || x.is_padded(); }
  // Whether each output reads just the pixel in its own place.
  bool is_pointwise() const { return y.is_pointwise() && x.is_pointwise(); }
  bool operator==(const Window&) const = default;
};

// A sparse matrix in compressed rows: output i is the sum over k in [starts[i], starts[i + 1]) of
// weights[k] * input[sources[k]]. A row may be empty.
struct Taps {
  std::vector<int> starts{0};
  std::vector<int> sources;
  std::vector<float> weights;

  int rows() const { return static_cast<int>(starts.size()) - 1; }
  void add(int source, float weight) {
    sources.push_back(source);
    weights.push_back(weight);
  }
  void end_row() { starts.push_back(static_cast<int>(sources.size())); }
};

struct IntegerProduct;  // see quantization.h

using Floats = std::shared_ptr<const std::vector<float>>;

namespace op {

// Written before each run.
struct Input {
  Shape shape;
  ElementType type = ElementType::Float;
};

struct Constant {
  Shape shape;
  SharedBytes values;
  ElementType type = ElementType::Float;
};

// Floats that outlive a run: a weight, a running statistic, an optimiser's moment.
struct Variable {
  Shape shape;
  int index = 0;
};

// Inputs broadcast to `shape`; one output of that shape for each result.
struct Map {
  Shape shape;
  Expression expression;
};

// Converts each element as to_integer, to_double or wrap_integer does. `is_exact` promises that no element changes,
// which lets a cast back be dropped, and lets a back end that stores both types alike do nothing. The builder makes
// every cast to Bool an exact one.
struct Cast {
  // Only a back end that `multiplies_integers` meets the last two. quantization.h defines them.
  enum class Conversion : uint8_t { Plain, Quantize, Lookup };

  ElementType type = ElementType::Float;
  bool is_exact = false;
  Conversion conversion = Conversion::Plain;
};

// An `epilogue`, unless empty, has one result and is applied before the output is stored. Its input 0 is the raw
// product, and its input i > 0 is the node's input i + 1, broadcast to the output.

// (x [n, y.input, x.input, ci], filter [y.size, x.size, ci / groups, co]) -> [n, y.output, x.output, co]
struct Conv {
  Window window;
  int groups = 1;
  Expression epilogue;
  std::shared_ptr<const IntegerProduct> integers;  // set only for a back end that `multiplies_integers`
};

// Either gradient of a Conv may have a `pool`, but only for a back end that asks for it. Its dy is then that of the
// MaxPool with this window behind the Conv, and that pool's winners are a further, last input.

// (dy, filter) -> dx of the Conv with this window. It is also the transposed convolution.
struct ConvInputGradient {
  Window window;
  int groups = 1;
  Expression epilogue;
  std::optional<Window> pool;
};

// (x, dy) -> dfilter of the Conv with this window.
struct ConvFilterGradient {
  Window window;
  int groups = 1;
  std::optional<Window> pool;
};

// ([m, k], [k, n]) -> [m, n], or the same behind one batch axis that both share. A flag swaps an operand's last axes.
struct MatMul {
  bool transpose_a = false;
  bool transpose_b = false;
  Expression epilogue;
};

// (x) -> the largest tap, or -infinity if there is none; a NaN wins. With `winners` a second output holds that tap's
// number, ty * x.size + tx, the first among equals.
struct MaxPool {
  Window window;
  bool winners = false;
};

// (dy, winners) -> dx
struct MaxPoolGradient {
  Window window;
};

enum class Reduction : uint8_t { Sum, Max };

// Evaluates `term` (one result) over the inputs broadcast to `shape`, and reduces the axes in [first, last) to size 1.
struct Reduce {
  Reduction reduction = Reduction::Sum;
  Shape shape;
  int first = 0;
  int last = 0;
  Expression term = Expression::identity();
};

// Multiplies one axis by a sparse matrix. Resizing, average pooling, padding, tiling, gathering by known indices and
// all their gradients are this. For types other than Float, a row is empty or has one tap of weight 1.
struct Resample {
  int axis = 0;
  std::shared_ptr<const Taps> taps;
};

// `count` positions along one axis, from `start`, `step` apart; the step may be negative.
struct Slice {
  int axis = 0;
  int start = 0;
  int step = 1;
  int count = 0;
};

// Joins two to kMaxInputs inputs.
struct Concat {
  static constexpr int kMaxInputs = 8;

  int axis = 0;
};

struct Reshape {
  Shape shape;
};

// Axis i of the output is axis permutation[i] of the input.
struct Transpose {
  std::vector<int> permutation;
};

// (x, integer indices [count]) -> x with `axis` of size count. A negative index counts from the end; one out of range
// fails the run.
struct Gather {
  int axis = 0;
};

// (key: one Uint32) -> element i is random_unit(derive_key(key, stream), i).
struct Random {
  Shape shape;
  uint32_t stream = 0;
};

// (x [rows, size] of any type) -> Int32 [rows, count]: the positions of each row's largest or smallest elements, the
// most extreme first, and among equals the earliest. A NaN counts as the largest.
struct TopK {
  int count = 0;
  bool smallest = false;
};

// (x of any type, indices as for Gather, updates shaped like what those would gather) -> x with each update combined
// into its place, one after the other.
struct Scatter {
  int axis = 0;
  Scalar combine = Scalar::Input;  // Add, Mul, Min or Max; with Input an update replaces what was there
};

}  // namespace op

using Op =
    std::variant<op::Input, op::Constant, op::Variable, op::Map, op::Cast, op::Conv, op::ConvInputGradient,
                 op::ConvFilterGradient, op::MatMul, op::MaxPool, op::MaxPoolGradient, op::Reduce, op::Resample,
                 op::Slice, op::Concat, op::Reshape, op::Transpose, op::Gather, op::Random, op::TopK, op::Scatter>;

// One entry for each output of `op`. Fails if the inputs do not fit it.
std::vector<ValueType> output_types(const Op& op, const std::vector<ValueType>& inputs);
// The shape of its first output.
Shape output_shape(const Op& op, const std::vector<Shape>& inputs);

// Inputs, constants and variables: nodes that compute nothing.
inline bool is_source(const Op& op) {
  return std::holds_alternative<op::Input>(op) || std::holds_alternative<op::Constant>(op) ||
         std::holds_alternative<op::Variable>(op);
}

}  // namespace convlet
