// Element-wise arithmetic as a short straight-line program, which back ends interpret or turn into shader code.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace convlet {

// Operands are a, b, c. They and the result have one type, in which comparisons give 1 or 0. A NaN in `a` passes
// through Min, Max and Clamp, so that a ReLU never hides a diverged run. Integers wrap around; their division rounds
// towards zero, and fails the run if b is 0.
enum class Scalar : uint8_t {
  Input,    // the element of input number `input`
  Literal,  // `literal`, only in floats; it may depend on the batch size, so a shader takes it as a uniform
  Neg,
  Abs,
  Floor,
  Sqrt,
  Exp,
  Log,
  Sigmoid,
  Tanh,
  Erf,
  Detach,  // a, but no gradient flows through it; fusion removes it
  Add,
  Sub,
  Mul,
  Div,
  Min,     // b < a ? b : a
  Max,     // a < b ? b : a
  Pow,     // as C's pow, negative bases included
  Less,    // a < b
  Equal,   // a == b
  Select,  // a != 0 ? b : c; the branch not taken may be NaN
  Clamp,   // Min(Max(a, b), c)
};

constexpr int operand_count(Scalar op) {
  if (op < Scalar::Neg) return 0;
  if (op < Scalar::Add) return 1;
  return op < Scalar::Select ? 2 : 3;
}

constexpr bool needs_floats(Scalar op) { return op == Scalar::Literal || (op >= Scalar::Floor && op <= Scalar::Erf); }

struct Instruction {
  Scalar op = Scalar::Literal;
  std::array<int, 3> operands{};  // positions of earlier instructions
  int input = 0;
  float literal = 0;
};

struct Expression {
  std::vector<Instruction> code;
  std::vector<int> results;  // positions in `code`, one for each output

  bool empty() const { return code.empty(); }

  // For each instruction, whether a result depends on it.
  std::vector<bool> live() const;
  // The expression that copies input 0.
  static Expression identity() { return {{{.op = Scalar::Input}}, {0}}; }
};

}  // namespace convlet
