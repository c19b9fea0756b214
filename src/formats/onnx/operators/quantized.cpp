// Quantising, dequantising, and products of 8-bit integers. They are written as floats, in which
// passes/lower_quantization.cpp finds the integers again. The QLinear operators are made of these.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/onnx/operators/window.h"
#include "graph/error.h"
#include "graph/quantization.h"

namespace convlet::onnx {
namespace {

// A scale or a zero point, as floats that broadcast to a tensor of `shape`. It is one number, one for each position
// along `axis`, or one for each `block` of those.
Value spread(const NodeContext& node, int input, const Shape& shape, int64_t axis, int64_t block = 0) {
  const Operand& given = node.operand(input);
  const Value numbers =
      given.known ? constant(node.graph, given.shape(), given.known->floats()) : cast(given.value, ElementType::Float);
  if (element_count(given.shape()) == 1) return reshape(numbers, {});
  const int along = checked_axis(axis, rank(shape));
  Shape expected(block == 0 ? 1 : shape.size(), shape[along]);
  Taps taps;
  if (block != 0) {
    expected = shape;
    expected[along] = static_cast<int>((shape[along] - 1) / block + 1);
  }
  if (given.shape() != expected) {
    fail("SHAPE_MISMATCH", "A scale or zero point of shape ", given.shape(), " does not fit axis ", along, " of ",
         shape, ".");
  }
  expected.resize(shape.size() - along, 1);
  if (block == 0) return reshape(numbers, expected);
  for (int position = 0; position < shape[along]; ++position) {
    taps.add(static_cast<int>(position / block), 1);
    taps.end_row();
  }
  return resample(numbers, along, std::move(taps));
}

// The numbers of a scale or a zero point that `spread` has accepted without blocks.
std::vector<float> known_or(const NodeContext& node, int input, float fallback) {
  return node.has_input(input) ? node.known(input).floats() : std::vector{fallback};
}

// (integers - zero) * scale, for inputs that are given by position. The last two may be missing.
struct Dequantization {
  const NodeContext& node;
  int integers;
  int scale;
  int zero;
  Value scales;
  Value zeros;
  bool is_stored;

  Dequantization(const NodeContext& node, int integers, int scale, int zero, int64_t axis, int64_t block = 0)
      : node(node),
        integers(integers),
        scale(scale),
        zero(zero),
        is_stored(block == 0 && node.operand(integers).known) {
    require(!is_floating(node.type(integers)) && node.type(integers) != ElementType::Bool &&
                (!node.has_input(zero) || node.type(zero) == node.type(integers)),
            "A quantised tensor and its zero point must be integers of one type");
    for (const int input : {scale, zero}) {
      if (!node.has_input(input)) continue;
      (input == scale ? scales : zeros) = spread(node, input, node.shape(integers), axis, block);
      is_stored = is_stored && node.operand(input).known;
    }
  }

  // Stored weights are converted here, since folding them as a graph would take several times as long.
  std::vector<float> stored_values() const {
    const Shape shape = node.shape(integers);
    const int axes = std::max({scales ? scales.rank() : 0, zeros ? zeros.rank() : 0, 1});
    const int run = element_count(shape, rank(shape) - axes + 1, rank(shape));
    std::vector<float> values = node.known(integers).floats();
    const std::vector<float> shifts = known_or(node, zero, 0);
    const std::vector<float> factors = known_or(node, scale, 1);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = (values[i] - shifts[i / run % shifts.size()]) * factors[i / run % factors.size()];
    }
    return values;
  }

