// Element-wise arithmetic, comparisons, logic and casts.
#include <algorithm>
#include <array>

#include "formats/onnx/node_context.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

Value ceiling(Value x) { return -floor(-x); }
Value truncate(Value x) { return select(less(x, 0), ceiling(x), floor(x)); }
Value sign(Value x) { return less(0, x) - less(x, 0); }

Value round_to_even(Value x) {
  const Value below = floor(x);
  const Value odd = below - floor(below * 0.5) * 2;
  return below + select(equal(x - below, 0.5), odd, less(0.5, x - below));
}

// Of integers, towards zero. A GPU's division may miss by a few ulps, so the nearest integer is checked by a product.
Value quotient(Value a, Value b) {
  const Value nearest = floor(abs(a / b) + 0.5);
  return (nearest - less(abs(a), nearest * abs(b))) * sign(a) * sign(b);
}

// Integers of 8 and 16 bits wrap around.
Value wrapped(Value x, ElementType type) {
  if (is_floating(type) || type == ElementType::Bool || element_size(type) > 2) return x;
  const double period = element_size(type) == 1 ? 256 : 65536;
  const double offset = type == ElementType::Int8 || type == ElementType::Int16 ? period / 2 : 0;
  return x - floor((x + offset) * (1 / period)) * period;
}

// Known integers are computed in int64, and wrap as they would in another runtime.
using ExactRule = int64_t (*)(int64_t a, int64_t b);
using GraphRule = Value (*)(Value a, Value b);

int64_t exact_add(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }
int64_t exact_sub(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) - b); }
int64_t exact_mul(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) * b); }
int64_t exact_min(int64_t a, int64_t b) { return std::min(a, b); }
int64_t exact_max(int64_t a, int64_t b) { return std::max(a, b); }

int64_t exact_div(int64_t a, int64_t b) {
  require(b != 0, "An integer must not be divided by zero");
  return b == -1 ? exact_sub(0, a) : a / b;
}

int64_t exact_remainder(int64_t a, int64_t b) { return exact_sub(a, exact_mul(exact_div(a, b), b)); }

