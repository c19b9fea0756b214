// Element-wise arithmetic, comparisons, logic and casts.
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

using Combination = Value (*)(Value a, Value b);

Value combine_inputs(const NodeContext& node, Combination rule) {
  Value result = node.input(0);
  for (int i = 1; i < node.input_count(); ++i) result = rule(result, node.input(i));
  return result;
}

Value combine_two(const NodeContext& node, Combination rule) {
  require(node.input_count() == 2, "This operator takes two inputs");
  return combine_inputs(node, rule);
}

template <Combination kRule>
void lower_binary(NodeContext& node) {
  node.output(combine_two(node, kRule));
}

template <Combination kRule>
void lower_comparison(NodeContext& node) {
  node.output(combine_two(node, kRule), ElementType::Bool);
}

Value add(Value a, Value b) { return a + b; }
Value subtract(Value a, Value b) { return a - b; }
Value multiply(Value a, Value b) { return a * b; }
Value divide(Value a, Value b) { return a / b; }
// The primitives pass on a NaN only in their first operand.
Value smaller(Value a, Value b) { return select(equal(b, b), minimum(a, b), b); }
Value larger(Value a, Value b) { return select(equal(b, b), maximum(a, b), b); }

Value is_equal(Value a, Value b) { return equal(a, b); }
Value is_less(Value a, Value b) { return less(a, b); }
Value is_greater(Value a, Value b) { return less(b, a); }
Value is_at_most(Value a, Value b) { return less(a, b) + equal(a, b); }
Value is_at_least(Value a, Value b) { return is_at_most(b, a); }

// With the sign of `a`.
Value remainder(Value a, Value b) { return a - (a.type() == ElementType::Float ? truncate(a / b) : a / b) * b; }

// With the sign of `b`.
Value modulus(Value a, Value b) {
  const Value rest = remainder(a, b);
  return rest + less(sign(rest) * sign(b), 0) * b;
}

// A stored divisor of zero is a fault of the model. A computed one fails the run.
void lower_division(NodeContext& node, Combination rule) {
  if (node.operand(1).known && !is_floating(node.type(1))) {
    for (const int64_t divisor : node.known(1).integers())
      require(divisor != 0, "An integer must not be divided by zero");
  }
  node.output(combine_two(node, rule));
}

void lower_mod(NodeContext& node) {
  if (node.flag("fmod")) return lower_division(node, remainder);
  require(!is_floating(node.type(0)), "Floating-point inputs need fmod = 1");
  lower_division(node, modulus);
}

// The exponent may have another type than the base. An integer's whole powers are exact.
void lower_pow(NodeContext& node) {
  const Value x = node.input(0);
  const bool fixed = node.operand(1).known && element_count(node.shape(1)) == 1 && rank(node.shape(1)) <= x.rank();
  const double known_exponent = fixed ? node.known_number(1) : 0;
  if (known_exponent == 2 || known_exponent == 3) return node.output(known_exponent == 2 ? x * x : x * x * x);
  const Value exponent = node.input(1);
  if (x.type() == ElementType::Float) return node.output(power(x, cast(exponent, ElementType::Float)));
  const auto widened = [](Value value) { return cast(value, ElementType::Int64); };
  Value result = power(widened(x), widened(exponent));
  if (exponent.type() == ElementType::Float) {
    const Value is_whole = equal(exponent, floor(exponent));
    result = select(widened(is_whole), result, widened(power(cast(x, ElementType::Float), exponent)));
  }
  node.output(cast(result, x.type()));
}

void lower_where(NodeContext& node) {
  require(node.type(0) == ElementType::Bool, "The condition must be boolean");
  const Value if_true = node.input(1);
  node.output(select(cast(node.input(0), if_true.type(), true), if_true, node.input(2)), node.type(1));
}

// The graph computes every floating-point type in float32, so a cast between them changes only known values.
void lower_cast(NodeContext& node, ElementType to) {
  // Both concern only 8-bit floats.
  node.dismiss("saturate");
  node.dismiss("round_mode");
  if (const Value floats = node.operand(0).as_floats; floats && is_floating(to)) return node.output(floats, to);
  node.output(cast(node.input(0), computed_type(to), node.type(0) == ElementType::Bool), to);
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

    {"Add", lower_binary<add>, "vv"},
    {"Div", [](NodeContext& n) { lower_division(n, divide); }, "vv"},
    {"Mod", lower_mod, "vv", "fmod"},
    {"Mul", lower_binary<multiply>, "vv"},
    {"Pow", lower_pow, "vv"},
    {"Sub", lower_binary<subtract>, "vv"},

    {"Max", [](NodeContext& n) { n.output(combine_inputs(n, larger)); }, "v+"},
    {"Mean", [](NodeContext& n) { n.output(combine_inputs(n, add) / n.input_count()); }, "v+"},
    {"Min", [](NodeContext& n) { n.output(combine_inputs(n, smaller)); }, "v+"},
    {"Sum", [](NodeContext& n) { n.output(combine_inputs(n, add)); }, "v+"},

    {"Equal", lower_comparison<is_equal>, "vv"},
    {"Greater", lower_comparison<is_greater>, "vv"},
    {"GreaterOrEqual", lower_comparison<is_at_least>, "vv"},
    {"Less", lower_comparison<is_less>, "vv"},
    {"LessOrEqual", lower_comparison<is_at_most>, "vv"},

    {"And", [](NodeContext& n) { n.output(minimum(n.input(0), n.input(1))); }, "vv"},
    {"Not", [](NodeContext& n) { n.output(equal(n.input(0), 0)); }},
    {"Or", [](NodeContext& n) { n.output(maximum(n.input(0), n.input(1))); }, "vv"},
    {"Where", lower_where, "vmm"},
    {"Xor", [](NodeContext& n) { n.output(abs(n.input(0) - n.input(1))); }, "vv"},

    {"Cast", [](NodeContext& n) { lower_cast(n, static_cast<ElementType>(n.integer("to"))); }, "v",
     "to saturate round_mode", cast_obstacle},
    {"CastLike", [](NodeContext& n) { lower_cast(n, n.type(1)); }, "vs", "saturate round_mode"},
});

}  // namespace

std::span<const Operator> arithmetic_operators() { return kArithmeticOperators; }

}  // namespace convlet::onnx