  Value value() const {
    if (is_stored) return constant(node.graph, node.shape(integers), stored_values());
    Value x = cast(node.input(integers), ElementType::Float);
    if (zeros) x = x - zeros;
    return scales ? x * scales : x;
  }
};

int64_t read_scale_block(NodeContext& node) {
  const int64_t block = node.integer("block_size", 0);
  require(block >= 0, "block_size must not be negative");
  return block;
}

ElementType read_output_type(NodeContext& node, ElementType fallback) {
  const int64_t stated = node.integer("output_dtype", 0);
  return stated == 0 ? fallback : element_type(stated);
}

void lower_dequantize(NodeContext& node) {
  const ElementType type = read_output_type(node, node.type(1));
  require(is_floating(type), "The scale and the result must be floats");
  const Dequantization x(node, 0, 1, 2, node.integer("axis", 1), read_scale_block(node));
  if (!x.is_stored) return node.output(x.value(), type);
  node.output(Tensor::from_floats({}, node.shape(0), x.stored_values(), type));
}

void lower_quantize(NodeContext& node) {
  node.dismiss("saturate");   // it is for 8-bit floats
  node.dismiss("precision");  // every floating-point type is computed as float32
  const ElementType type = read_output_type(node, node.has_input(2) ? node.type(2) : ElementType::Uint8);
  if (type < ElementType::Uint8 || type > ElementType::Int16) {
    fail("UNSUPPORTED", "Quantising to ", type_name(type), " is not supported.");
  }
  require(!node.has_input(2) || node.type(2) == type, "The zero point must have the type of the result");
  const int64_t axis = node.integer("axis", 1);
  const int64_t block = read_scale_block(node);
  const Value x = cast(node.input(0), ElementType::Float);
  const Value scale = spread(node, 1, x.shape(), axis, block);
  const Value zero = node.has_input(2) ? spread(node, 2, x.shape(), axis, block) : scalar(node.graph, 0);
  const int count = 1 << (8 * element_size(type));
  const int low = type == ElementType::Int8 || type == ElementType::Int16 ? -count / 2 : 0;
  if (count > kCodeCount || scale.rank() > 0 || zero.rank() > 0) {
    return node.output(cast(quantize_in_floats(x, scale, zero, low, low + count - 1), type, true), type);
  }
  if (low == 0) return node.output(quantize(x, scale, zero), type);
  node.output(cast(cast(quantize(x, scale, zero - low), ElementType::Float) + low, type, true), type);
}

void lower_dynamic_quantize(NodeContext& node) {
  const Value x = node.input(0);
  const auto extent = [](const Value& values) {
    return maximum(reshape(reduce(op::Reduction::Max, values, axis_range(0, values.rank())), {}), 0);
  };
  const Value below = extent(-x);
  const Value range = extent(x) + below;
  // ONNX leaves the scale of a tensor of zeros open. This is ONNX Runtime's.
  const Value scale = select(range, range / kLargestCode, 1);
  const Value zero = quantize_in_floats(below, scale, 0);
  node.output(quantize(x, scale, zero), ElementType::Uint8);
  node.output(scale, ElementType::Float);
  node.output(cast(zero, ElementType::Uint8, true), ElementType::Uint8);
}

// A factor less its zero point. That of a matrix may also be one that broadcasts to it, as for a batch of matrices.
Value centred_factor(const NodeContext& node, int input, int axis) {
  require(element_size(node.type(input)) == 1, "The factors must be 8-bit integers");
  if (!node.has_input(input + 2) || rank(node.shape(input + 2)) < 2) {
    return Dequantization(node, input, -1, input + 2, axis).value();
  }
  return cast(node.input(input), ElementType::Float) - cast(node.input(input + 2), ElementType::Float);
}

// Models cast the result to floats at once. Any other use wants every bit, which a long sum of floats loses. So each
// factor is cut into two digits of base 16. Their sums are exact, short of thousands of large terms in a Winograd
// kernel.
void lower_integer_product(NodeContext& node, const char* op_type, int left_axis, int right_axis) {
  constexpr int kBase = 16;
  const Value a = centred_factor(node, 0, left_axis);
  const Value b = centred_factor(node, 1, right_axis);
  const auto digit = [](const Value& x, bool is_high) {
    const Value high = floor(x * (1.0 / kBase) + 0.5);
    return is_high ? high : x - high * kBase;
  };
  Value total;
  for (int part = 3; part >= 0; --part) {
    const Value product = node.lower_as(op_type, digit(a, part > 1), digit(b, part % 2 == 1));
    const Value whole = cast(floor(product + 0.5), ElementType::Int32);
    total = !total ? whole : part == 1 ? total + whole : total * kBase + whole;
  }
  node.output_integers(total, node.lower_as(op_type, a, b));
}

constexpr auto kQuantizedOperators = std::to_array<Operator>({
    {"ConvInteger", [](NodeContext& n) { lower_integer_product(n, "Conv", 1, 0); }, "vvvv",
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape pads strides", planar_obstacle},
    {"DequantizeLinear", lower_dequantize, "vvv", "axis block_size output_dtype"},
    {"DynamicQuantizeLinear", lower_dynamic_quantize},
    {"MatMulInteger", [](NodeContext& n) { lower_integer_product(n, "MatMul", -2, -1); }, "vvvv"},
    {"QuantizeLinear", lower_quantize, "vvv", "axis block_size output_dtype precision saturate"},
});

}  // namespace

std::span<const Operator> quantized_operators() { return kQuantizedOperators; }

}  // namespace convlet::onnx
