// Turns an Expression into the statements, defines and uniforms of shaders/include/expression.glsl.
#include <array>

#include "backend/webgl/lowering.h"
#include "graph/error.h"

namespace convlet::webgl {
namespace {

// The functions in shaders/include/scalars.glsl, in the order of Scalar, from Neg.
constexpr std::array kFunctions{"neg",  "abs", "floor",  "sqrt", "exp",   "log",    "sigmoid",
                                "tanh", "erf", "detach", "add",  "sub",   "mul",    "div",
                                "min",  "max", "pow",    "less", "equal", "select", "clamp"};
static_assert(kFunctions.size() == static_cast<int>(Scalar::Clamp) - static_cast<int>(Scalar::Neg) + 1);

struct Axis {
  int size = 1;
  std::vector<int> steps;  // in rows, for each operand
};

// The axes of the domain's rows, innermost first, with neighbours merged where every operand allows. The tensor's first
// axis is never merged: it may be the batch, and a batch of 1 must not change the number of axes, and with it the
// shader.
std::vector<Axis> row_axes(const Shape& domain, const std::vector<Shape>& operands) {
  std::vector<std::vector<int>> strides;
  strides.reserve(operands.size());
  for (const Shape& operand : operands) strides.push_back(broadcast_strides(operand, domain));
  std::vector<Axis> axes;
  for (int at = rank(domain) - 2; at >= 0; --at) {
    if (at > 0 && domain[at] == 1) continue;
    Axis axis{domain[at]};
    bool merges = at > 0 && !axes.empty();
    for (size_t i = 0; i < operands.size(); ++i) {
      axis.steps.push_back(strides[i][at] / matrix_of(operands[i]).channels);
      merges = merges && axis.steps[i] == axes.back().steps[i] * axes.back().size;
    }
    if (merges) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(std::move(axis));
    }
  }
  // At least two, so that vectors, matrices and images share a shader.
  while (axes.size() < 2) axes.push_back({1, std::vector<int>(operands.size())});
  return axes;
}

void set_broadcasts(RenderPass& pass, const Shape& domain, const std::vector<Shape>& operands) {
  const std::vector<Axis> axes = row_axes(domain, operands);
  std::vector<int> sizes;
  std::vector<int> steps;
  sizes.reserve(axes.size());
  for (const Axis& axis : axes) sizes.push_back(axis.size);
  int vectors = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    // Judged by rank and not by size, since an axis of size 1 may be the batch.
    if (rank(operands[i]) <= 1) vectors |= 1 << i;
    for (const Axis& axis : axes) steps.push_back(axis.steps[i]);
    steps.push_back(matrix_of(operands[i]).channels > 1 ? 1 : 0);
  }
  pass.define("OPERANDS", static_cast<int>(operands.size()));
  pass.define("VECTORS", vectors);
  pass.define("AXES", static_cast<int>(axes.size()));
  pass.set("axis_sizes", std::move(sizes));
  pass.set("operand_steps", std::move(steps));
}

std::string call(const Instruction& instruction) {
  std::string out = text("scalar_", kFunctions[static_cast<int>(instruction.op) - static_cast<int>(Scalar::Neg)]);
  for (int i = 0; i < operand_count(instruction.op); ++i) out += text(i == 0 ? "(v" : ", v", instruction.operands[i]);
  return out + ")";
}

}  // namespace

void attach_expression(Lowering& lowering, RenderPass& pass, const Expression& expression, const Shape& domain,
                       std::span<const ValueId> inputs, int product) {
  std::vector<Shape> operands;
  std::vector<std::string> input_code(inputs.size());
  const auto read_input = [&](int input) {
    if (input == product) return std::string("product");
    std::string& code = input_code.at(input);
    if (code.empty()) {
      pass.sources.push_back(lowering.read_operand(inputs[input]));
      code = text("operands[", operands.size(), "]");
      if (holds_bytes(lowering.storage(pass.sources.back()).format)) code = text("from_bytes(", code, ")");
      operands.push_back(lowering.shape(inputs[input]));
    }
    return code;
  };

  std::string& statements = pass.shader.statements;
  const std::vector<bool> live = expression.live();
  for (size_t at = 0; at < live.size(); ++at) {
    if (!live[at]) continue;
    const Instruction& instruction = expression.code[at];
    statements += text("vec4 v", at, " = ");
    if (instruction.op == Scalar::Input) {
      statements += read_input(instruction.input);
    } else if (instruction.op == Scalar::Literal) {
      statements += text("vec4(ITEM(literals, ", pass.literals.size(), "))");
      pass.literals.push_back(instruction.literal);
    } else {
      statements += call(instruction);
    }
    statements += ";\n";
  }
  for (size_t i = 0; i < expression.results.size(); ++i) {
    statements += text("results[", i, "] = v", expression.results[i], ";\n");
  }

  pass.define("RESULTS", static_cast<int>(expression.results.size()));
  pass.define("LITERALS", static_cast<int>(pass.literals.size()));
  pass.literals.resize(round_up(pass.literals.size(), kLanes));
  pass.fetches += static_cast<int64_t>(operands.size());
  set_broadcasts(pass, domain, operands);
}

void attach_epilogue(Lowering& lowering, RenderPass& pass, const Expression& epilogue, const Node& node) {
  attach_expression(lowering, pass, epilogue.empty() ? Expression::identity() : epilogue,
                    lowering.shape(node.outputs[0]), std::span(node.inputs).subspan(1), 0);
}

}  // namespace convlet::webgl
