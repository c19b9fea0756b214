// Operators whose results are known before the model runs.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "formats/onnx/fold.h"
#include "formats/onnx/node_context.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

Tensor integer_list(const Integers& values) {
  return Tensor::from_integers({}, {static_cast<int>(values.size())}, values);
}

void lower_constant(NodeContext& node) {
  if (node.has("value_int")) return node.output(Tensor::from_integers({}, {}, std::array{node.integer("value_int")}));
  if (node.has("value_ints")) return node.output(integer_list(node.integers("value_ints")));
  if (node.has("value_float"))
    return node.output(Tensor::from_floats({}, {}, std::array{node.number("value_float", 0)}));
  if (!node.has("value_floats")) return node.output(node.tensor("value"));
  const std::vector<float> values = node.numbers("value_floats");
  node.output(Tensor::from_floats({}, {static_cast<int>(values.size())}, values));
}

void lower_constant_of_shape(NodeContext& node) {
  const Shape shape = checked_shape(node.known(0).integers());
  const Tensor element = node.has("value") ? node.tensor("value") : Tensor::from_floats({}, {}, std::array{0.0F});
  require(element_count(element.shape) == 1, "The value must have one element");
  if (element_count(shape) > kMaxFoldedElements) {
    Operand fill{.known = std::make_shared<const Tensor>(element)};
    materialize(node.graph, fill);
    const Value value = element.type == ElementType::Bool ? cast(fill.value, ElementType::Float) : fill.value;
    return node.output(broadcast(reshape(value, {}), shape), element.type);
  }
  Tensor tensor{{}, element.type, shape, std::vector<uint8_t>(element_count(shape) * element.bytes.size())};
  for (size_t i = 0; i < tensor.bytes.size(); ++i) tensor.bytes[i] = element.bytes[i % element.bytes.size()];
  node.output(std::move(tensor));
}

constexpr int kLongestRange = 1 << 24;

int range_length(double length) {
  if (!(length <= kLongestRange)) {
    fail("LIMIT_EXCEEDED", "The range has ", length, " elements; the limit is ", kLongestRange, ".");
  }
  return static_cast<int>(std::max(length, 0.0));
}

void lower_range(NodeContext& node) {
  node.dismiss("stash_type");  // each element is computed in double precision
  const double start = node.known_number(0);
  const double limit = node.known_number(1);
  const double step = node.known_number(2);
  require(step != 0, "The step must not be 0");
  if (is_floating(node.type(0))) {
    // The difference is rounded as the type would round it: that decides whether a last element fits.
    const double span = node.type(0) == ElementType::Float ? static_cast<float>(limit - start) : limit - start;
    const int count = range_length(std::ceil(span / step));
    std::vector<double> values(count);
    for (int i = 0; i < count; ++i) values[i] = start + i * step;
    return node.output(Tensor::from_doubles({}, {count}, values, node.type(0)));
  }
  const auto bits = [&](int input) { return static_cast<uint64_t>(node.known(input).integers()[0]); };
  const uint64_t first = bits(0);
  const uint64_t stride = bits(2);
  require(stride != 0, "The step of a range of integers must be whole");
  const bool rises = step > 0;
  const auto [low, high] = rises ? std::pair(first, bits(1)) : std::pair(bits(1), first);
  const bool is_empty = static_cast<int64_t>(high) <= static_cast<int64_t>(low);
  const uint64_t length = is_empty ? 0 : (high - low - 1) / (rises ? stride : -stride) + 1;
  const int count = range_length(static_cast<double>(length));
  Integers values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<int64_t>(first + i * stride);
  node.output(Tensor::from_integers({}, {count}, values, node.type(0)));
}

void lower_shape(NodeContext& node) {
  const Shape shape = node.shape(0);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank(shape) : axis, 0, rank(shape));
  };
  const int64_t start = bound(node.integer("start", 0));
  const int64_t end = std::max(start, bound(node.integer("end", rank(shape))));
  node.output(integer_list(Integers(shape.begin() + start, shape.begin() + end)));
}

void lower_size(NodeContext& node) {
  node.output(Tensor::from_integers({}, {}, std::array<int64_t, 1>{element_count(node.shape(0))}));
}

constexpr auto kConstantOperators = std::to_array<Operator>({
    {"Constant", lower_constant, "", "value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", lower_constant_of_shape, "k", "value"},
    {"Range", lower_range, "kkk", "stash_type"},
    {"Shape", lower_shape, "s", "start end"},
    {"Size", lower_size, "s"},
});

}  // namespace

std::span<const Operator> constant_operators() { return kConstantOperators; }

}  // namespace convlet::onnx