int64_t exact_modulus(int64_t a, int64_t b) {
  const int64_t rest = exact_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Gives the node's output if all its inputs are known integers.
bool combine_exactly(NodeContext& node, ExactRule rule, ElementType type) {
  Shape shape;
  for (int i = 0; i < node.input_count(); ++i) {
    if (!node.operand(i).known || is_floating(node.type(i))) return false;
    shape = broadcast_shapes(shape, node.shape(i));
  }
  check_shape(shape);
  if (element_count(shape) > kMaxFoldedElements) return false;
  Integers result(element_count(shape));
  for (int i = 0; i < node.input_count(); ++i) {
    const Integers values = node.known(i).integers();
    const std::vector<int> strides = broadcast_strides(node.shape(i), shape);
    for (int at = 0; at < static_cast<int>(result.size()); ++at) {
      int offset = 0;
      for (int axis = rank(shape) - 1, rest = at; axis >= 0; rest /= shape[axis--]) {
        offset += rest % shape[axis] * strides[axis];
      }
      result[at] = i == 0 ? values[offset] : rule(result[at], values[offset]);
    }
  }
  node.output(Tensor::from_integers({}, shape, result, type));
  return true;
}

Value combine_inputs(const NodeContext& node, GraphRule rule) {
  Value result = node.input(0);
  for (int i = 1; i < node.input_count(); ++i) result = rule(result, node.input(i));
  return result;
}

// For operators with any number of inputs.
void combine(NodeContext& node, GraphRule rule, ExactRule exact) {
  if (!combine_exactly(node, exact, node.type(0))) node.output(wrapped(combine_inputs(node, rule), node.type(0)));
}

void binary(NodeContext& node, GraphRule rule, ExactRule exact) {
  require(node.input_count() == 2, "This operator takes two inputs");
  combine(node, rule, exact);
}

Value add(Value a, Value b) { return a + b; }
Value subtract(Value a, Value b) { return a - b; }
Value multiply(Value a, Value b) { return a * b; }
Value divide(Value a, Value b) { return a / b; }
Value remainder(Value a, Value b) { return a - truncate(a / b) * b; }
Value integer_remainder(Value a, Value b) { return a - quotient(a, b) * b; }
// The primitives pass on a NaN only in their first operand.
Value smaller(Value a, Value b) { return select(equal(b, b), minimum(a, b), b); }
Value larger(Value a, Value b) { return select(equal(b, b), maximum(a, b), b); }

Value modulus(Value a, Value b) {
  const Value rest = integer_remainder(a, b);
  return rest + less(sign(rest) * sign(b), 0) * b;
}

void lower_mod(NodeContext& node) {
  const bool floating = is_floating(node.type(0));
  if (node.flag("fmod")) return binary(node, floating ? remainder : integer_remainder, exact_remainder);
  require(!floating, "Floating-point inputs need fmod = 1");
  binary(node, modulus, exact_modulus);
}

// Which of a < b, a == b and a > b make the comparison true.
template <bool kLess, bool kEqual, bool kGreater>
void lower_comparison(NodeContext& node) {
  require(node.input_count() == 2, "This operator takes two inputs");
  const ExactRule exact = [](int64_t a, int64_t b) -> int64_t { return a == b ? kEqual : (a < b ? kLess : kGreater); };
  if (combine_exactly(node, exact, ElementType::Bool)) return;
  const Value a = node.input(0);
  const Value b = node.input(1);
  Value result = kLess ? less(a, b) : (kGreater ? less(b, a) : equal(a, b));
  if (kEqual && (kLess || kGreater)) result = result + equal(a, b);
  node.output(result, ElementType::Bool);
}

void lower_pow(NodeContext& node) {
  const Value x = node.input(0);
  const bool fixed = node.operand(1).known && element_count(node.shape(1)) == 1 && rank(node.shape(1)) <= x.rank();
  const double exponent = fixed ? node.known_number(1) : 0;
  if (exponent == 2 || exponent == 3) return node.output(exponent == 2 ? x * x : x * x * x);
  const Value result = power(x, node.input(1));
  if (is_floating(node.type(0))) return node.output(result);
  // A whole power is an integer, which a GPU may miss by a little in either direction.
  const Value whole = equal(node.input(1), abs(floor(node.input(1))));
  node.output(select(whole, floor(result + 0.5), truncate(result)));
}

// The graph computes every floating-point type in float32, so a cast between them changes only known values.
void cast(NodeContext& node, ElementType to) {
  // Both concern only 8-bit floats.
  node.dismiss("saturate");
  node.dismiss("round_mode");
  const Operand& x = node.operand(0);
  if (!is_floating(to) && element_size(to) >= 4 && !is_floating(x.type)) return node.output(x.value, to, x.high);
  if (x.high && element_size(to) <= 2 && !is_floating(to) && to != ElementType::Bool) {
    return node.output(wrapped(wrapped(x.high * Operand::kHighUnit, to) + x.value, to), to);
  }
  const Value value = x.high ? x.high * Operand::kHighUnit + x.value : x.value;
  if (is_floating(to)) return node.output(value, to);
  if (to == ElementType::Bool) return node.output(1 - equal(value, 0), to);
  node.output(wrapped(is_floating(x.type) ? truncate(value) : value, to), to);
}

std::string cast_obstacle(const Node& node) {
  const auto* to = node.attribute<int64_t>("to");
  const ElementType type = element_type(to != nullptr ? *to : 0);
  return element_size(type) == 0 ? text("a cast to ", type_name(type), " is not supported") : std::string();
}

constexpr auto kArithmeticOperators = std::to_array<Operator>({
    {"Abs", [](NodeContext& n) { n.output(abs(n.input(0))); }},
    {"Ceil", [](NodeContext& n) { n.output(ceiling(n.input(0))); }},
    {"Erf", [](NodeContext& n) { n.output(erf(n.input(0))); }},
    {"Exp", [](NodeContext& n) { n.output(exp(n.input(0))); }},
    {"Floor", [](NodeContext& n) { n.output(floor(n.input(0))); }},
    {"Log", [](NodeContext& n) { n.output(log(n.input(0))); }},
    {"Neg", [](NodeContext& n) { n.output(-n.input(0)); }},
    {"Reciprocal", [](NodeContext& n) { n.output(1 / n.input(0)); }},
    {"Round", [](NodeContext& n) { n.output(round_to_even(n.input(0))); }},
    {"Sign", [](NodeContext& n) { n.output(sign(n.input(0))); }},
    {"Sqrt", [](NodeContext& n) { n.output(sqrt(n.input(0))); }},

    {"Add", [](NodeContext& n) { binary(n, add, exact_add); }, "vv"},
    {"Div", [](NodeContext& n) { binary(n, is_floating(n.type(0)) ? divide : quotient, exact_div); }, "vv"},
    {"Mod", lower_mod, "vv", "fmod"},
    {"Mul", [](NodeContext& n) { binary(n, multiply, exact_mul); }, "vv"},
    {"Pow", lower_pow, "vv"},
    {"Sub", [](NodeContext& n) { binary(n, subtract, exact_sub); }, "vv"},

    {"Max", [](NodeContext& n) { combine(n, larger, exact_max); }, "v+"},
    {"Mean", [](NodeContext& n) { n.output(combine_inputs(n, add) / n.input_count()); }, "v+"},
    {"Min", [](NodeContext& n) { combine(n, smaller, exact_min); }, "v+"},
    {"Sum", [](NodeContext& n) { combine(n, add, exact_add); }, "v+"},

    {"Equal", lower_comparison<false, true, false>, "vv"},
    {"Greater", lower_comparison<false, false, true>, "vv"},
    {"GreaterOrEqual", lower_comparison<false, true, true>, "vv"},
    {"Less", lower_comparison<true, false, false>, "vv"},
    {"LessOrEqual", lower_comparison<true, true, false>, "vv"},

    {"And", [](NodeContext& n) { n.output(minimum(n.input(0), n.input(1))); }, "vv"},
    {"Not", [](NodeContext& n) { n.output(equal(n.input(0), 0)); }},
    {"Or", [](NodeContext& n) { n.output(maximum(n.input(0), n.input(1))); }, "vv"},
    {"Where", [](NodeContext& n) { n.output(select(n.input(0), n.input(1), n.input(2)), n.type(1)); }, "vmm"},
    {"Xor", [](NodeContext& n) { n.output(abs(n.input(0) - n.input(1))); }, "vv"},

    {"Cast", [](NodeContext& n) { cast(n, static_cast<ElementType>(n.integer("to"))); }, "v", "to saturate round_mode",
     cast_obstacle},
    {"CastLike", [](NodeContext& n) { cast(n, n.type(1)); }, "vs", "saturate round_mode"},
});

}  // namespace

std::span<const Operator> arithmetic_operators() { return kArithmeticOperators; }

}  // namespace convlet::onnx
