// Turns an Expression into the statements and parameters of shaders/include/expression.wgsl.
#include <algorithm>
#include <array>
#include <bit>

#include "backend/webgpu/lowering.h"
#include "graph/text.h"

namespace convlet::webgpu {
namespace {

// The functions in shaders/include/floats.wgsl and integers.wgsl, in the order of Scalar, from Neg.
constexpr std::array kFunctions{"neg",  "abs", "floor",  "sqrt", "exp",   "log",    "sigmoid",
                                "tanh", "erf", "detach", "add",  "sub",   "mul",    "div",
                                "min",  "max", "pow",    "less", "equal", "select", "clamp"};
static_assert(kFunctions.size() == static_cast<int>(Scalar::Clamp) - static_cast<int>(Scalar::Neg) + 1);

// A division or a power of integers takes 64 rounds.
constexpr int kIntegerCostFactor = 32;

// The domain's axes, innermost first, with neighbours merged where every operand allows.
struct MergedAxes {
  std::vector<int> sizes;
  std::vector<int> innermost;  // for each, the domain's axis whose strides it has
};

MergedAxes merge_axes(const Shape& domain, const std::vector<Operand>& operands) {
  MergedAxes axes;
  for (int axis = rank(domain) - 1; axis >= 0; --axis) {
    if (domain[axis] == 1) continue;
    const auto continues = [&](const Operand& operand) {
      return operand.strides[axis] == operand.strides[axes.innermost.back()] * axes.sizes.back();
    };
    if (!axes.sizes.empty() && std::ranges::all_of(operands, continues)) {
      axes.sizes.back() *= domain[axis];
    } else {
      axes.sizes.push_back(domain[axis]);
      axes.innermost.push_back(axis);
    }
  }
  return axes;
}

// Binds an operand, and returns the code that reads its quad. Quads start at multiples of four along the innermost axis
// if they are `in_step`.
std::string read_operand(PlanWriter& out, const Operand& operand, int number, const MergedAxes& axes, bool in_step) {
  const std::string name = text("operand", number);
  const auto stride_at = [&](int at) { return operand.strides[axes.innermost[at]]; };
  const int gap = axes.sizes.empty() ? 1 : stride_at(0);
  bool is_dense = operand.offset == 0;
  bool is_aligned = in_step && gap == 1 && is_whole_quads(operand.offset);
  for (int at = 0, dense_stride = 1; at < std::ssize(axes.sizes); dense_stride *= axes.sizes[at++]) {
    is_dense = is_dense && stride_at(at) == dense_stride;
    is_aligned = is_aligned && (at == 0 || is_whole_quads(stride_at(at)));
  }
  out.read(name, operand.tensor, is_aligned);
  if (is_dense) return name + "(index)";

  const bool is_spread = gap != 0 && gap != 1;
  std::string code = text(name, is_spread ? "_apart" : "", gap == 0 ? "_one" : "", "(p.offset", number);
  out.set(text("offset", number), {operand.offset});
  for (int at = 0; at < std::ssize(axes.sizes); ++at) {
    if (stride_at(at) == 0) continue;
    const std::string stride = text("stride", number, "_", at);
    out.set(stride, {stride_at(at)});
    code += text(" + at", at, " * p.", stride);
  }
  return code + (is_spread ? text(", p.stride", number, "_0)") : ")");
}

}  // namespace

std::string function_of(Scalar op) {
  return text("scalar_", kFunctions[static_cast<int>(op) - static_cast<int>(Scalar::Neg)]);
}

std::vector<Operand> Lowering::operands(const Shape& domain, int first) const {
  std::vector<Operand> found;
  for (int index = first; index < std::ssize(node().inputs); ++index) {
    found.push_back({input(index), broadcast_strides(input_shape(index), domain)});
  }
  return found;
}

void Lowering::set_arithmetic(ElementType type) {
  if (type == ElementType::Float) return;
  out_.set("INTEGERS", {1});
  out_.set_integer_type(type);
}

int Lowering::attach(const Expression& expression, const Shape& domain, const std::vector<Operand>& operands, int run) {
  const MergedAxes axes = merge_axes(domain, operands);
  const int innermost = axes.sizes.empty() ? 1 : axes.sizes[0];
  const int width = std::min(innermost, run);
  std::string& code = out_.statements;
  for (int at = 0; at < std::ssize(axes.sizes) - 1; ++at) {
    out_.set(text("size", at), {axes.sizes[at]});
    code += text("let at", at, " = take(&rest, p.size", at, "); ");
  }
  code += text("let at", std::max<int>(std::ssize(axes.sizes) - 1, 0), " = rest; ");

  const ElementType type = operands.empty() ? ElementType::Float : operands[0].tensor.type;
  const std::vector<bool> live = expression.live();
  std::vector<int> read_at(operands.size(), -1);  // the instruction that has read each
  bool divides = false;
  for (int at = 0; at < std::ssize(live); ++at) {
    if (!live[at]) continue;
    const auto& [op, arguments, input, literal] = expression.code[at];
    code += text("let v", at, " = ");
    if (op == Scalar::Literal) {
      out_.set(text("literal", at), {std::bit_cast<int>(literal)});
      code += text("vec4f(bitcast<f32>(p.literal", at, "))");
    } else if (op != Scalar::Input) {
      code += function_of(op);
      for (int i = 0; i < operand_count(op); ++i) code += text(i == 0 ? "(v" : ", v", arguments[i]);
      code += ")";
      divides = divides || op == Scalar::Div;
    } else if (operands[input].tensor.storage < 0) {
      code += "product";
    } else if (read_at[input] >= 0) {
      code += text("v", read_at[input]);
    } else {
      read_at[input] = at;
      code += read_operand(out_, operands[input], input, axes, is_whole_quads(width) || width == innermost);
    }
    code += "; ";
  }
  for (size_t i = 0; i < expression.results.size(); ++i)
    code += text("results[", i, "] = v", expression.results[i], "; ");

  out_.set("RESULTS width", {static_cast<int>(expression.results.size()), width});
  set_arithmetic(type);
  expression_cost_ = kQuadCost * static_cast<int>(live.size() + 1);
  if (type != ElementType::Float) expression_cost_ *= kIntegerCostFactor;
  if (type != ElementType::Float && divides) {
    out_.set("DIVIDES", {1});
    out_.bind_faults();
  }
  return width;
}

int Lowering::attach_copy(const Operand& source, const Shape& domain, int run) {
  return attach(Expression::identity(), domain, {source}, run);
}

int Lowering::attach_epilogue(const Expression& epilogue, int run) {
  const Shape& shape = result_shape();
  const Operand product{{-1, result_type()}, broadcast_strides(shape, shape)};
  if (epilogue.empty()) return attach_copy(product, shape, run);
  // Its input i is the node's input i + 1, but for the first.
  std::vector<Operand> inputs = operands(shape, 2);
  inputs.insert(inputs.begin(), product);
  return attach(epilogue, shape, inputs, run);
}

}  // namespace convlet::webgpu
