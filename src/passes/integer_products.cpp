// Weights arrive as floats, and their integers are found again from their values. So it does not matter which operator
// stored them, nor what has transposed, cut or scaled them since.
#include "passes/integer_products.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "passes/code_tables.h"
#include "passes/rewriter.h"

namespace convlet {
namespace {

// A few roundings of a float, relative to the largest value.
constexpr float kGridTolerance = 1e-6F;

Value before_reshape(const Value& value) {
  return value.graph->made_by<op::Reshape>(value.id) != nullptr ? input_of(value) : value;
}

// The floats (codes - zero) * scale.
struct ScaledCodes {
  Value codes;
  Value zero;
  float scale = 1;
};

// Matches codes - zero where the run itself computes the zero, as in dynamic quantisation.
ScaledCodes centred_codes(const Value& x) {
  const bool is_moved = x.graph->made_by<op::Transpose>(x.id) != nullptr;
  const Value difference = is_moved ? input_of(x) : x;
  if (!is_result_of(*x.graph, difference.id, Scalar::Sub)) return {};
  const auto* widening = x.graph->made_by<op::Cast>(input_of(difference).id);
  if (widening == nullptr || widening->conversion != op::Cast::Conversion::Plain) return {};
  const Value codes = input_of(input_of(difference));
  const Value zero = input_of(difference, 1);
  // The zero of a Quantize is known to be a code.
  Value part = codes;
  while (x.graph->made_by<op::Concat>(part.id) != nullptr || x.graph->made_by<op::Resample>(part.id) != nullptr)
    part = input_of(part);
  if (!is_quantized(part) || input_of(part, 2).id != zero.id) return {};
  return {is_moved ? move_before_quantizing(Op(x.graph->producer(x.id).op), codes) : codes, zero};
}

ScaledCodes as_scaled_codes(const Value& x) {
  const Tabled tabled = as_tabled(x);
  if (!tabled) return centred_codes(before_reshape(x));
  const std::vector<float>& table = tabled.table;
  const int zero = static_cast<int>(std::ranges::find(table, 0.0F) - table.begin());
  if (zero == kCodeCount) return {};
  const float scale = zero > 0 ? -table[zero - 1] : table[1];
  for (int code = 0; code < kCodeCount; ++code) {
    if (!(std::abs(table[code] / scale - static_cast<float>(code - zero)) < kGridTolerance * kCodeCount)) return {};
  }
  return {tabled.codes, scalar(*x.graph, zero), scale};
}

// Finds the largest step of which all `count` weights, `stride` apart, are multiples from -255 to 255, and writes those
// `columns` apart. Gives the step, or 0 if there is none.
float find_step(const float* weights, int stride, int count, int16_t* multiples, int columns) {
  float largest = 0;
  for (int i = 0; i < count; ++i) largest = std::max(largest, std::abs(weights[i * stride]));
  for (int steps = 1; steps <= kLargestCode; ++steps) {
    const float step = largest > 0 ? largest / static_cast<float>(steps) : 1;
    int i = 0;
    for (; i < count; ++i) {
      const float multiple = weights[i * stride] / step;
      if (!(std::abs(multiple - std::nearbyint(multiple)) <= kGridTolerance * static_cast<float>(steps))) break;
      multiples[i * columns] = static_cast<int16_t>(std::nearbyint(multiple));
    }
    if (i == count) return step;
  }
  return 0;
}

// Narrows the product's range of codes as the Min, Max or Clamp that makes x does. False for any other value.
bool take_bounds(const Value& x, float scale, IntegerProduct& product) {
  const auto* map = x.graph->made_by<op::Map>(x.id);
  const Scalar op = map != nullptr ? scalar_op(*map) : Scalar::Input;
  if (op != Scalar::Min && op != Scalar::Max && op != Scalar::Clamp) return false;
  // These bounds apply before those that have been taken, from the last operand to the first.
  int low = 0;
  int high = kLargestCode;
  for (int position = 1; position < operand_count(op); ++position) {
    const float bound = known_number(input_of(x, position));
    if (std::isnan(bound)) return false;
    (op == Scalar::Min || position == 2 ? high : low) = code_of(bound / scale, static_cast<float>(product.result_zero));
  }
  low = std::clamp(std::min(low, high), product.low, product.high);
  product.high = std::clamp(high, product.low, product.high);
  product.low = low;
  return true;
}

}  // namespace

Value with_product(const Value& value, IntegerProduct product) {
  op::Conv conv = *value.graph->made_by<op::Conv>(value.id);
  conv.integers = std::make_shared<const IntegerProduct>(std::move(product));
  value.graph->origin = value.graph->producer(value.id).origin;
  return emit(*value.graph, std::move(conv), {input_of(value), input_of(value, 1), input_of(value, 2)});
}

Value integer_product(const Op& op, const std::vector<Value>& inputs) {
  Graph& graph = *inputs[0].graph;
  const auto* matrices = std::get_if<op::MatMul>(&op);
  if (matrices != nullptr && (matrices->transpose_a || inputs[0].rank() != 2)) return {};
  const ScaledCodes x = as_scaled_codes(inputs[0]);
  const auto* weights = graph.made_by<op::Constant>(inputs[1].id);
  if (!x.codes || weights == nullptr) return {};

  const bool is_transposed = matrices != nullptr && matrices->transpose_b;
  const int columns = inputs[1].size(is_transposed ? 0 : -1);
  const int depth = element_count(weights->shape) / columns;
  if (depth > IntegerProduct::kMostTerms) return {};
  IntegerProduct product{std::vector<float>(columns), std::vector<float>(columns)};
  std::vector<uint8_t> filter(sizeof(int16_t) * depth * columns);
  for (int column = 0; column < columns; ++column) {
    const float step =
        find_step(&weights->values.floats()[is_transposed ? column * depth : column], is_transposed ? 1 : columns,
                  depth, reinterpret_cast<int16_t*>(filter.data()) + column, columns);
    if (step == 0) return {};
    product.scales[column] = x.scale * step;
  }

  // A matrix is one row of pixels.
  const int rows = inputs[0].size(0);
  op::Conv conv = matrices != nullptr ? op::Conv{{.x = {.input = rows, .output = rows}}} : std::get<op::Conv>(op);
  conv.integers = std::make_shared<const IntegerProduct>(std::move(product));
  const Value image = reshape(x.codes, matrices != nullptr ? Shape{1, 1, rows, depth} : inputs[0].shape());
  op::Constant multiples{matrices != nullptr ? Shape{1, 1, depth, columns} : inputs[1].shape(),
                         std::make_shared<const std::vector<uint8_t>>(std::move(filter)), ElementType::Int16};
  const Value result = emit(graph, std::move(conv), {image, emit(graph, std::move(multiples), {}), x.zero});
  return matrices != nullptr ? reshape(result, {rows, columns}) : result;
}

Value requantized_product(const Value& x, float scale, float zero) {
  const Graph& graph = *x.graph;
  IntegerProduct product{.result = ElementType::Uint8, .result_zero = static_cast<int>(zero)};
  Value sum = before_reshape(x);
  while (take_bounds(sum, scale, product)) sum = before_reshape(input_of(sum));
  std::span<const float> bias;
  if (is_result_of(graph, sum.id, Scalar::Add)) {
    const int side = graph.made_by<op::Constant>(input_of(sum).id) != nullptr ? 0 : 1;
    const auto* constant = graph.made_by<op::Constant>(input_of(sum, side).id);
    if (constant == nullptr || !is_per_channel(constant->shape)) return {};
    bias = constant->values.floats();
    sum = before_reshape(input_of(sum, 1 - side));
  }
  const auto* conv = graph.made_by<op::Conv>(sum.id);
  if (conv == nullptr || !conv->integers || element_count(sum.shape()) != element_count(x.shape())) return {};
  product.scales = conv->integers->scales;
  product.offsets = conv->integers->offsets;
  if (bias.size() > 1 && bias.size() != product.scales.size()) return {};
  for (size_t channel = 0; channel < product.scales.size(); ++channel) {
    product.scales[channel] /= scale;
    if (!bias.empty()) product.offsets[channel] = bias[channel % bias.size()] / scale;
  }
  return reshape(with_product(sum, std::move(product)), x.shape());
}

}  // namespace convlet
